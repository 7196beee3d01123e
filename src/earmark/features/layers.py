"""The layers of the voice and embedding networks: convolutions, with a dense layer as the smallest of them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from earmark.arrays import Floats, Integers
from earmark.compiled import kernel
from earmark.lanes import LANES, aligned, broadcast, load, rectified, store

# A tile of the output stays in twelve registers while its sums are made, as in a BLAS.
_TILE_ROWS, _TILE_COLUMNS = 6, 2 * LANES


def read_weights(path: Path) -> dict[str, Floats]:
    with np.load(path) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


@dataclass(frozen=True)
class Layer:
    """A convolution over time and frequency. Unlike a matrix product by im2col, it reads each patch where it lies."""

    shape: tuple[int, ...]
    """(times, bands, inputs, outputs)"""
    panels: Floats
    """For each tile's columns, the bias and then a row for each value of a patch."""

    @classmethod
    def of(cls, weight: Floats, bias: Floats) -> Self:
        """From a `weight` of (times, bands, inputs, outputs), or of (inputs, outputs) for a dense layer."""
        rows = np.vstack([bias, weight.reshape(-1, len(bias))])
        panels = aligned(-(-len(bias) // _TILE_COLUMNS), len(rows), _TILE_COLUMNS)
        for panel, first in zip(panels, range(0, len(bias), _TILE_COLUMNS), strict=True):
            panel[:, : len(bias) - first] = rows[:, first : first + _TILE_COLUMNS]
        return cls((1, 1, *weight.shape)[-4:], panels)

    def __call__(self, values: Floats, stride: tuple[int, int] = (1, 1), *, relu: bool = False) -> Floats:
        """For each patch that lies whole within `values`, which is (times, bands, inputs) or (times, inputs)."""
        height, width, inputs, outputs = self.shape
        values = np.ascontiguousarray(values, np.float32)
        if values.shape[-1] != inputs:
            raise ValueError(f"the layer takes {inputs} inputs, not {values.shape[-1]}")
        line = math.prod(values.shape[1:])
        times = np.arange(0, (len(values) - height + 1) * line, stride[0] * line)
        bands = np.arange(0, line - (width - 1) * inputs, stride[1] * inputs)
        count = len(times) * len(bands)
        starts = np.zeros(count + -count % _TILE_ROWS, np.int64)
        starts[:count] = (times[:, None] + bands).ravel()
        result = np.empty((len(starts), len(self.panels) * _TILE_COLUMNS), np.float32)
        _multiply(values.reshape(-1), starts, height, line, self.panels, relu, result)
        return result[:count, :outputs].reshape(len(times), *[len(bands)] * (values.ndim - 2), outputs)


@kernel
def _multiply(
    values: Floats, starts: Integers, height: int, line: int, panels: Floats, relu: bool, result: Floats
) -> None:
    """The patch of row `i` is `height` runs of values, `line` apart, from `starts[i]`."""
    run, columns = (panels.shape[1] - 1) // height, result.shape[1]
    for number in range(len(panels)):
        panel = panels[number]
        for row in range(0, len(starts), _TILE_ROWS):
            s0, s1, s2 = starts[row], starts[row + 1], starts[row + 2]
            s3, s4, s5 = starts[row + 3], starts[row + 4], starts[row + 5]
            a0 = a1 = a2 = a3 = a4 = a5 = load(panel, 0)
            b0 = b1 = b2 = b3 = b4 = b5 = load(panel, LANES)
            place = 0
            for tap in range(height):
                for k in range(tap * line, tap * line + run):
                    place += _TILE_COLUMNS
                    a, b = load(panel, place), load(panel, place + LANES)
                    x, y = broadcast(values, s0 + k), broadcast(values, s1 + k)
                    a0, b0, a1, b1 = a0 + a * x, b0 + b * x, a1 + a * y, b1 + b * y
                    x, y = broadcast(values, s2 + k), broadcast(values, s3 + k)
                    a2, b2, a3, b3 = a2 + a * x, b2 + b * x, a3 + a * y, b3 + b * y
                    x, y = broadcast(values, s4 + k), broadcast(values, s5 + k)
                    a4, b4, a5, b5 = a4 + a * x, b4 + b * x, a5 + a * y, b5 + b * y
            place = row * columns + number * _TILE_COLUMNS
            for a, b in ((a0, b0), (a1, b1), (a2, b2), (a3, b3), (a4, b4), (a5, b5)):
                store(result, place, rectified(a) if relu else a)
                store(result, place + LANES, rectified(b) if relu else b)
                place += columns
