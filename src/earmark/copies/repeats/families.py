"""A *family* is every occurrence of one moment of sound, with how far each agrees with the others before and after it.

Its *extent* is the stretch around that moment which its members have in common. Extents, like the reach of each member,
are counted from the moment, so their starts are negative.
"""

import heapq
from bisect import bisect_left, insort
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Integers
from earmark.copies.repeats.alignment import LEAST_EVIDENCE, grown, tuned
from earmark.copies.repeats.cover import Cover
from earmark.copies.repeats.echoes import EchoIndex
from earmark.copies.repeats.timeline import SECOND, PeakTimeline, Stretch, origin

_REFERENCES = 7  # each member is compared with this many, so the work is linear. Their median outlasts three odd ones.
_SAME_EDGE = SECOND // 2  # edges this close are one edge: each is at the last peak that happened to match
# An edge divides two repeats when this share of the members end there, and two at least. Fewer are only cut short.
_EDGE_SHARE, _EDGE_MEMBERS = 0.2, 2
_SNAP = SECOND  # a member that ends this near the extent's edge has lost only a few peaks, and is given that edge
MOST_OVERLAP = 0.25  # of a place with another of its repeat. A crossfade overlaps less, and a bar out of step more.


@dataclass(frozen=True)
class Member:
    """One occurrence of a family's moment."""

    position: int
    usual: Stretch
    """How far it agrees with most of the others."""
    reach: Stretch
    """How far it agrees with any of them."""
    evidence: float

    def place(self, extent: Stretch) -> Stretch:
        """The positions of what it has of the extent."""
        start, end = self.reach.within(extent)
        start, end = (
            (extent.start if start - extent.start < _SNAP else start),
            (extent.end if extent.end - end < _SNAP else end),
        )
        return Stretch(max(self.position + start, origin(self.position)), self.position + end)


def family_of(timeline: PeakTimeline, index: EchoIndex, position: int, spacing: int) -> list[Member]:
    """The occurrences of the moment at `position` that are at least `spacing` apart."""
    positions = _occurrences(timeline, index, position, spacing)
    references = (
        positions if len(positions) <= _REFERENCES else positions[:: len(positions) // _REFERENCES][:_REFERENCES]
    )
    members = []
    for one in positions:
        echoes = [grown(timeline, one, other) for other in references if other != one]
        # The echoes that led here have passed the whole threshold, so half of it is enough to confirm them.
        if echoes := [echo for echo in echoes if echo.evidence >= LEAST_EVIDENCE / 2]:
            before, after = sorted(one - echo.start for echo in echoes), sorted(echo.end - one for echo in echoes)
            usual = Stretch(-before[len(echoes) // 2], after[len(echoes) // 2])
            evidence = sorted(echo.evidence for echo in echoes)[len(echoes) // 2]
            members.append(Member(one, usual, Stretch(-before[-1], after[-1]), evidence))
    return members


def _occurrences(timeline: PeakTimeline, index: EchoIndex, position: int, spacing: int) -> list[int]:
    """Follow echoes from occurrence to occurrence, the strongest first, as in Prim's algorithm."""
    found: list[int] = []
    in_order: list[int] = []

    def is_new(candidate: int) -> bool:
        nearest = bisect_left(in_order, max(candidate - spacing, origin(candidate)))
        return nearest == len(in_order) or in_order[nearest] > candidate + spacing

    waiting = [(0, position)]
    while waiting:
        if is_new(one := heapq.heappop(waiting)[1]):
            one = tuned(timeline, position, one)  # so that errors do not add up along a chain of echoes
            found.append(one)
            insort(in_order, one)
            for start, end, other_start, other_end, evidence in index.over(Stretch(one, one)).tolist():
                if is_new(other := other_start + (one - start) * (other_end - other_start) // (end - start)):
                    heapq.heappush(waiting, (-evidence, other))
    return found


def extent_of(members: list[Member]) -> Stretch:
    """What the members have in common. Where they follow each other without a break, that is one period."""
    starts, ends = np.array([member.usual for member in members]).T
    extent = Stretch(-_edge(-starts), _edge(ends))
    periods = np.diff(sorted(member.position for member in members))
    periods = periods[periods < extent.length - _SNAP]
    if 2 * len(periods) < len(members):
        return extent
    start = max(member.reach.start for member in members)
    return Stretch(start, start + int(np.median(periods)))


def _edge(reaches: Integers) -> int:
    """The nearest distance from the moment at which enough members end together, or else their median."""
    reaches = np.sort(reaches)
    together = reaches.searchsorted(reaches + _SAME_EDGE, "right") - np.arange(len(reaches))
    enough = np.flatnonzero(together >= max(_EDGE_SHARE * len(reaches), _EDGE_MEMBERS))
    if len(enough):  # the members that end a little later lost fewer peaks, and belong to the same edge
        reaches = reaches[enough[0] : reaches.searchsorted(reaches[enough[0]] + _SAME_EDGE + _SNAP, "right")]
    return int(reaches[len(reaches) // 2])


def holders(members: list[Member], extent: Stretch) -> list[Member]:
    """The members that have half of the extent or more. Of those whose places overlap, the strongest is kept."""
    kept, taken = [], Cover()
    for member in sorted(members, key=lambda member: -member.evidence):
        place = member.place(extent)
        if 2 * place.length >= extent.length > 0 and taken.share(place) <= MOST_OVERLAP:
            kept.append(member)
            taken.add(place)
    return kept
