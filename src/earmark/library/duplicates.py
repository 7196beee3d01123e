"""Groups of recordings that hold the same recorded sound."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from earmark.audio import PathName
from earmark.copies.duplicates.overlaps import Overlap, OverlapFinder, Range, StoredSound
from earmark.copies.duplicates.triples import partners
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class SharedWithFirst:
    """Seconds of a recording that are also in the first of its group."""

    start: float
    end: float
    first_start: float
    first_end: float


@dataclass(frozen=True, kw_only=True)
class Duplicate:
    """One recording of a group."""

    path: Path
    relation: Literal["first", "copy", "contained", "overlaps"]
    """To the group's first recording: a whole `copy` of it, `contained` in it, or one that only `overlaps` it."""
    shared: tuple[SharedWithFirst, ...]
    seconds: float
    format: str
    codec: str
    bit_rate: int | None
    size: int
    title: str | None
    artist: str | None
    recording: int
    """The recording's id in its library."""
    track: int | None = None
    """Which sound track of the file it is, counted from 1. None unless the file has several."""


@dataclass(frozen=True)
class DuplicateGroup:
    """A recording, then its whole copies, the recordings that it contains, and those that overlap it."""

    members: tuple[Duplicate, ...]


def duplicates(snapshot: Snapshot, *, under: PathName | None = None) -> list[DuplicateGroup]:
    """See `Library.duplicates`."""
    parts = [part.having("frames", "peaks") for part in snapshot.parts(under)]
    doubles = snapshot.doubles(number for part in parts for number in part.ids[part.wanted].tolist())
    parts = [replace(part, wanted=part.wanted & ~np.isin(part.ids, doubles)) for part in parts]
    linked = partners(parts) if parts else {}
    sounds = {
        recording: StoredSound(part.tables["frames"][slot], part.tables["peaks"][slot])
        for part in parts
        for slot, recording in enumerate(part.ids.tolist())
        if recording in linked and part.wanted[slot]
    }
    groups: list[DuplicateGroup] = []
    listed: defaultdict[int, set[int]] = defaultdict(set)  # the numbers of the groups that each recording is in so far
    for longest in sorted(sounds, key=lambda recording: -sounds[recording].audible_seconds):
        related = _related(longest, sounds, linked) if longest in sounds else {}
        # An overlap between two recordings that already share a group does not get a group of its own.
        related = {
            other: how
            for other, how in related.items()
            if how.relation != "overlaps" or not listed[other] & listed[longest]
        }
        if related:
            for recording in (longest, *related):
                listed[recording].add(len(groups))
            groups.append(_group(longest, related, snapshot.recordings([longest, *related])))
    return sorted(groups, key=lambda group: group.members[0].path)


def _related(longest: int, sounds: dict[int, StoredSound], linked: dict[int, list[int]]) -> dict[int, Overlap]:
    """The recordings of `sounds` that share sound with `longest`. It and its whole copies are removed from `sounds`.

    `linked` has only some of the pairs among many copies, so the search goes on breadth-first through the links of
    each copy or contained recording.
    """
    sound, related = sounds.pop(longest), {}
    waiting, seen = [other for other in linked[longest] if other in sounds], set(linked[longest])
    if not waiting:
        return {}
    finder = OverlapFinder(sound)
    for other in waiting:
        if other in sounds and (found := finder.overlap(sounds[other])):
            related[other] = found
            if found.relation == "copy":
                del sounds[other]
            if found.relation != "overlaps":
                waiting += [further for further in linked[other] if further not in seen]
                seen.update(linked[other])
    return related


def _group(longest: int, related: dict[int, Overlap], recordings: dict[int, Recording]) -> DuplicateGroup:
    """Order a group, with the whole copy of the highest bit rate first, and give its ranges relative to that one."""
    related = related | {longest: Overlap("copy", [Range(0.0, _stored_seconds(recordings[longest]), 0.0)])}
    order = ["copy", "contained", "overlaps"]
    first, *others = sorted(
        recordings.values(), key=lambda one: (order.index(related[one.id].relation), -(one.bit_rate or 0), one.path)
    )
    lead, members = related[first.id].ranges[0].offset, [_member(first, "first", ())]
    for other in others:
        shared = []
        for start, end, offset in related[other.id].ranges:
            later = offset - lead
            low, high = max(start, -later), min(end, _stored_seconds(other), _stored_seconds(first) - later)
            times = *map(other.gaps.played, (low, high)), *map(first.gaps.played, (low + later, high + later))
            low, high, first_low, first_high = (round(time, 2) + 0.0 for time in times)
            shared.append(SharedWithFirst(start=low, end=high, first_start=first_low, first_end=first_high))
        members.append(_member(other, related[other.id].relation, tuple(shared)))
    return DuplicateGroup(tuple(members))


def _stored_seconds(recording: Recording) -> float:
    return recording.gaps.stored(recording.seconds)


def _member(
    recording: Recording,
    relation: Literal["first", "copy", "contained", "overlaps"],
    shared: tuple[SharedWithFirst, ...],
) -> Duplicate:
    facts = ("path", "seconds", "format", "codec", "bit_rate", "size", "title", "artist", "track")
    return Duplicate(
        relation=relation, shared=shared, recording=recording.id, **{name: getattr(recording, name) for name in facts}
    )
