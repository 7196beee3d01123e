"""More evidence for a clip that is too short to have many peaks: a frame-by-frame comparison of MFCC.

Two strikes of one drum share their strongest peaks, but only the same recorded sound shares the random fluctuation of
its MFCC from frame to frame. That fluctuation matches only if the frames line up to a millisecond or two, so the clip
is analysed at several phases of the hop. Each frame adds a Gaussian log-likelihood ratio, from its squared error
against the squared error that the null model expects.
"""

import math
from dataclasses import replace

import numpy as np

from earmark.arrays import Array, Floats, Integers, read_only
from earmark.compiled import kernel
from earmark.features.blocks import HOP, HOP_SECONDS, Block
from earmark.features.cepstra import COEFFICIENTS, mfcc
from earmark.features.stored import COLUMNS, PLACES
from earmark.storage.parts import Table

_PHASES = 8  # 2.5 ms apart, so the nearest is within 1.25 ms of the recording's frames
_PHASE_SECONDS = HOP_SECONDS / _PHASES
_REACH = 14  # phases tried on each side of a candidate's offset, as a cut displaces the peaks beside it by up to 35 ms
_LANES = 32  # those phases are compared side by side, in whole vector registers
QUIET = 1e-4  # frames 40 dB under the loudest are mostly coding noise, and are ignored

# Null model: an unrelated sound differs from the clip by about the clip's own MFCC change over one to three frames.
_NEAR_LAGS = range(_PHASES, 3 * _PHASES)
_MOST_NULL_ERROR = 0.16  # an empirical cap on that mean squared error, since a similar sound can come this close
# A smooth sound barely changes over those lags, yet no other sound follows it that closely. So the null error is at
# least the median change over three to six frames, up to an empirical cap.
_FAR_LAGS, _MOST_FAR_ERROR = range(3 * _PHASES, 6 * _PHASES), 0.05
_ROUNDING = 0.01  # a floor under both errors, for the rounding of stored MFCC and the remaining misalignment
_DEGREES_OF_FREEDOM = 10  # fewer than the 12 coefficients, because overlapping frames are correlated
_WORST_FRAME = -4.0  # the least evidence of a frame, so that one that a codec has spoilt cannot veto a copy
_HOPELESS = 2.5 * _WORST_FRAME  # a shift is abandoned at this total. Nearly all are wrong, and stop after a few frames.
_WORST_RATIO, _HOPELESS_RATIO = (math.exp(2 * nats / _DEGREES_OF_FREEDOM) for nats in (_WORST_FRAME, _HOPELESS))
_LARGEST = 1e300  # keeps a product of ratios finite
_EDGE_FRAMES = 3  # the cut and an encoder's padding spoil the first frames, so these never count against a copy
_FIRST_COLUMN, _LOW, _STEP = PLACES["mfcc"].start, COLUMNS["mfcc"].low, COLUMNS["mfcc"].step


