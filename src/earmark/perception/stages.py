"""The distances of the cascade's cheap stages. A model holds a threshold for each, and `passages` applies them.

Stretches are given as steps of stored tables, so that only the columns that a stage needs are read.
"""

from typing import Literal

import numpy as np

from earmark.arrays import Array, Arrays, Floats, Integers, ranges, read_only
from earmark.compiled import kernel
from earmark.features.blocks import STEP_FRAMES
from earmark.features.cepstra import LIFTER
from earmark.features.stored import PLACES, decoded
from earmark.features.stretches import Stretches
from earmark.features.voice import voice_vectors
from earmark.perception import dtw

Rough = Literal["mfcc", "voice"]

ROUGH_WEIGHTS: dtw.Weights = (1.5, 1.0, 0.5)  # a step off the diagonal, either way, costs half a distance more
_LIFTER = LIFTER / 16  # brings a row near to a length of 1
_LSP_HERTZ = 2000  # as large a difference between LSP means as 1 is between MFCC means


def rough_rows(tables: Arrays, steps: Array, rough: Rough) -> Floats:
    """What stages 0 and 2 compare, for these steps of `tables`: (steps, dimensions)."""
    if rough == "voice":
        return voice_vectors(tables["voice"].take(steps, axis=0))
    return np.asarray(decoded(tables["frames"].take(steps * STEP_FRAMES, axis=0), "mfcc") * _LIFTER, np.float32)


def slack_steps(steps: int) -> int:
    """How far each end of a passage may lie from where an even pace would put it: a third of a word, 2 s at most."""
    return min(3 + steps // 4, 9 + steps // 16, 50)


def means(tables: Arrays, starts: Integers, stops: Integers) -> Floats:
    """Stage 1 compares these: the means of MFCC and LSP over each stretch."""
    sums = np.zeros((len(starts), max(PLACES["mfcc"].stop, PLACES["lsp"].stop)), np.int32)
    _add_rows(read_only(tables["frames"]), starts * STEP_FRAMES, stops * STEP_FRAMES, sums)
    codes = sums / ((stops - starts) * STEP_FRAMES)[:, None]
    return np.hstack([decoded(codes, "mfcc") * _LIFTER, decoded(codes, "lsp") / _LSP_HERTZ])


def locate(clip_rows: Floats, tables: Arrays, starts: Integers, stops: Integers, rough: Rough) -> dtw.Located:
    """Stage 2: DTW on one feature, with free ends inside each window. The places are steps of `tables`."""
    steps, offsets = ranges(starts, stops)
    slack = max(slack_steps(len(clip_rows)), -(-(int((stops - starts).max(initial=0)) - len(clip_rows)) // 2))
    found = dtw.locate(clip_rows, rough_rows(tables, steps, rough), offsets, slack=slack, weights=ROUGH_WEIGHTS)
    return dtw.Located(found.distances, starts + found.starts, starts + found.stops)


def mean_distances(clip: Stretches, others: Stretches) -> Floats:
    """Stage 1's distance from the clip to each of the others."""
    own, theirs = (means(side.tables, *_steps(side)) for side in (clip, others))
    return np.asarray(np.linalg.norm(theirs - own, axis=1), np.float32)


def rough_distances(clip: Stretches, others: Stretches, rough: Rough) -> Floats:
    """Stage 2's distance from the clip to the best part of each of the others."""
    return locate(rough_rows(clip.tables, ranges(*_steps(clip))[0], rough), others.tables, *_steps(others), rough)[0]


def _steps(stretches: Stretches) -> tuple[Integers, Integers]:
    return stretches.offsets[:-1] // STEP_FRAMES, stretches.offsets[1:] // STEP_FRAMES


@kernel
def _add_rows(rows: Array, starts: Integers, stops: Integers, sums: Array) -> None:
    for stretch in range(len(sums)):
        total = sums[stretch]
        for i in range(starts[stretch], stops[stretch]):
            row = rows[i]
            for k in range(len(total)):
                total[k] += row[k]
