"""The stretches that recur in a library, each with all of its places."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.audio import PathName, SoundTrack
from earmark.copies.repeats.grouping import Occurrence, find_repeats
from earmark.errors import AudioError, EarmarkError, nonempty
from earmark.library.doubles import without_doubles
from earmark.library.extract import extract_range
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot

_SHORTEST_SECONDS = 1  # less sound has too few peaks to tell a copy from chance
_COMPLETE_SLACK_SECONDS = 0.5  # a place at an end of its recording may lack an encoder's padding or a faint edge
# Files of a minute or more that share most of their sound, at the same times, are left to `duplicates`. Listed, such a
# pair would lead by its airtime, and be extracted as a spot.
_DUPLICATE_SECONDS, _DUPLICATE_SLACK_SECONDS = 60, 1.0


@dataclass(frozen=True, kw_only=True)
class RepeatPlace:
    """A passage at which a repeat is heard."""

    path: Path
    start: float
    end: float
    complete: bool
    """False if it has only a part of the repeat."""
    recording: int
    """The recording's id in its library."""
    track: int | None = None
    """Which sound track of the file it is, counted from 1. None unless the file has several."""


@dataclass(frozen=True, kw_only=True)
class Repeat:
    """A stretch of recorded sound that is heard at two places or more."""

    seconds: float
    airtime: float
    """The seconds of all places together."""
    places: tuple[RepeatPlace, ...]
    """In order of path and time."""
    clearest: int
    """The index of the place that agrees best with the others, and so has the least damage or speech over it."""

    def extract(self, folder: PathName) -> Path:
        """Write it to a new WAV file in `folder`, from the clearest place or else another that is complete."""
        clearest, errors = self.places[self.clearest], []
        for place in (clearest, *(place for place in self.places if place.complete and place is not clearest)):
            try:
                return extract_range(
                    SoundTrack(place.path, place.track), place.start, place.end, Path(nonempty(folder))
                )
            except AudioError as error:
                errors.append(error)
        raise errors[0]


def repeats(
    snapshot: Snapshot, *, under: PathName | None, min_seconds: float, progress: Callable[[float], None] | None
) -> list[Repeat]:
    """See `Library.repeats`."""
    if not _SHORTEST_SECONDS <= min_seconds < np.inf:
        raise EarmarkError(
            f"The least length of a repeat must be {_SHORTEST_SECONDS} second or more, not {min_seconds:g}."
        )
    parts = [part.having("peaks") for part in snapshot.parts(under)]
    parts = without_doubles(snapshot, parts)
    found = find_repeats(parts, min_seconds, progress or (lambda done: None)) if parts else []
    recordings = snapshot.recordings({place.recording for _, places in found for place in places})
    listed = [
        _repeat(seconds, places, recordings) for seconds, places in found if not _are_duplicates(places, recordings)
    ]
    return sorted(listed, key=lambda repeat: (-repeat.airtime, repeat.places[0].path, repeat.places[0].start))


def _are_duplicates(places: list[Occurrence], recordings: Mapping[int, Recording]) -> bool:
    lengths = np.array([recordings[one.recording].seconds for one in places])
    starts, ends = np.array([(one.start, one.end) for one in places]).T
    in_step = max(np.ptp(lengths), np.ptp(starts)) <= _DUPLICATE_SLACK_SECONDS
    return bool(in_step and lengths.min() >= _DUPLICATE_SECONDS and (ends - starts > lengths / 2).all())


def _repeat(seconds: float, occurrences: list[Occurrence], recordings: Mapping[int, Recording]) -> Repeat:
    found = sorted(occurrences, key=lambda one: (recordings[one.recording].path, one.recording, one.start))
    places = tuple(_place(one, recordings[one.recording], seconds) for one in found)
    return Repeat(
        seconds=round(seconds, 2),
        airtime=round(sum(one.end - one.start for one in found), 2),
        places=places,
        clearest=max(range(len(found)), key=lambda number: (places[number].complete, found[number].evidence)),
    )


def _place(occurrence: Occurrence, recording: Recording, seconds: float) -> RepeatPlace:
    end = min(occurrence.end, recording.gaps.stored(recording.seconds))
    return RepeatPlace(
        path=recording.path,
        start=round(recording.gaps.played(occurrence.start), 2),
        end=round(recording.gaps.played(end), 2),
        complete=end - occurrence.start >= seconds - _COMPLETE_SLACK_SECONDS,
        recording=recording.id,
        track=recording.track,
    )
