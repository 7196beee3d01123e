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
_WORST_RATIO = math.exp(2 * _WORST_FRAME / _DEGREES_OF_FREEDOM)
_HOPELESS = 2.5 * _WORST_FRAME  # a shift is abandoned at this total. Nearly all are wrong, and stop after a few frames.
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
    _compare(cepstra, read_only(frames.rows), bounds, shifts, evidence)
    return shifts * _PHASE_SECONDS, evidence


@kernel
def _compare(cepstra: Floats, rows: Array, bounds: Integers, shifts: Integers, evidence: Array) -> None:
    """Move each shift, in phases, to the best one within reach. Its evidence stays 0 if none has more."""
    for number in range(len(shifts)):
        for shift in range(shifts[number] - _REACH, shifts[number] + _REACH + 1):
            total, compared = 0.0, 0
            for frame in range(-(-shift // _PHASES) if shift > 0 else 0, bounds[number, 1] - bounds[number, 0]):
                phase = frame * _PHASES - shift
                if phase >= len(cepstra) or total < _HOPELESS:
                    break
                clip, stored, error = cepstra[phase], rows[bounds[number, 0] + frame], np.float32(0)
                if clip[COEFFICIENTS] > 0:
                    for i in range(COEFFICIENTS):
                        error += (np.float32(_LOW) + np.float32(_STEP) * stored[_FIRST_COLUMN + i] - clip[i]) ** 2
                    ratio = clip[COEFFICIENTS] / (error / COEFFICIENTS + _ROUNDING)
                    gain = _DEGREES_OF_FREEDOM / 2 * math.log(ratio) if ratio > _WORST_RATIO else _WORST_FRAME
                    total, compared = total + (gain if gain > 0 or compared >= _EDGE_FRAMES else 0), compared + 1
            if total > evidence[number]:
                evidence[number], shifts[number] = total, shift
