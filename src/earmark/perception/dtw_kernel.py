"""The inner loops of `dtw`. Importing this module loads Numba, so `dtw` does that only when it first aligns."""

import math

import numpy as np

from earmark.arrays import Floats, Integers
from earmark.compiled import kernel
from earmark.lanes import LANES, broadcast, load, store
from earmark.perception.dtw import ORIGIN_BITS, UNIT, UNREACHED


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
def warp(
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
    bits = ORIGIN_BITS if slack else 0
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
                above[j] = UNREACHED
            here[low] = left = np.int64(UNREACHED)
            above, here = above[low:], here[low + 1 :]
            for j in range(len(costs)):
                cost = costs[j]
                if i:
                    best = above[j + 1] + (np.int64(w1 * cost) << bits)
                    diagonal = above[j] + (np.int64(w2 * cost) << bits)
                    best = diagonal if diagonal < best else best
                else:
                    best = (np.int64(UNIT * cost) << bits) + j if j < 1 << bits else UNREACHED
                left += np.int64(w3 * cost) << bits
                here[j] = left = best if best < left else left
        last, stop = totals[count % len(totals)], high
        for j in range(low + 1 if slack else high, high):
            stop = j if last[j] < last[stop] else stop
        found[stretch, 0], found[stretch, 1] = last[stop], stop