def phased_cepstra(block: Block) -> Floats:
    """A row for each 2.5 ms: the 12 MFCC, then the null model's mean squared error, or 0 for a quiet frame."""
    shifted = [replace(block, samples=np.roll(block.samples, -phase * HOP // _PHASES)) for phase in range(_PHASES)]
    spectra = np.stack([one.emphasised for one in shifted], axis=1).reshape(len(block) * _PHASES, -1)
    cepstra, power = mfcc(spectra), spectra.sum(axis=1)
    null_error = np.maximum(
        _prediction_error(cepstra, _NEAR_LAGS),
        min(float(np.median(_prediction_error(cepstra, _FAR_LAGS))), _MOST_FAR_ERROR),
    )
    null_error = np.clip(null_error, _ROUNDING, _MOST_NULL_ERROR) * (power > QUIET * power.max())
    return np.column_stack([cepstra, null_error])[: block.sound_samples * _PHASES // HOP - _PHASES // 2]


def _prediction_error(cepstra: Floats, lags: range) -> Floats:
    """Half the mean squared difference between each frame and the one a lag before or after it, whichever is closer.

    The lag is the one that predicts the whole clip best. For a periodic sound such as a buzz, that is its period.
    """
    padded = np.pad(cepstra, ((lags.stop, lags.stop), (0, 0)), "reflect")

    def change(lag: int) -> Floats:
        step = padded[lags.stop + lag :][: len(cepstra)] - cepstra
        return np.asarray(np.einsum("ij,ij->i", step, step) / COEFFICIENTS)

    best = min(lags, key=lambda lag: float(change(lag).sum()))
    return (np.minimum(change(best), change(-best)) / 2).astype(np.float32)


def compare_frames(cepstra: Floats, frames: Table, slots: Integers, offsets: Array) -> tuple[Array, Array]:
    """Refine each offset in seconds to where the clip's MFCC match best. Returns the offsets and their evidence."""
    shifts, evidence = np.rint(offsets / _PHASE_SECONDS).astype(np.int64), np.zeros(len(slots))
    bounds = np.column_stack([frames.offsets[slots], frames.offsets[slots + 1]])
    columns = np.zeros((COEFFICIENTS + 1, len(cepstra) + 2 * _LANES), np.float32)  # quiet frames on both sides
    columns[:, _LANES:-_LANES] = cepstra.T
    scratch = np.empty((2, _LANES), np.float32), np.empty(_LANES)
    _compare(columns, read_only(frames.rows), bounds, *scratch, shifts, evidence)
    return shifts * _PHASE_SECONDS, evidence


@kernel
def _compare(
    columns: Floats, rows: Array, bounds: Integers, scratch: Floats, products: Array, shifts: Integers, evidence: Array
) -> None:
    """Move each shift, in phases, to the best one within reach. Its evidence stays 0 if none has more.

    Lane 0 has the greatest shift. Each lane multiplies up its frames' ratios of errors, so one logarithm suffices.
    """
    errors, compared, lanes = scratch[0], scratch[1], np.uint64(len(products))
    one, worst = np.float32(1), np.float32(_WORST_RATIO)
    for number in range(len(shifts)):
        greatest = shifts[number] + _REACH
        for lane in range(lanes):
            products[lane], compared[lane] = lane <= 2 * _REACH, 0
        for frame in range(max(-((2 * _REACH - greatest) // _PHASES), 0), bounds[number, 1] - bounds[number, 0]):
            first, stored = np.uint64(frame * _PHASES - greatest + _LANES), rows[bounds[number, 0] + frame]
            if first + lanes >= columns.shape[1]:
                break
            for lane in range(lanes):
                errors[lane] = COEFFICIENTS * _ROUNDING
            for i in range(COEFFICIENTS):
                theirs, ours = np.float32(_LOW + _STEP * stored[_FIRST_COLUMN + i]), columns[i]
                for lane in range(lanes):
                    errors[lane] += (theirs - ours[first + lane]) * (theirs - ours[first + lane])
            null_errors, hopeful = columns[COEFFICIENTS], np.int32(0)
            for lane in range(lanes):
                null_error, least = null_errors[first + lane], one if compared[lane] < _EDGE_FRAMES else worst
                ratio = null_error * np.float32(COEFFICIENTS) / errors[lane]
                errors[lane] = (ratio if ratio > least else least) if null_error > 0 else one
                compared[lane] += one if null_error > 0 else np.float32(0)
            for lane in range(lanes):
                product = products[lane] * errors[lane]
                products[lane] = 0.0 if product < _HOPELESS_RATIO else product if product < _LARGEST else _LARGEST
                hopeful |= product >= _HOPELESS_RATIO
            if not hopeful:
                break
        best = 1.0
        for lane in range(2 * _REACH, -1, -1):
            if products[lane] > best:
                best, shifts[number] = products[lane], greatest - lane
        evidence[number] = _DEGREES_OF_FREEDOM / 2 * math.log(best)
