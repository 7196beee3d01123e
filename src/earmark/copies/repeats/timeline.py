"""The recordings of a library on one axis of time.

A *position* is an integer: a recording's number in its high bits, and a time in milliseconds in its low 32. So
positions sort by recording and then by time, and the difference of two, a *lag*, leads from one recording into another.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from earmark.arrays import Array, Integers, read_only
from earmark.copies.stored import TIME_STEP_SECONDS
from earmark.storage.parts import Part

TIME_BITS = 32
SECOND = round(1 / TIME_STEP_SECONDS)
signed = cast(Callable[[Any], int], np.int64)
"""For kernels: the fields of a stored peak are unsigned, and their differences would wrap."""


class Stretch(NamedTuple):
    """From one position to a later one in the same recording."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def shifted(self, lag: int) -> "Stretch":
        return Stretch(self.start + lag, self.end + lag)

    def within(self, other: "Stretch") -> "Stretch":
        """What it shares with `other`. The length is negative if they lie apart."""
        return Stretch(max(self.start, other.start), min(self.end, other.end))


def origin(position: int) -> int:
    """The position at which that position's recording starts."""
    return position >> TIME_BITS << TIME_BITS


class PeakTimeline:
    """The stored peaks of some parts. Recordings and rows are numbered through all of the parts, in their order."""

    def __init__(self, parts: Sequence[Part]) -> None:
        tables = [part.tables["peaks"] for part in parts]
        self.ids = np.concatenate([part.ids for part in parts])
        self.wanted = np.concatenate([part.wanted for part in parts])
        self.part_rows = [read_only(table.rows) for table in tables]
        self.part_firsts = np.cumsum([0, *map(len, self.part_rows)])
        """The number of each part's first row, and then the count of all rows."""
        starts = [table.offsets[:-1] + first for table, first in zip(tables, self.part_firsts, strict=False)]
        self.firsts = np.concatenate([*starts, self.part_firsts[-1:]])
        """The same for each recording."""
        self.recording_rows = [
            rows[table.offsets[slot] : table.offsets[slot + 1]]
            for table, rows in zip(tables, self.part_rows, strict=True)
            for slot in range(len(table))
        ]

    def peaks_at(self, position: int) -> Array:
        """All rows of the recording that holds this position."""
        return self.recording_rows[position >> TIME_BITS]

    def recordings_of(self, rows: Integers) -> Integers:
        return np.asarray(self.firsts.searchsorted(rows, "right") - 1)

    def positions(self, part: int, rows: Integers) -> Integers:
        """Of rows that lie in one part."""
        times = self.part_rows[part]["time"][rows - self.part_firsts[part]]
        return np.asarray(self.recordings_of(rows) << TIME_BITS | times)
