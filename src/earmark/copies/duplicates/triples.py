"""Hash keys from triples of peaks, which survive a change of format, of gain and of a few percent in speed.

Each *anchor* peak forms triples with the nearest peaks in time that are stronger than it. Added noise brings weaker
peaks, and so leaves those triples alone. The triples of a few anchors are among those of many, so recordings that keep
different numbers of anchors still share keys.
"""

import math

import numpy as np

from earmark.arrays import Array
from earmark.compiled import kernel
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, TIME_STEP_SECONDS

TRIPLE = np.dtype([("key", "<u4"), ("time", "<u4"), ("frequency", "<u2")])
"""A key, with the time and frequency of the triple's highest peak in the units of the `peaks` table."""
TRIPLES_PER_ANCHOR = 3
MOST_CHANGE = 0.046
"""Of speed or pitch, as a natural logarithm. Film at 25 frames a second is within it, and a semitone is not."""

# A peak's weakness is its rank, doubled at this frequency and more below. Bass notes are few and imprecise as ratios.
_BASS_HERTZ = 120.0
_WEAKEST = 1023
_REACH_SECONDS, _REACH_PEAKS = 1.5, 64  # further apart, a change of speed moves a delay by too many cells
# Keys must match exactly, so each cell is several times the usual error. All are in natural logarithms.
_RATIO_CELL, _FREQUENCY_CELL = 0.008, 0.25
_DELAY_CELL, _DELAY_KNEE_SECONDS = 0.16, 0.3  # 48 ms for short delays, and growing with the long ones
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # Fibonacci hashing, which mixes all fields into the top bits


def triples(rows: Array, anchors: int) -> Array:
    """The triples of at most that many anchors among rows of the `peaks` table, about in order of time."""
    found = np.empty(TRIPLES_PER_ANCHOR * min(anchors, len(rows)), TRIPLE)
    weakness, strong = np.empty((2, len(rows)), np.int32)
    count = _choose_anchors(rows, anchors, np.zeros(_WEAKEST + 1, np.int32), weakness, strong)
    return found[: _form_triples(rows, weakness, strong[:count], np.empty(3, np.int32), found)]


@kernel
def _choose_anchors(rows: Array, anchors: int, histogram: Array, weakness: Array, strong: Array) -> int:
    for row in range(len(rows)):
        bass = _BASS_HERTZ / FREQUENCY_STEP_HERTZ / (rows[row]["frequency"] + 1.0)
        weakness[row] = min(int(2.0 * rows[row]["rank"] * (1 + bass * bass)), _WEAKEST)
        histogram[weakness[row]] += 1
    limit = total = count = 0
    while limit <= _WEAKEST and total + histogram[limit] <= anchors:
        total += histogram[limit]
        limit += 1
    for row in range(len(rows)):
        strong[count] = row
        count += weakness[row] < limit
    return count


@kernel
def _form_triples(rows: Array, weakness: Array, strong: Array, nearest: Array, found: Array) -> int:
    count, reach = 0, _REACH_SECONDS / TIME_STEP_SECONDS
    for place in range(len(strong)):
        anchor, before, after, held = strong[place], place - 1, place + 1, 0
        time = float(rows[anchor]["time"])
        while held < 3 and after - before < _REACH_PEAKS:
            back = time - rows[strong[before]]["time"] if before >= 0 else math.inf
            on = rows[strong[after]]["time"] - time if after < len(strong) else math.inf
            if min(back, on) > reach:
                break
            other = strong[before] if back < on else strong[after]
            before, after = (before - 1, after) if back < on else (before, after + 1)
            if weakness[other] < weakness[anchor] + (other < anchor):
                nearest[held] = other
                held += 1
        for second in range(held):
            for first in range(second):
                _hash(rows, anchor, nearest[first], nearest[second], found, count)
                count += 1
    return count


@kernel
def _hash(rows: Array, low: int, middle: int, high: int, found: Array, place: int) -> None:
    # Two strikes of one note are ordered by time, as their frequencies could fall either way.
    for _ in range(2):
        if _comes_after(rows, low, middle):
            low, middle = middle, low
        if _comes_after(rows, middle, high):
            middle, high = high, middle
    top = rows[high]["frequency"] + 1.0
    key = int(math.log(top) / _FREQUENCY_CELL)
    for row in (low, middle):
        ratio = int(math.log(top / (rows[row]["frequency"] + 1.0)) / _RATIO_CELL + 2.5)
        delay = (float(rows[row]["time"]) - float(rows[high]["time"])) * TIME_STEP_SECONDS
        cells = int(math.log(1 + abs(delay) / _DELAY_KNEE_SECONDS) / _DELAY_CELL + 0.5)
        key = (key * 1024 + ratio) * 64 + 32 + (cells if delay > 0 else -cells)
    found[place]["key"] = np.uint64(key) * np.uint64(_HASH_MULTIPLIER) >> np.uint64(32)
    found[place]["time"], found[place]["frequency"] = rows[high]["time"], rows[high]["frequency"]


@kernel
def _comes_after(rows: Array, one: int, other: int) -> bool:
    ratio = (rows[one]["frequency"] + 1.0) / (rows[other]["frequency"] + 1.0)
    return bool(one > other if abs(ratio - 1) < 2 * _RATIO_CELL else ratio > 1)
