"""A second witness for a clip too short to have many peaks: the way its cepstra flicker from frame to frame.

Two strikes of one drum share their strongest peaks, but only the same recorded sound shares the flicker. It shows only
when frames line up to a millisecond or two, so the clip is analysed at several phases of the frame.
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

_PHASES = 8
_PHASE_SECONDS = HOP_SECONDS / _PHASES
_REACH = 14  # phases either way: a cut moves the peaks beside it by up to 35 ms
_NEAR_LAGS, _FAR_LAGS = range(_PHASES, 3 * _PHASES), range(3 * _PHASES, 6 * _PHASES)
QUIET = 1e-4  # of the loudest frame's power
# Chance is granted the clip's own flicker as its error, but no more than this, which a like sound can reach.
_MOST_FLICKER, _ROUNDING = 0.16, 0.01
# A smooth sound hardly flickers, but no other sound follows its course that closely: it is granted a longer step.
_MOST_SMOOTH = 0.05
_FREEDOM = 10  # of the 12 coefficients, because frames overlap
_WORST_FRAME = -4.0  # coding spoils some frames
_WORST_RATIO = math.exp(2 * _WORST_FRAME / _FREEDOM)
_EDGE_FRAMES = 3  # the cut and an encoder's padding spoil the first, so they cannot count against
_FIRST_COLUMN, _LOW, _STEP = PLACES["mfcc"].start, COLUMNS["mfcc"].low, COLUMNS["mfcc"].step


def phased_cepstra(block: Block) -> Floats:
    """A row for each 2.5 ms: the MFCC, then the squared error that chance is granted (0 for a quiet frame)."""
    shifted = [replace(block, samples=np.roll(block.samples, -phase * HOP // _PHASES)) for phase in range(_PHASES)]
    spectra = np.stack([one.emphasised for one in shifted], axis=1).reshape(len(block) * _PHASES, -1)
    cepstra, power = mfcc(spectra), spectra.sum(axis=1)
    granted = np.maximum(
        _flicker(cepstra, _NEAR_LAGS), min(float(np.median(_flicker(cepstra, _FAR_LAGS))), _MOST_SMOOTH)
    )
    granted = np.clip(granted, _ROUNDING, _MOST_FLICKER) * (power > QUIET * power.max())
    return np.column_stack([cepstra, granted])[: block.sound_samples * _PHASES // HOP - _PHASES // 2]


def _flicker(cepstra: Floats, lags: range) -> Floats:
    """How badly the clip foretells itself at the best of these lags. For a buzz or a beat, that is its period."""
    padded = np.pad(cepstra, ((lags.stop, lags.stop), (0, 0)), "reflect")

    def change(lag: int) -> Floats:
        step = padded[lags.stop + lag :][: len(cepstra)] - cepstra
        return np.asarray(np.einsum("ij,ij->i", step, step) / COEFFICIENTS)

    best = min(lags, key=lambda lag: float(change(lag).sum()))
    return (np.minimum(change(best), change(-best)) / 2).astype(np.float32)


def compare_frames(cepstra: Floats, frames: Table, slots: Integers, offsets: Array) -> tuple[Array, Array]:
    """Near each offset into a recording, the one at which the clip's frames agree best, and the evidence there."""
    shifts, evidence = np.rint(offsets / _PHASE_SECONDS).astype(np.int64), np.zeros(len(slots))
    bounds = np.column_stack([frames.offsets[slots], frames.offsets[slots + 1]])
    _compare(cepstra, read_only(frames.rows), bounds, shifts, evidence)
    return shifts * _PHASE_SECONDS, evidence


@kernel
def _compare(cepstra: Floats, rows: Array, bounds: Integers, shifts: Integers, evidence: Array) -> None:
    for number in range(len(shifts)):
        for shift in range(shifts[number] - _REACH, shifts[number] + _REACH + 1):
            total, heard = 0.0, 0
            for frame in range(-(-shift // _PHASES) if shift > 0 else 0, bounds[number, 1] - bounds[number, 0]):
                phase = frame * _PHASES - shift
                if phase >= len(cepstra) or total < 2.5 * _WORST_FRAME:
                    break
                clip, stored, error = cepstra[phase], rows[bounds[number, 0] + frame], np.float32(0)
                if clip[COEFFICIENTS] > 0:
                    for i in range(COEFFICIENTS):
                        error += (np.float32(_LOW) + np.float32(_STEP) * stored[_FIRST_COLUMN + i] - clip[i]) ** 2
                    ratio = clip[COEFFICIENTS] / (error / COEFFICIENTS + _ROUNDING)
                    gain = _FREEDOM / 2 * math.log(ratio) if ratio > _WORST_RATIO else _WORST_FRAME
                    total, heard = total + (gain if gain > 0 or heard >= _EDGE_FRAMES else 0), heard + 1
            if total > evidence[number]:
                evidence[number], shifts[number] = total, shift
