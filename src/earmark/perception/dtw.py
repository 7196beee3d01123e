"""Dynamic time warping: formula 5 of the perceptual-similarity paper, from one clip to many stretches at once.

    D(i, j) = min(D(i-1, j) + w1 d, D(i-1, j-1) + w2 d, D(i, j-1) + w3 d)

`i` runs over the clip, `j` over the stretch, and `d` is the Euclidean distance between their rows, or its
square. The path keeps within `radius` rows of the straight line, so the time is linear in the length.
"""

from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Floats, Integers

Weights = tuple[float, float, float]
SYMMETRIC: Weights = (1.0, 2.0, 1.0)

# A total is a fixed-point integer. With free ends, its low bits name the column where its path began, and one `min`
# carries both.
ORIGIN_BITS = 18
UNIT = 2.0**16
UNREACHED = 2**62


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
    totals = np.full((len(clip) + 1, len(rows) + 1), UNREACHED)
    _run(clip, rows, np.array([0, len(rows)]), radius, weights, slack=0, totals=totals)
    pairs = [(len(clip) - 1, len(rows) - 1)]
    while pairs[-1] != (0, 0):
        i, j = pairs[-1]
        cost = float(np.linalg.norm(clip[i] - rows[j])) * UNIT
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
    from earmark.lanes import LANES
    from earmark.perception.dtw_kernel import warp

    lengths = np.diff(offsets)
    if clip.shape[1:] != rows.shape[1:] or clip.ndim != 2 or not len(clip) or (lengths < 1).any():
        raise ValueError("DTW needs rows of the same width on both sides, and at least one on each")
    if offsets[0] < 0 or offsets[-1] > len(rows) or radius < 1 or 3 * slack >= 2**ORIGIN_BITS:
        raise ValueError("the offsets or the radius are out of range")
    longest = int(lengths.max(initial=0))
    found, bits = np.empty((len(lengths), 2), np.int64), ORIGIN_BITS if slack else 0
    warp(
        np.require(clip, np.float32, ["C", "W"]),
        np.require(rows, np.float32, ["C", "W"]),
        np.array(offsets, np.int64),
        np.array(weights, np.float32) * np.float32(UNIT),
        radius,
        slack,
        squared,
        np.zeros((clip.shape[1] + 1, longest + LANES), np.float32),
        np.empty((2, longest + 1), np.int64) if totals is None else totals,
        found,
    )
    return (found[:, 0] >> bits) / UNIT, found[:, 0] & (2**bits - 1), found[:, 1]
