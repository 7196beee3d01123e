"""Form the groups among recordings that candidate pairs link, each around the version to keep."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from earmark.copies.duplicates.keeper import SAME_SPEED, advantage, shortcoming
from earmark.copies.duplicates.relations import SLACK_SECONDS
from earmark.cores import in_threads
from earmark.library.duplicates.results import Duplicate, DuplicateGroup, SharedWithFirst
from earmark.library.duplicates.tags import lacking_tags, own_tags
from earmark.library.duplicates.versions import Assessment, Version, judge
from earmark.storage.recordings import Recording

_ORDER = ("copy", "contained", "overlaps")
_RIVAL_SHARE = 0.5  # a recording that matches this much of the first is a version of it, and may take its place
_KEPT_SECONDS = 3600  # of versions keep their measurements at a time, in about 90 MB
_MANY = 8  # comparisons with one recording are spread over the cores. Fewer are not worth the threads.


class Grouper:
    """For one connected set of recordings. `report` is called after each step, with the recordings that it settled."""

    def __init__(
        self, versions: Mapping[int, Version], links: Mapping[int, Sequence[int]], report: Callable[[int], None]
    ) -> None:
        self._free, self._links, self._report = dict(versions), links, report
        self._listed: defaultdict[int, set[int]] = defaultdict(set)  # the firsts of the groups that each one is in
        self._kept: dict[Version, None] = {}  # least recently used first

    def groups(self) -> Iterator[DuplicateGroup]:
        """The longest recording goes first, and those whose files cannot be judged go last.

        The group of one of those has no member that could be kept, and is the caller's to leave out.
        """
        order = sorted(self._free.values(), key=lambda one: (bool(one.trouble), -one.seconds, one.recording.path))
        for longest in order:
            while longest.recording.id in self._free:
                first, related = self._around(longest)
                if group := self._settle(first, related):
                    yield group
        for version in self._kept:
            version.forget()

    def _around(self, longest: Version) -> tuple[Version, dict[Version, Assessment]]:
        """The best version of a recording, and all that share sound with that."""
        first, related = longest, self._related(longest, [longest])
        rivals = [one for one, how in related.items() if _is_rival(how, longest)]
        for rival in rivals:
            how = related[rival] if first is longest else self._judge(rival, first)
            if not rival.trouble and (first.trouble or (how and _wins(rival, first, how))):
                first = rival
        return first, related if first is longest else self._related(first, [first, longest, *rivals])

    def _related(self, first: Version, through: Sequence[Version]) -> dict[Version, Assessment]:
        """The links hold only some of the pairs among many copies, so the search goes on through each version's.

        A theme is shared by many episodes in the same way. It is followed through them once, for its first group.
        """
        seen, related = {first.recording.id}, dict[Version, Assessment]()
        is_new = not self._listed[first.recording.id]
        while through:
            linked = [other for one in through for other in (one.recording.id, *self._links[one.recording.id])]
            waiting = [self._free[n] for n in dict.fromkeys(linked) if n in self._free and n not in seen]
            seen.update(linked)
            found = dict(zip(waiting, self._judge_all(waiting, first), strict=True))
            related |= {one: how for one, how in found.items() if how}
            through = [
                one
                for one, how in found.items()
                if how and (is_new or how.overlap.relation != "overlaps" or _is_rival(how, first))
            ]
        return related

    def _judge_all(self, versions: Sequence[Version], first: Version) -> Iterator[Assessment | None]:
        if len(versions) < _MANY:
            yield from (self._judge(version, first) for version in versions)
            return
        first.spectra()  # once, and not in each thread
        with closing(in_threads(partial(judge, reference=first), versions, ahead_per_core=1)) as results:
            for version, result in zip(versions, results, strict=True):
                found = result()
                self._keep(version, first)
                yield found

    def _judge(self, version: Version, first: Version) -> Assessment | None:
        found = judge(version, first)
        self._keep(version, first)
        return found

    def _keep(self, *versions: Version) -> None:
        """Have the versions that were used longest ago forget their measurements, which bounds the memory."""
        self._report(0)
        for version in versions:
            self._kept[version] = self._kept.pop(version, None)
        while len(self._kept) > 2 and sum(one.seconds + 10 for one in self._kept) > _KEPT_SECONDS:
            del self._kept[oldest := next(iter(self._kept))]
            oldest.forget()

    def _settle(self, first: Version, related: dict[Version, Assessment]) -> DuplicateGroup | None:
        """Take the first and its whole copies out of the free recordings. Others may be in further groups."""
        copies = [one for one, how in related.items() if how.overlap.relation == "copy"]
        for version in (first, *copies):
            del self._free[version.recording.id]
        self._report(1 + len(copies))
        # Two recordings that already share a group get another only if they are whole copies of each other.
        listed = self._listed[first.recording.id]
        related = {
            one: how for one, how in related.items() if one in copies or not listed & self._listed[one.recording.id]
        }
        if not related:
            return None
        for version in (first, *related):
            self._listed[version.recording.id].add(first.recording.id)
            version.check()  # it may have changed while it was read
        members = [_member(one, first, how) for one, how in related.items()]
        members.sort(key=lambda member: (_ORDER.index(member.relation), member.path))
        verdicts = [verdict for one in copies if (verdict := related[one].verdict)]
        certain = all(verdict.is_sure and verdict.worse != 1 for verdict in verdicts)
        reason = "sounds best" if any(verdict.worse == 0 for verdict in verdicts) else "is as good as its copies"
        if not verdicts:
            reason = "is the only whole copy at hand" if copies else "holds the most"
        elif not certain:
            reason = "may be the best: the sound does not tell"
        if any(map(_first_lacks, related.values())):
            reason = "holds the most, but a part of it sounds better in another file"
        lead = Duplicate(relation="first", shared=(), reason=reason, **_facts(first.recording))
        return DuplicateGroup((lead, *members), certain)


def _is_rival(how: Assessment, first: Version) -> bool:
    ranges = how.overlap.ranges
    covered = sum(one.reference_end - one.reference_start for one in ranges)
    matched = how.comparison.alignment.matched.mean() * ranges[-1].end
    return how.overlap.relation == "copy" or max(covered, matched) >= _RIVAL_SHARE * first.seconds


def _wins(rival: Version, first: Version, how: Assessment) -> bool:
    if not how.verdict:
        return False
    if how.verdict.worse is not None:
        return how.verdict.worse == 1
    return _tie_break(rival) < _tie_break(first)


def _tie_break(version: Version) -> tuple[object, ...]:
    """Of two that sound the same, the file that holds more besides, then the one that was not upsampled, the older."""
    one = version.recording
    extras = (
        one.track is not None,
        version.streams.has_video,
        len(own_tags(version.streams.tags)),
        version.streams.has_cover,
    )
    return *(-extra for extra in extras), one.rate, one.modified_ns, one.path


def _first_lacks(how: Assessment) -> str | None:
    """How the first sounds worse than a shorter member, as a coarse mix does beside a song that is in it."""
    is_shorter = how.overlap.relation != "copy" and how.comparison.reference.absent_seconds > SLACK_SECONDS
    return shortcoming(how.comparison, *how.encodings) if is_shorter and how.encodings else None


def _member(version: Version, first: Version, how: Assessment) -> Duplicate:
    shared, alignment = [], how.comparison.alignment
    for span in how.overlap.ranges:
        times = [
            round(one.recording.gaps.played(min(max(time, 0), one.seconds)), 2) + 0.0
            for one, time in zip((version, version, first, first), span, strict=True)
        ]
        shared.append(SharedWithFirst(start=times[0], end=times[1], first_start=times[2], first_end=times[3]))
    member = Duplicate(
        relation=how.overlap.relation,
        shared=tuple(shared),
        tempo=round(alignment.tempo, 4),
        pitch=round(12 * math.log2(alignment.pitch), 2) + 0.0,
        **_facts(version.recording),
    )
    fault = how.verdict.reason if how.verdict and how.verdict.worse != 1 else ""
    if version.trouble:
        return replace(member, reason=version.trouble)
    if lack := _first_lacks(how):
        return replace(member, reason=f"is worth keeping too, because the first {lack}")
    if member.relation != "copy":
        is_told = how.verdict and how.verdict.worse == 0 and how.comparison.own.absent_seconds == 0
        return replace(member, reason=fault if is_told else "has sound of its own" * (member.relation == "overlaps"))
    if hindrance := _hindrance(version, first, how):
        return replace(member, reason=f"{fault}, but {hindrance}" if fault and fault != hindrance else hindrance)
    return replace(member, reason=fault, safe_to_delete=True)


def _hindrance(version: Version, first: Version, how: Assessment) -> str | None:
    """Why a whole copy is not safe to delete, if it is not."""
    one, alignment = version.recording, how.comparison.alignment
    if first.trouble or not how.verdict or not how.encodings:
        return "could not be compared with the first's file"
    if better := advantage(how.comparison, *how.encodings):
        return better
    if how.verdict.worse == 1:
        return "may be better than the first"
    if abs(alignment.tempo - 1) > SAME_SPEED:
        return f"runs {abs(alignment.tempo - 1):.1%} {'faster' if alignment.tempo > 1 else 'slower'}"
    if abs(alignment.pitch - 1) > SAME_SPEED:
        return f"is tuned {'higher' if alignment.pitch > 1 else 'lower'}"
    tags = lacking_tags(version.streams.tags, first.streams.tags)
    hindrances = {
        "a faint part may differ": how.comparison.is_doubtful,
        "its file has other sound tracks": one.track is not None,
        "its file has video": version.streams.has_video,
        "its file could not be decoded whole": one.warning,
        f"has tags that the first lacks ({', '.join(tags)})": tags,
        "has a cover that the first lacks": version.streams.has_cover and not first.streams.has_cover,
        how.verdict.reason: not how.verdict.is_sure,
    }
    return next((words for words, holds in hindrances.items() if holds), None)


def _facts(recording: Recording) -> dict[str, Any]:
    names = ("path", "seconds", "format", "codec", "bit_rate", "size", "title", "artist", "track")
    return {"recording": recording.id} | {name: getattr(recording, name) for name in names}
