"""Grow seeds into echoes, and look echoes up by position.

A table of echoes is an array of shape (echoes, 5), with the fields of `Echo` as its columns.
"""

from collections.abc import Callable

import numpy as np

from earmark.arrays import Flags, Integers
from earmark.compiled import kernel
from earmark.copies.repeats.alignment import LEAST_EVIDENCE, NEAR_TIME, grown
from earmark.copies.repeats.quads import seeds
from earmark.copies.repeats.timeline import SECOND, TIME_BITS, PeakTimeline, Stretch

START, END, OTHER_START, OTHER_END, EVIDENCE = range(5)
LONGEST_PIECE = 300 * SECOND
"""A piece of music seldom comes round later than this. Beyond it, an echo is between two plays."""

_SAME_LAG = 2 * NEAR_TIME  # a seed's lag comes from one pair of peaks, and an echo's may drift
_LEAST_LAG = SECOND // 2  # at a shorter lag, a held note or a roll matches itself


def find_echoes(timeline: PeakTimeline, least_length: int, progress: Callable[[float], None]) -> Integers:
    """The echoes that the seeds lead to, with the earlier stretch first. `progress` gets the share that is done."""
    found = [np.empty((0, 5), np.int64)]
    tried = np.empty((0, 3), np.int64)  # the diagonal, start and end of all that has been grown, by diagonal
    for ones, others, done in seeds(timeline):
        diagonals, fresh = _diagonals(ones, others), others - ones >= _LEAST_LAG
        _unflag_tried(tried, diagonals, ones, fresh)
        echoes, spans = _grown_seeds(timeline, ones[fresh], others[fresh], diagonals[fresh])
        lengths = np.minimum(echoes[:, END] - echoes[:, START], echoes[:, OTHER_END] - echoes[:, OTHER_START])
        is_apart = echoes[:, OTHER_START] - echoes[:, START] >= _LEAST_LAG
        found.append(echoes[(echoes[:, EVIDENCE] >= LEAST_EVIDENCE) & (lengths >= least_length) & is_apart])
        spans = spans[spans[:, 0].argsort()]
        tried = np.insert(tried, tried[:, 0].searchsorted(spans[:, 0]), spans, axis=0)
        progress(done)
    return _strongest(np.concatenate(found))


def _diagonals(ones: Integers, others: Integers) -> Integers:
    """Lags, set apart by recording: many identical files have the same lag from each to the next."""
    return np.asarray(others - ones + (ones >> TIME_BITS) * SECOND)


def _grown_seeds(
    timeline: PeakTimeline, ones: Integers, others: Integers, diagonals: Integers
) -> tuple[Integers, Integers]:
    """Grow each seed that no earlier one has reached. Give the echoes, and a row of `tried` for each."""
    by_diagonal = diagonals.argsort(kind="stable")
    bands = np.empty_like(diagonals)  # runs of diagonals with no wide gap between them
    bands[by_diagonal] = np.cumsum(np.diff(diagonals[by_diagonal], prepend=0) > NEAR_TIME)
    order = np.lexsort((ones, bands))
    ones, others, diagonals, bands = ones[order], others[order], diagonals[order], bands[order]
    band_ends, echoes, spans, at = bands.searchsorted(bands, "right"), [], [], 0
    while at < len(ones):
        one = int(ones[at])
        echoes.append(echo := grown(timeline, one, int(others[at])))
        spans.append((diagonals[at], echo.start, echo.end))
        at += max(int(ones[at : band_ends[at]].searchsorted(echo.end, "right")), 1)
    return np.array(echoes, np.int64).reshape(-1, 5), np.array(spans, np.int64).reshape(-1, 3)


@kernel
def _unflag_tried(tried: Integers, diagonals: Integers, positions: Integers, fresh: Flags) -> None:
    for seed in range(len(fresh)):
        row, high = 0, len(tried)
        while row < high:
            middle = (row + high) >> 1
            row, high = (middle + 1, high) if tried[middle, 0] < diagonals[seed] - _SAME_LAG else (row, middle)
        while fresh[seed] and row < len(tried) and tried[row, 0] <= diagonals[seed] + _SAME_LAG:
            fresh[seed] = not tried[row, 1] <= positions[seed] <= tried[row, 2]
            row += 1


def _strongest(echoes: Integers) -> Integers:
    """Drop each echo that lies mostly inside a stronger one on both sides, as one that is a bar out of step does.

    Echoes that may be within one piece are all kept if their lags differ, for `loops` to judge.
    """
    pairs = echoes[:, [START, OTHER_START]] >> TIME_BITS
    echoes = echoes[np.lexsort((echoes[:, START], pairs[:, 1], pairs[:, 0]))]
    kept = np.ones(len(echoes), bool)
    _unflag_weaker(echoes, kept)
    return echoes[kept]


@kernel
def _unflag_weaker(echoes: Integers, kept: Flags) -> None:
    """`echoes` are in order of their two recordings, and then of their start."""
    for one in range(len(echoes)):
        a = echoes[one]
        for other in range(one + 1, len(echoes)):
            b = echoes[other]
            if (
                b[START] >= a[END]
                or (a[OTHER_START] ^ b[OTHER_START]) >> TIME_BITS
                or (a[START] ^ b[START]) >> TIME_BITS
            ):
                break
            weaker = one if a[EVIDENCE] < b[EVIDENCE] else other
            here = min(a[END], b[END]) - b[START]
            there = min(a[OTHER_END], b[OTHER_END]) - max(a[OTHER_START], b[OTHER_START])
            in_step = abs(a[OTHER_START] - a[START] - b[OTHER_START] + b[START]) < _LEAST_LAG // 2
            apart = a[OTHER_START] - a[START] > LONGEST_PIECE
            if (apart or in_step) and 2 * min(here, there) > echoes[weaker, END] - echoes[weaker, START]:
                kept[weaker] = False


class EchoIndex:
    """Each echo twice, once from each of its sides, in order of start."""

    def __init__(self, echoes: Integers) -> None:
        sides = np.concatenate([echoes, echoes[:, [OTHER_START, OTHER_END, START, END, EVIDENCE]]])
        self._sides = sides[sides[:, START].argsort(kind="stable")]
        self._starts, self._reached = self._sides[:, START].copy(), np.maximum.accumulate(self._sides[:, END])

    def over(self, stretch: Stretch) -> Integers:
        """The echoes whose first side covers the whole stretch."""
        sides = self._sides[self._reached.searchsorted(stretch.end) : self._starts.searchsorted(stretch.start, "right")]
        return np.asarray(sides[sides[:, END] >= stretch.end])
