"""Dynamic time warping: formula 5 of the perceptual-similarity paper, from one clip to many stretches at once.

    D(i, j) = min(D(i-1, j) + w1 d, D(i-1, j-1) + w2 d, D(i, j-1) + w3 d)

`i` runs over the clip, `j` over the stretch, and `d` is the Euclidean distance between their rows, or its
square. The path keeps within `radius` rows of the straight line, so the time is linear in the length.
"""

import math
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Floats, Integers
from earmark.compiled import kernel
from earmark.lanes import LANES, broadcast, load, store

Weights = tuple[float, float, float]
SYMMETRIC: Weights = (1.0, 2.0, 1.0)

# A total is a fixed-point integer. With free ends, its low bits name the column where its path began, and one `min`
# carries both.
_ORIGIN_BITS = 18
_UNIT = 2.0**16
_UNREACHED = 2**62


class Located(NamedTuple):
    """For each window, the cost for each row of the clip, and the rows of the window that the best path covers."""

    distances: Floats
    starts: Integers
    stops: Integers


def distances(
    clip: Floats, rows: Floats, offsets: Integers, *, radius: int, weights: Weights = SYMMETRIC, squared: bool = False
) -> Floats:
    """Align all of `clip` with all of each `rows[offsets[k]:offsets[k + 1]]`. Totals are divided by both lengths."""
    totals, _, _ = _run(clip, rows, offsets, radius, weights, slack=0, squared=squared)
    return np.asarray(totals / (len(clip) + np.diff(offsets)), np.float32)


def locate(
    clip: Floats, rows: Floats, offsets: Integers, *, slack: int, weights: Weights, squared: bool = False
) -> Located:
    """Align all of `clip` with the best part of each window, which has about `slack` spare rows at each end."""
    totals, starts, stops = _run(clip, rows, offsets, 2 * slack, weights, slack=slack, squared=squared)
    return Located(np.asarray(totals / len(clip), np.float32), starts, stops)


def path(clip: Floats, rows: Floats, *, radius: int, weights: Weights = SYMMETRIC) -> Integers:
    """The pairs `(i, j)` that `distances` aligns, in order. It takes memory for the whole matrix."""
    totals = np.full((len(clip) + 1, len(rows) + 1), _UNREACHED)
    _run(clip, rows, np.array([0, len(rows)]), radius, weights, slack=0, totals=totals)
    pairs = [(len(clip) - 1, len(rows) - 1)]
    while pairs[-1] != (0, 0):
        i, j = pairs[-1]
        cost = float(np.linalg.norm(clip[i] - rows[j])) * _UNIT
        options = zip(weights, [(i - 1, j), (i - 1, j - 1), (i, j - 1)], strict=True)
        pairs.append(min((totals[a + 1, b + 1] + weight * cost, (a, b)) for weight, (a, b) in options)[1])
    return np.array(pairs[::-1])


def _run(
    clip: Floats,
    rows: Floats,
    offsets: Integers,
    radius: int,
    weights: Weights,
    slack: int,
    squared: bool = False,
    totals: Array | None = None,
) -> tuple[Array, Integers, Integers]:
    lengths = np.diff(offsets)
    if clip.shape[1:] != rows.shape[1:] or clip.ndim != 2 or not len(clip) or (lengths < 1).any():
        raise ValueError("DTW needs rows of the same width on both sides, and at least one on each")
    if offsets[0] < 0 or offsets[-1] > len(rows) or radius < 1 or 3 * slack >= 2**_ORIGIN_BITS:
        raise ValueError("the offsets or the radius are out of range")
    longest = int(lengths.max(initial=0))
    found, bits = np.empty((len(lengths), 2), np.int64), _ORIGIN_BITS if slack else 0
    _warp(
        np.require(clip, np.float32, ["C", "W"]),
        np.require(rows, np.float32, ["C", "W"]),
        np.array(offsets, np.int64),
        np.array(weights, np.float32) * np.float32(_UNIT),
        radius,
        slack,
        squared,
        np.zeros((clip.shape[1] + 1, longest + LANES), np.float32),
        np.empty((2, longest + 1), np.int64) if totals is None else totals,
        found,
    )
    return (found[:, 0] >> bits) / _UNIT, found[:, 0] & (2**bits - 1), found[:, 1]


@kernel
def _square_distances(clip: Floats, i: int, columns: Floats, low: int, high: int) -> None:
    """From row `i` of the clip to `columns[:-1, low:high]`, into the last row. There must be `LANES` spare columns."""
    width, stride = clip.shape[1], columns.shape[1]
    for j in range(low, high, LANES):
        apart = load(columns, j) - broadcast(clip, i * width)
        total = apart * apart
        for k in range(1, width):
            apart = load(columns, k * stride + j) - broadcast(clip, i * width + k)
            total = total + apart * apart
        store(columns, width * stride + j - low, total)


@kernel
def _warp(
    clip: Floats,
    rows: Floats,
    offsets: Integers,
    weights: Floats,
    radius: int,
    slack: int,
    squared: bool,
    columns: Floats,
    totals: Integers,
    found: Integers,
) -> None:
    """`totals[(i + 1) % len(totals), j + 1]` is D(i, j), so two rows are enough unless the path is wanted."""
    count, width = clip.shape
    bits = _ORIGIN_BITS if slack else 0
    w1, w2, w3 = weights[0], weights[1], weights[2]
    for stretch in range(len(found)):
        length = offsets[stretch + 1] - offsets[stretch]
        for j in range(length):
            row = rows[offsets[stretch] + j]
            for k in range(width):
                columns[k, j] = row[k]
        margin = slack if length > count + 2 * slack else (length - count) // 2 if length > count else 0
        margin = margin if slack else 0
        slope = (length - 1 - 2 * margin) / (count - 1) if count > 1 else float(length)
        reach = radius * (slope if slope > 1 else 1.0) + 1e-6
        low = high = 0
        for i in range(count):
            above, here, reached = totals[i % len(totals)], totals[(i + 1) % len(totals)], high
            low, high = math.ceil(margin + i * slope - reach), math.floor(margin + i * slope + reach) + 1
            low, high = low if low > 0 else 0, high if high < length else length
            costs = columns[width, : high - low]
            _square_distances(clip, i, columns, low, high)
            for j in range(0 if squared else len(costs)):
                costs[j] = math.sqrt(costs[j])
            for j in range(reached + 1, high + 1):
                above[j] = _UNREACHED
            here[low] = left = np.int64(_UNREACHED)
            above, here = above[low:], here[low + 1 :]
            for j in range(len(costs)):
                cost = costs[j]
                if i:
                    best = above[j + 1] + (np.int64(w1 * cost) << bits)
                    diagonal = above[j] + (np.int64(w2 * cost) << bits)
                    best = diagonal if diagonal < best else best
                else:
                    best = (np.int64(_UNIT * cost) << bits) + j if j < 1 << bits else _UNREACHED
                left += np.int64(w3 * cost) << bits
                here[j] = left = best if best < left else left
        last, stop = totals[count % len(totals)], high
        for j in range(low + 1 if slack else high, high):
            stop = j if last[j] < last[stop] else stop
        found[stretch, 0], found[stretch, 1] = last[stop], stop
