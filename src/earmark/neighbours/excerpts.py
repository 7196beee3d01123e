"""Excerpts: the few seconds of sound over which statistics are taken, and their loudness-weighted moments.

Every statistic has three rows: for the whole excerpt, for its earlier half and for its later half.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from earmark.arrays import Array, Floats
from earmark.features.blocks import STEP_FRAMES
from earmark.features.measured import Measured

EXCERPT_FRAMES = 250  # 5 s holds two bars, and makes a song's statistics comparable with those of a short clip
# A first frame under this share of the next one's loudness is dropped. That halves the change that leading silence
# makes to a drum hit's statistics.
_PARTIAL_ATTACK = 0.7
_QUIET = 2 ** (-50 / 9)  # loudness halves with every 9 dB, and what lies 50 dB under the peak counts as silence


class Excerpt:
    """The frames `start:stop` of a block, and the steps that hold them."""

    def __init__(self, measured: Measured, start: int, stop: int) -> None:
        self.measured = measured
        self.frames = slice(start, stop)
        self.steps = slice(start // STEP_FRAMES, -(-stop // STEP_FRAMES))
        loudness = self["loudness"]
        peak = loudness.max()
        heard = np.maximum(loudness / peak - np.float32(_QUIET), np.float32(1e-9))
        running = heard.cumsum()
        early = np.clip(running[-1] / 2 - running + heard, 0, heard)
        self.weight = float(running[-1] * peak)
        """How much this excerpt counts among the others of its recording."""
        self.shares: Floats = np.array([heard, 2 * early, 2 * (heard - early)]) / running[-1]
        """Frame weights in proportion to loudness, for statistics of timbre: (3, frames)."""
        firsts = np.arange(-(start % STEP_FRAMES), stop - start, STEP_FRAMES).clip(0)
        self.step_shares: Floats = np.add.reduceat(self.shares, firsts, axis=1)
        spans = (self.shares > 0) * _smoothed(heard)
        self.spans: Floats = spans / spans.sum(axis=1, keepdims=True)
        """Frame weights that also cover short pauses, for statistics of rhythm: (3, frames)."""

    def __getitem__(self, name: str) -> Floats:
        return self.measured[name][self.frames]


def excerpts(measured: Measured) -> Iterator[Excerpt]:
    """A block's core in even parts of about `EXCERPT_FRAMES`, each less the silence at its ends."""
    loudness, core = measured["loudness"], measured.block.core
    start, stop = _heard(loudness, core.start, core.stop)
    count = max(round((stop - start) / EXCERPT_FRAMES), 1)
    for bounds in pairwise(start + (stop - start) * part // count for part in range(count + 1)):
        first, last = _heard(loudness, *bounds)
        # A frame that only partly overlaps the first attack would make the statistics depend on the framing.
        partial = first + 1 < last and loudness[first] < _PARTIAL_ATTACK * loudness[first + 1]
        yield Excerpt(measured, first + int(partial), last)


def moments(values: Floats, shares: Floats, least_spread: float) -> tuple[Floats, Floats, Floats]:
    """The mean, the logarithm of the standard deviation, and the compressed skew of each column: (3, columns) each.

    Spreads under `least_spread` are rounding or codec noise, and all come out alike.
    """
    means = shares @ values
    centred = values - means[:, None]
    squares = centred * centred
    spreads = np.sqrt((shares[:, None] @ squares)[:, 0]) + np.float32(least_spread)
    return means, np.log(spreads), np.arcsinh((shares[:, None] @ (squares * centred))[:, 0] / spreads**3)


def earlier(values: Array, rows: int) -> Array:
    """What `values` were `rows` ago. Before its start an excerpt keeps its first value."""
    return values.take(np.arange(-rows, len(values) - rows), axis=0, mode="clip")


def _heard(loudness: Floats, start: int, stop: int) -> tuple[int, int]:
    """Bounds that leave out the silence at both ends, so that padding a sound does not change it."""
    within = loudness[start:stop]
    heard = np.flatnonzero(within >= within.max() * _QUIET)
    return start + int(heard[0]), start + int(heard[-1]) + 1


def _smoothed(heard: Floats) -> Floats:
    """The loudness, smoothed over a quarter of a second to each side and compressed."""
    reach = 12
    return np.sqrt(np.convolve(heard, np.ones(2 * reach + 1, np.float32))[reach:-reach])
