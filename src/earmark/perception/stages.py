"""The distances of the cascade's cheap stages. A model holds a threshold for each, and `passages` applies them."""

from typing import Literal

import numpy as np

from earmark.arrays import Array, Arrays, Floats
from earmark.features.blocks import STEP_FRAMES
from earmark.features.stored import decoded
from earmark.features.stretches import Stretches
from earmark.features.voice import voice_vectors
from earmark.perception import dtw

Rough = Literal["mfcc", "voice"]

ROUGH_WEIGHTS: dtw.Weights = (1.5, 1.0, 0.5)  # a step off the diagonal, either way, costs half a distance more
_LIFTER = np.sqrt(np.arange(1, 13, dtype=np.float32)) / 16  # evens out the coefficients, near to a length of 1
_LSP_HERTZ = 2000  # as large a difference between LSP means as 1 is between MFCC means


def rough_rows(tables: Arrays, steps: Array, rough: Rough) -> Floats:
    """What stages 0 and 2 compare, for these steps of `tables`: (steps, dimensions)."""
    if rough == "voice":
        return voice_vectors(tables["voice"].take(steps, axis=0))
    return decoded(tables["frames"].take(steps * STEP_FRAMES, axis=0), "mfcc") * _LIFTER


def mean_distances(clip: Stretches, others: Stretches) -> Floats:
    """Stage 1: the distance between the means of MFCC and LSP."""

    def means(stretches: Stretches) -> Array:
        rows = np.hstack([stretches["mfcc"] * _LIFTER, stretches["lsp"] / _LSP_HERTZ])
        return np.add.reduceat(rows, stretches.offsets[:-1]) / stretches.lengths[:, None]

    return np.asarray(np.linalg.norm(means(others) - means(clip), axis=1), np.float32)


def rough_distances(clip: Stretches, others: Stretches, rough: Rough) -> Floats:
    """Stage 2: DTW on one feature, with free ends in the other stretch."""
    rows = [rough_rows(side.tables, np.arange(side.offsets[-1] // STEP_FRAMES), rough) for side in (clip, others)]
    return dtw.locate(*rows, others.offsets // STEP_FRAMES, slack=12, weights=ROUGH_WEIGHTS).distances
