"""Features as a library holds them, one byte a value. A change here needs a new revision in `analysis.py`.

Two tables: `frames` has a row for each frame, and `chroma` one for each step of two frames.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Floats
from earmark.features.blocks import STEP_FRAMES
from earmark.features.measured import PAPER_FEATURES, SILENCE_DB, Measured, decibels


@dataclass(frozen=True)
class Column:
    """A byte `code` stands for `low + code * step`, on the scale that `scale` puts the measured feature on."""

    low: float
    step: float
    width: int = 1
    scale: Callable[[Floats], Floats] = np.asarray


def _semitones(hertz: Floats) -> Floats:
    """Above 48 Hz, so that 0 is left for no pitch."""
    return 12 * np.log2(np.maximum(hertz, 48) / np.float32(48))


def _octaves(hertz: Floats) -> Floats:
    """Above 50 Hz; nearly linear below that."""
    return np.log2(1 + hertz / np.float32(50))


_LEVEL_STEP_DB = 0.625
COLUMNS = {
    "mfcc": Column(-32, 0.25, 12),
    "lsp": Column(0, 8000 / 255, 12),
    "plp": Column(-1.28, 0.01, 12),
    "energy": Column(SILENCE_DB, _LEVEL_STEP_DB),
    "intensity": Column(SILENCE_DB, _LEVEL_STEP_DB, scale=decibels),
    "loudness": Column(SILENCE_DB, _LEVEL_STEP_DB, scale=lambda loudness: decibels(loudness**3 / np.float32(1000))),
    "pitch": Column(0, 0.26, scale=_semitones),
    "periodicity": Column(0, 1 / 255),
    "zcr": Column(0, 1 / 255, scale=np.sqrt),
    "centroid": Column(0, 0.029, scale=_octaves),
    "entropy": Column(0, 8.1 / 255),
    "flux": Column(0, 1.42 / 255),
    **{name: Column(0, 0.029, scale=_octaves) for name in PAPER_FEATURES[-4:]},
}
_ENDS = np.cumsum([column.width for column in COLUMNS.values()]).tolist()
PLACES = {name: slice(end - column.width, end) for (name, column), end in zip(COLUMNS.items(), _ENDS, strict=True)}
_LOWS = np.array([column.low for column in COLUMNS.values() for _ in range(column.width)], np.float32)
_STEPS = np.array([column.step for column in COLUMNS.values() for _ in range(column.width)], np.float32)
CHROMA_STEP = 1 / 255
LAYOUT = {"frames": (np.uint8, (len(_LOWS),)), "chroma": (np.uint8, (12,))}


def rows(measured: Measured) -> dict[str, Array]:
    """The rows that a block's core adds to the two tables."""
    block = measured.block
    values = np.column_stack([column.scale(measured[name][block.core]) for name, column in COLUMNS.items()])
    return {
        "frames": _bytes((values - _LOWS) / _STEPS),
        "chroma": _bytes(measured["chroma"][block.core][::STEP_FRAMES] / np.float32(CHROMA_STEP)),
    }


def decoded(frames: Array, name: str) -> Floats:
    """One feature from rows of the `frames` table, on its column's scale: (frames, width)."""
    values = frames[:, PLACES[name]].astype(np.float32)
    values *= COLUMNS[name].step
    values += COLUMNS[name].low
    return values


def _bytes(codes: Floats) -> Array:
    return np.rint(codes).clip(0, 255).astype(np.uint8)
