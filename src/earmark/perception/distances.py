"""The distances that a model weighs: from one clip to many stretches at once, by name."""

from collections.abc import Sequence

import numpy as np

from earmark.arrays import Floats
from earmark.features.blocks import STEP_FRAMES
from earmark.features.stretches import Stretches
from earmark.perception import dtw


def measure(clip: Stretches, others: Stretches, names: Sequence[str]) -> Floats:
    """The named distances from `clip` to each of `others`: (others, names)."""
    offsets = others.offsets // STEP_FRAMES
    rows = [(clip[name][::STEP_FRAMES], others[name][::STEP_FRAMES]) for name in names]
    return np.column_stack([dtw.distances(*pair, offsets, radius=6, weights=(1.3, 2, 1.3)) for pair in rows])
