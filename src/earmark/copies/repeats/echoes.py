"""Grow seeds into echoes, and look echoes up by position.

A table of echoes is an array of shape (echoes, 5), with the fields of `Echo` as its columns.
"""

from collections.abc import Callable

import numpy as np

from earmark.arrays import Flags, Integers
from earmark.compiled import kernel
from earmark.copies.repeats.alignment import LEAST_EVIDENCE, NEAR_TIME, Echo, grown, peaks_in
from earmark.copies.repeats.quads import seeds
from earmark.copies.repeats.timeline import SECOND, TIME_BITS, PeakTimeline, Stretch

START, END, OTHER_START, OTHER_END, EVIDENCE = range(5)
LONGEST_PIECE = 600 * SECOND
"""A piece of music seldom comes round later than this. Beyond it, an echo is between two plays."""

_SAME_LAG = 2 * NEAR_TIME  # a seed's lag comes from one pair of peaks, and an echo's may drift
_LEAST_LAG = SECOND // 2  # at a shorter lag, a held note or a roll matches itself
# A song has so many keys that each play has seeds with dozens of others, and so has each bar of a loop. A seed is not
# grown if its earlier end already has this many echoes onward, and its later end as many backward. So every place is
# still linked to others.
_ENOUGH_ECHOES = 4
# An echo needs this many nats for each of its peaks, a fifth of what a re-encoded copy has. With more evidence in all
# than a few shared notes can give, it may have less, as a theme under long speech does.
_LEAST_EVIDENCE_RATE, _AMPLE_EVIDENCE = 0.2, 3 * LEAST_EVIDENCE


def find_echoes(timeline: PeakTimeline, least_length: int, progress: Callable[[float], None]) -> Integers:
    """The echoes that the seeds lead to, with the earlier stretch first. `progress` gets the share that is done."""
    grower = _Grower(timeline, least_length)
    found = [np.empty((0, 5), np.int64)]
    for ones, others, done in seeds(timeline):
        found.append(grower.echoes(ones, others))
        progress(done)
    return _strongest(np.concatenate(found))


class _Grower:
    """Grows each seed that would tell something new."""

    def __init__(self, timeline: PeakTimeline, least_length: int) -> None:
        self._timeline, self._least = timeline, least_length
        self._tried = np.empty((0, 3), np.int64)  # the diagonal, start and end of what has been grown, by diagonal
        lengths = [int(rows["time"][-1]) if len(rows) else 0 for rows in timeline.recording_rows]
        self._first_seconds = np.cumsum([0, *(length // SECOND + 1 for length in lengths)])
        # The echoes of each second of the library. Those within a piece are counted apart from those between plays.
        self._onward, self._backward = np.zeros((2, self._first_seconds[-1], 2), np.int32)

    def echoes(self, ones: Integers, others: Integers) -> Integers:
        """The new echoes of a batch of seeds."""
        # Lags are set apart by recording, because many identical files have the same lag from each to the next.
        diagonals = others - ones + (ones >> TIME_BITS) * SECOND
        earlier, later, kinds = self._seconds(ones), self._seconds(others), (others - ones > LONGEST_PIECE).astype(int)

        def is_linked(which: Integers | slice) -> Flags:
            onward, backward = self._onward[earlier[which], kinds[which]], self._backward[later[which], kinds[which]]
            return np.asarray((onward >= _ENOUGH_ECHOES) & (backward >= _ENOUGH_ECHOES))

        fresh = (others - ones >= _LEAST_LAG) & ~is_linked(slice(None))
        _unflag_tried(self._tried, diagonals, ones, fresh)
        echoes, tried = [], []
        for band in _bands(diagonals, ones, np.flatnonzero(fresh)):
            band = band[~is_linked(band)]
            positions, at = ones[band], 0
            while at < len(band):
                seed, at = band[at], at + 1
                echo = grown(self._timeline, int(ones[seed]), int(others[seed]))
                at = max(int(positions.searchsorted(echo.end, "right")), at)
                if echo.evidence >= LEAST_EVIDENCE:  # the rest are too many to remember, and quick to try again
                    tried.append((diagonals[seed], echo.start, echo.end))
                    if self._is_sustained(echo):
                        echoes.append(echo)
                        self._count(echo)
        rows = np.array(sorted(tried), np.int64).reshape(-1, 3)
        self._tried = np.insert(self._tried, self._tried[:, 0].searchsorted(rows[:, 0]), rows, axis=0)
        return np.array(echoes, np.int64).reshape(-1, 5)

    def _is_sustained(self, echo: Echo) -> bool:
        """Whether it is long enough, and its evidence is not from a few shared notes with chance matches between."""
        if min(side.length for side in echo.sides) < self._least or echo.lag < _LEAST_LAG:
            return False
        return echo.evidence >= min(
            _LEAST_EVIDENCE_RATE * len(peaks_in(self._timeline, echo.sides[0])), _AMPLE_EVIDENCE
        )

    def _seconds(self, positions: Integers) -> Integers:
        """The row of each position in the counts."""
        recordings = positions >> TIME_BITS
        seconds = self._first_seconds[recordings] + (positions - (recordings << TIME_BITS)) // SECOND
        return np.asarray(np.minimum(seconds, len(self._onward) - 1))

    def _count(self, echo: Echo) -> None:
        start, end, other_start, other_end = self._seconds(np.array(echo[:EVIDENCE])).tolist()
        self._onward[start : end + 1, int(echo.lag > LONGEST_PIECE)] += 1
        self._backward[other_start : other_end + 1, int(echo.lag > LONGEST_PIECE)] += 1


def _bands(diagonals: Integers, positions: Integers, chosen: Integers) -> list[Integers]:
    """The chosen seeds on each run of close diagonals, in order of position. The run with the most is first."""
    chosen = chosen[diagonals[chosen].argsort(kind="stable")]
    bands = np.cumsum(np.diff(diagonals[chosen], prepend=0) > NEAR_TIME)
    chosen = chosen[np.lexsort((positions[chosen], bands))]
    return sorted(np.split(chosen, np.flatnonzero(np.diff(bands)) + 1), key=len, reverse=True)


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
