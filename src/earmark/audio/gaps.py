"""Long gaps in a file's timestamps are left out of its analysis, so that they cost neither time nor space.

A recording with such gaps has two time axes. *Played* seconds are a player's, and are all that users see. *Stored*
seconds count the rows of its tables.
"""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from earmark.arrays import Integers

_STEP_SECONDS = 0.04  # whole steps are left out, so that frames fall where they would have
_LONG_SECONDS = 30  # a shorter gap is kept, so that a recording with dropouts lines up with an intact copy
_MARGIN_SECONDS = 5  # of silence at each end of a long gap, so that a passage beside it does not reach across it
_FREE_SECONDS = 60  # the silence that is kept never exceeds this and the sound before it


def seconds_to_leave_out(gap_seconds: float, sound_seconds: float, silence_seconds: float) -> float:
    """Of a gap that comes after that much sound, and that much silence that was kept for earlier gaps."""
    kept = gap_seconds if gap_seconds <= _LONG_SECONDS else 2 * _MARGIN_SECONDS
    kept = min(kept, max(_FREE_SECONDS + sound_seconds - silence_seconds, _STEP_SECONDS))
    return max(gap_seconds - kept, 0) // _STEP_SECONDS * _STEP_SECONDS


@dataclass(frozen=True)
class Gaps:
    """Where time was left out, in rising stored seconds, and how much had been left out in all after each place."""

    places: Sequence[float] = ()
    totals: Sequence[float] = ()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """From a list of `[stored second, seconds left out]`, as the catalogue holds it."""
        cuts = json.loads(text)
        return cls(tuple(float(place) for place, _ in cuts), tuple(accumulate(float(seconds) for _, seconds in cuts)))

    def played(self, stored_seconds: float) -> float:
        return stored_seconds + self._left_out(bisect_right(self.places, stored_seconds))

    def stored(self, played_seconds: float) -> float:
        """A time that was left out gives the place of its gap, where the tables hold silence."""
        passed = bisect_right(range(len(self.places)), played_seconds, key=lambda n: self.places[n] + self.totals[n])
        return min([played_seconds - self._left_out(passed), *self.places[passed : passed + 1]])

    def stored_rows(self, played: slice, row_seconds: float, count: int) -> Integers:
        """`stored` for a range of rows, as numbers of rows in a table that has `count` of them."""
        import numpy as np  # `earmark info` needs this module, and no NumPy

        rows, places = np.arange(played.start, played.stop), np.array([*self.places, np.inf]) / row_seconds
        totals = np.rint(np.array([0, *self.totals]) / row_seconds)
        passed = np.searchsorted(places[:-1] + totals[1:], rows, side="right")
        stored = np.minimum(rows - totals[passed], places[passed]).astype(np.int64)
        return np.asarray(stored[stored < count])

    def _left_out(self, count: int) -> float:
        return self.totals[count - 1] if count else 0
