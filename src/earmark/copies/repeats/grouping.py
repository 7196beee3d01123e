"""Gather echoes into repeats.

Echoes are taken shortest first, so that a theme and an advert are known before the stretch that has one after the
other. Where an echo has sound that no repeat explains yet, the family of that moment becomes a repeat.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from earmark.arrays import Integers
from earmark.copies.repeats.alignment import Echo
from earmark.copies.repeats.cover import Cover
from earmark.copies.repeats.echoes import END, START, EchoIndex, find_echoes
from earmark.copies.repeats.families import MOST_OVERLAP, Member, extent_of, family_of, holders
from earmark.copies.repeats.loops import without_loops
from earmark.copies.repeats.timeline import SECOND, TIME_BITS, PeakTimeline, Stretch, origin
from earmark.copies.repeats.versions import versions
from earmark.storage.parts import Part

# Repeats down to this length are always found, whatever is asked for, so that a longer limit only shortens the list.
# Shorter ones are mostly single samples, and would cut the ends off the repeats that hold them.
_USUAL_LEAST_LENGTH = 2 * SECOND
_SAME_PLACE = 0.8  # two places that share this much of the longer one are the same
_JOIN_SHARE = 0.9  # of the time in a large library goes to finding the echoes


@dataclass(frozen=True)
class Occurrence:
    """A place of a repeat, in the seconds of its recording's tables."""

    recording: int
    start: float
    end: float
    evidence: float
    """How well it agrees with the other places, in nats."""


@dataclass(eq=False)
class Recurrence:
    """A repeat as it is gathered: its length, and the evidence of each of its places."""

    length: int
    places: dict[Stretch, float] = field(default_factory=dict)


def find_repeats(
    parts: Sequence[Part], least_seconds: float, progress: Callable[[float], None]
) -> list[tuple[float, list[Occurrence]]]:
    """The seconds and the places of each repeat among the wanted recordings. `progress` gets the share that is done."""
    timeline, least = PeakTimeline(parts), round(min(least_seconds * SECOND, _USUAL_LEAST_LENGTH))
    echoes = find_echoes(timeline, least, lambda done: progress(_JOIN_SHARE * done))
    gatherer = _Gatherer(timeline, without_loops(timeline, echoes), least)
    gatherer.gather(lambda done: progress(_JOIN_SHARE + (1 - _JOIN_SHARE) * done))
    return [
        (repeat.length / SECOND, [_occurrence(timeline, *place) for place in repeat.places.items()])
        for repeat in gatherer.repeats
        if repeat.length >= least_seconds * SECOND
    ]


def _occurrence(timeline: PeakTimeline, place: Stretch, evidence: float) -> Occurrence:
    start, end = place.shifted(-origin(place.start))
    return Occurrence(int(timeline.ids[place.start >> TIME_BITS]), start / SECOND, end / SECOND, evidence)


class _Gatherer:
    def __init__(self, timeline: PeakTimeline, echoes: Integers, least_length: int) -> None:
        self.repeats: list[Recurrence] = []
        self._timeline, self._index, self._least = timeline, EchoIndex(echoes), least_length
        self._echoes = echoes[np.argsort(echoes[:, END] - echoes[:, START], kind="stable")]
        self._explained = Cover()
        self._by_minute: defaultdict[int, dict[Stretch, Recurrence]] = defaultdict(dict)  # the places that touch each

    def gather(self, progress: Callable[[float], None]) -> None:
        """In two rounds. The first passes over echoes that have only a part of what their family shares."""
        for turn, last_round in enumerate((False, True)):
            tried = Cover()
            for number, row in enumerate(self._echoes):
                echo = Echo(*row.tolist())
                for side in echo.sides:
                    self._explain(side, echo.lag, tried, last_round=last_round)
                if number % 1000 == 0:
                    progress((turn + number / len(self._echoes)) / 2)

    def _explain(self, side: Stretch, lag: int, tried: Cover, *, last_round: bool) -> None:
        """Make repeats of what is not yet explained in one side of an echo."""
        while unexplained := self._explained.free(side, self._least):
            pieces = [piece for free in unexplained for piece in tried.free(free, self._least)]
            if not pieces:
                return
            piece = max(pieces, key=lambda piece: piece.length)
            moment = (piece.start + piece.end) // 2
            span = Stretch(unexplained[0].start, unexplained[-1].end)
            spacing = round((1 - MOST_OVERLAP) * min(span.length, lag))
            members = family_of(self._timeline, self._index, moment, spacing)
            if len(members) > 1:
                self._adopt(members, moment, span.shifted(-moment), last_round=last_round)
            if self._explained.around(moment) is None:
                tried.add(piece)

    def _adopt(self, members: list[Member], moment: int, span: Stretch, *, last_round: bool) -> None:
        """Record a family. `span` is the unexplained sound around `moment` that led to it."""
        extent = extent_of(members)
        if not any(self._known(member.place(extent)) for member in holders(members, extent)):
            extent = self._trimmed(extent, moment)
        if not last_round and extent.length - extent.within(span).length >= self._least:
            return
        holding = holders(members, extent)
        if last_round and all(member.position != moment for member in holding):
            holding = holders(members, extent := span)  # a small part of a longer repeat also occurs without it
        if len(holding) > 1 and extent.length >= self._least:
            for version in versions(self._timeline, holding, extent):
                self._record(version, extent)

    def _trimmed(self, extent: Stretch, moment: int) -> Stretch:
        """The extent without the known repeats at its ends. Those inside it stay, as a song keeps its sampled bar."""
        whole = Stretch(max(moment + extent.start, origin(moment)), moment + extent.end)
        free = self._explained.free(whole, self._least)
        if not free:
            return Stretch(0, 0)
        start = extent.start if free[0].start == whole.start else free[0].start - moment
        return Stretch(start, free[-1].end - moment)

    def _overlapping(self, place: Stretch) -> dict[Stretch, Recurrence]:
        """The recorded places that overlap it by more than a crossfade would, and their repeats."""
        near = {other: repeat for minute in _minutes(place) for other, repeat in self._by_minute[minute].items()}
        return {
            other: repeat
            for other, repeat in near.items()
            if place.within(other).length > MOST_OVERLAP * min(place.length, other.length)
        }

    def _known(self, place: Stretch) -> Recurrence | None:
        """The repeat that has this place already."""
        for other, repeat in self._overlapping(place).items():
            if place.within(other).length >= _SAME_PLACE * max(place.length, repeat.length):
                return repeat
        return None

    def _record(self, members: list[Member], extent: Stretch) -> None:
        """Add their places to the repeat that has any of them, or to a new one. A fuller place replaces a part."""
        places = {member.place(extent): member.evidence for member in members}
        known = {place: self._known(place) for place in places}
        repeat = next(filter(None, known.values()), None)
        if repeat is None:
            self.repeats.append(repeat := Recurrence(extent.length))
        for place, evidence in places.items():
            parts = [other for other, owner in self._overlapping(place).items() if owner is repeat]
            if known[place] not in (None, repeat) or any(place.length < part.length + SECOND for part in parts):
                continue
            for part in parts:
                del repeat.places[part]
                for minute in _minutes(part):
                    self._by_minute[minute].pop(part, None)
            repeat.places[place] = evidence
            self._explained.add(place)
            for minute in _minutes(place):
                self._by_minute[minute][place] = repeat


def _minutes(stretch: Stretch) -> range:
    return range(stretch.start // (60 * SECOND), stretch.end // (60 * SECOND) + 1)
