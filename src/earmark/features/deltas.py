"""Time derivatives of features."""

import numpy as np

from earmark.arrays import Floats, Integers
from earmark.compiled import kernel


def delta(values: Floats, offsets: Integers | None = None) -> Floats:
    """The slope, per frame, of the line fitted to five frames. Beyond its ends a stretch keeps its last value.

    `values` is (frames,) or (frames, dimensions). `offsets` bound the stretches when it holds several, end to end.
    """
    rows = np.ascontiguousarray(values[:, None] if values.ndim == 1 else values, np.float32)
    slopes = np.empty_like(rows)
    _fit_slopes(rows, np.array([0, len(rows)]) if offsets is None else offsets, slopes)
    return slopes.reshape(values.shape)


def pitch_delta(pitch: Floats, offsets: Integers | None = None) -> Floats:
    """`delta` for a pitch that is 0 where there is none. Within two frames of such a gap, the slope is 0."""
    unvoiced = np.where(pitch > 0, pitch, np.float32(np.nan))
    return np.nan_to_num(delta(unvoiced, offsets))


@kernel
def _fit_slopes(rows: Floats, offsets: Integers, slopes: Floats) -> None:
    for stretch in range(len(offsets) - 1):
        first, last = offsets[stretch], offsets[stretch + 1] - 1
        for i in range(first, last + 1):
            before, after = rows[i - 1 if i > first else first], rows[i + 1 if i < last else last]
            early, late = rows[i - 2 if i > first + 1 else first], rows[i + 2 if i < last - 1 else last]
            slope = slopes[i]
            for k in range(len(slope)):
                slope[k] = np.float32(0.1) * (after[k] - before[k]) + np.float32(0.2) * (late[k] - early[k])
