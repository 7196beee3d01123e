"""Part the versions of a repeat, such as two scripts on one music bed.

A theme that is talked over has other words each time, and stays one repeat. Versions have words that recur too, so
their members fall into groups that agree closely all the way through.
"""

from itertools import product

import numpy as np

from earmark.copies.repeats.alignment import grown, matched
from earmark.copies.repeats.families import Member
from earmark.copies.repeats.timeline import SECOND, PeakTimeline, Stretch

# Two members are one version if this share of their peaks match in every run of this many, which is about 2 s. It lies
# between what a low bit rate leaves of a copy, and what two voices leave of the music under them.
_ALIKE_SHARE, _RUN_PEAKS = 0.35, 72
_GROUPED_SHARE = 0.75  # of the members must be in groups. Otherwise the differences are damage or live speech.
_MOST_LONERS = 16  # the search for groups ends after this many leaders without one, which keeps it linear
_SAMPLE = 8  # the most members of each group that are compared, to tell whether two groups are one
_CONTEXT = 3 * SECOND  # members that agree this far beyond the repeat are one airing, as in two files of one episode


def versions(timeline: PeakTimeline, members: list[Member], extent: Stretch) -> list[list[Member]]:
    """The members by version, found by leader clustering. One that fits no version goes with the nearest."""
    if len(members) < 4:  # two versions of two places each
        return [members]
    groups: list[list[Member]] = []
    left, loners = list(members), list[Member]()
    for _ in members:
        if not left or len(loners) >= _MOST_LONERS:
            break
        leader, *left = left
        alike = [_agreement(timeline, leader, member, extent) >= _ALIKE_SHARE for member in left]
        group = [member for member, is_alike in zip(left, alike, strict=True) if is_alike]
        left = [member for member, is_alike in zip(left, alike, strict=True) if not is_alike]
        if same := next((one for one in groups if _are_alike(timeline, one, [leader, *group], extent)), None):
            same += [leader, *group]
        elif any(_is_another_airing(timeline, leader, member, extent) for member in group):
            groups.append([leader, *group])
        else:
            loners += [leader, *group]
    if len(groups) < 2 or sum(map(len, groups)) < _GROUPED_SHARE * len(members):
        return [members]
    for member in loners + left:
        max(groups, key=lambda group: _agreement(timeline, group[0], member, extent)).append(member)
    return groups


def _are_alike(timeline: PeakTimeline, ones: list[Member], others: list[Member], extent: Stretch) -> bool:
    """Damage may set two leaders apart, but seldom every pair from their groups."""
    pairs = product(*(group[:: len(group) // _SAMPLE + 1] for group in (ones, others)))
    return any(_agreement(timeline, one, other, extent) >= _ALIKE_SHARE for one, other in pairs)


def _agreement(timeline: PeakTimeline, one: Member, other: Member, extent: Stretch) -> float:
    """The lowest share of matching peaks in any run of them, within what both have of the extent."""
    shared = extent.within(one.reach).within(other.reach).shifted(one.position)
    found = matched(timeline, shared, one.position, other.position)
    run = min(_RUN_PEAKS, len(found))
    totals = np.concatenate([[0], np.cumsum(found)])
    return float((totals[run:] - totals[:-run]).min() / run) if run else 0.0


def _is_another_airing(timeline: PeakTimeline, one: Member, other: Member, extent: Stretch) -> bool:
    echo = grown(timeline, one.position, other.position)
    return echo.end - echo.start < extent.length + _CONTEXT
