"""Window vectors as a library holds them. The layout here is part of the library's format.

The table `windows` has a row for every 240 ms: the direction of the network's output, its length, and the loudness of
each of the window's six steps. Any range of steps then has an embedding: the outputs, summed by loudness.
"""

import numpy as np

from earmark.arrays import Array, Arrays, Floats, Integers, unit
from earmark.features.measured import Measured
from earmark.features.windows.inputs import WINDOW_FRAMES, WINDOW_STEPS, band_powers, inputs
from earmark.features.windows.network import network, step_loudness

DIMENSIONS = 56
LENGTH, LOUDNESS = DIMENSIONS, DIMENSIONS + 1
"""The column of the length, and the first of the loudness."""
LAYOUT = {"windows": (np.int8, (LOUDNESS + WINDOW_STEPS,))}
FULL_SCALE = 200  # a coordinate of a unit vector of so many dimensions stays under 0.6
_CODES_AN_OCTAVE = 10  # of loudness, so that one code is a decibel of power
_VALUE_OF_ZERO = 0.25  # with this, codes span the levels from -148 to +107 dB of full scale
VALUES = np.roll(np.r_[0, _VALUE_OF_ZERO * 2 ** (np.arange(-127, 128) / _CODES_AN_OCTAVE)], 128).astype(np.float32)
"""`VALUES[code]` is the length or the loudness that a code stands for. The lowest code is silence."""


def rows(measured: Measured) -> Arrays:
    """The rows that a block's core adds to the `windows` table."""
    block = measured.block
    first = block.core.start % WINDOW_FRAMES
    shown = inputs(block, band_powers(block), first)
    outputs = network(shown)
    sizes = np.column_stack([np.sqrt(np.vecdot(outputs, outputs)), step_loudness(shown).reshape(-1, WINDOW_STEPS)])
    codes = np.hstack([unit(outputs) * FULL_SCALE, _CODES_AN_OCTAVE * np.log2(sizes / _VALUE_OF_ZERO + 1e-30)])
    core = slice(block.core.start // WINDOW_FRAMES, -(-(block.core.stop - first) // WINDOW_FRAMES))
    return {"windows": np.rint(codes[core]).clip(-128, 127).astype(np.int8)}


def at_steps(windows: Array, steps: Integers) -> Array:
    """A row for each of these steps of a table: its window's, with only its own loudness."""
    own = windows.take(steps // WINDOW_STEPS, axis=0)
    own[:, LOUDNESS] = own[np.arange(len(steps)), LOUDNESS + steps % WINDOW_STEPS]
    return own[:, : LOUDNESS + 1]


def loudness_of(codes: Array) -> Floats:
    """For each row of the table or of `at_steps`, the loudness of its foreground."""
    return np.asarray(VALUES[codes[:, LOUDNESS:]].sum(axis=1))


def weights_of(codes: Array) -> Floats:
    """For each such row, the weight of its direction in a sum."""
    return np.asarray(loudness_of(codes) * VALUES[codes[:, LENGTH]])


def embeddings(codes: Array, starts: Integers) -> Floats:
    """A vector of length 1 for the rows from each of `starts` up to the next. Silence gives zeros."""
    return unit(np.add.reduceat(codes[:, :DIMENSIONS] * weights_of(codes)[:, None], starts))
