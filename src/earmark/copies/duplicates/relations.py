"""How a recording stands to a reference, from their comparison."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from earmark.copies.duplicates.alignment import LEAST_SHARE
from earmark.copies.duplicates.differences import Differences
from earmark.features.blocks import HOP_SECONDS

SLACK_SECONDS = 0.1
"""Of sound may lie beyond the other's end: an encoder's ringing or a blurred edge, and less than any word."""
_SLACK_SHARE = 0.15  # or this much of a short sound, if that is less
_LEAST_RANGE_SECONDS = 1.0  # or half of the recording. Less may be one sample that two pieces share.
_VOICED_SHARE = 0.25  # of the peaks' frames must match where none is the same. A shared bed in a trailer is less.
_MOST_DROPOUT_SHARE = 0.05  # a copy that lacks more than this is only contained


class Range(NamedTuple):
    """Seconds of the recording, and where they lie in the reference."""

    start: float
    end: float
    reference_start: float
    reference_end: float


class Overlap(NamedTuple):
    relation: Literal["copy", "contained", "overlaps"]
    ranges: list[Range]


def overlap(comparison: Differences, reference_seconds: float) -> Overlap | None:
    """None if the two share too little to be called duplicates."""
    own, theirs, places = comparison.own, comparison.reference, comparison.alignment.places
    seconds = np.count_nonzero(comparison.audible) * HOP_SECONDS
    shorter, slack = min(seconds, reference_seconds), min(SLACK_SECONDS, _SLACK_SHARE * seconds + HOP_SECONDS)
    is_inside = not comparison.differing.any() and not own.dropout_seconds and own.absent_seconds <= slack
    splices = np.abs(np.diff(places)) > 2
    splices |= np.diff(places) < 0
    bounds = np.flatnonzero(np.concatenate([[True], np.diff(comparison.shared) | splices, [True]])).tolist()
    ranges, shared_seconds = [], 0.0
    for first, last in pairwise(bounds):
        heard = np.count_nonzero(comparison.audible[first:last] & comparison.shared[first:last]) * HOP_SECONDS
        if heard and (is_inside or heard >= min(_LEAST_RANGE_SECONDS, shorter / 2)):
            frames = first, last, places[first], places[last - 1] + 1
            ranges.append(Range(*(float(frame * HOP_SECONDS) for frame in frames)))
            shared_seconds += heard
    if is_inside and ranges:
        is_whole = theirs.absent_seconds <= slack and theirs.dropout_seconds <= _MOST_DROPOUT_SHARE * seconds
        return Overlap("copy" if is_whole and not splices.any() else "contained", ranges)
    if shared_seconds < LEAST_SHARE * shorter or not ranges:
        # A voice over the whole of it leaves no range the same, though the peaks match throughout.
        matched = np.flatnonzero(comparison.alignment.matched & comparison.audible)
        if not comparison.alignment.is_beyond_doubt or len(matched) * HOP_SECONDS <= _VOICED_SHARE * shorter:
            return None
        frames = matched[0], matched[-1] + 1, places[matched].min(), places[matched].max() + 1
        ranges = [Range(*(float(frame * HOP_SECONDS) for frame in frames))]
    return Overlap("overlaps", ranges)
