"""What each of two aligned recordings holds that the other lacks.

What the model of `transfer` leaves unexplained is either coding error, whose size is estimated from the pair itself, or
sound that only one of them has. So the closer two versions are, the fainter the added voice that
tells them apart. Where the levels show little difference, the `null_test` looks for a part that is fainter still.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.arrays import Flags, Floats
from earmark.copies.duplicates.alignment import Alignment, moving_sum
from earmark.copies.duplicates.null_test import null_test
from earmark.copies.duplicates.spectra import BAND_EDGES_HERTZ, CELL_EDGES_HERTZ, Spectra
from earmark.copies.duplicates.transfer import NOISE_MARGIN, AlignedPair, at_rows, fit, power, prediction_errors
from earmark.features.blocks import HOP_SECONDS

LEAST_CELLS = 3
"""By which one spectrum must reach further: about 1 kHz of treble. Resamplers and encoders differ by less."""

_FITTED_FRAMES, _BLOCK_FRAMES = 4000, 15_000  # the model is fitted to so many frames, and applied to so many at a time
# A band's tolerance in dB is a base and a multiple of its smaller tail. Coding errs both ways, added sound only one.
_TOLERANCE_DB, _TAIL, _TAILS = 0.3, 0.02, 2.8
_STRETCH_FRAMES, _HARD_STRETCHES = 100, 0.9  # tails are measured over 2 s, and this quantile of them counts
_MOST_TOLERANCE_DB, _MOST_COARSE_TOLERANCE_DB = 3.5, 6.0  # what coding does at 128 kbit/s, and at 24
# Frames differ where the dB beyond the tolerances, summed over the bands and over about a syllable, reach this. It
# grows with the square of the mean tolerance, because coarse coding has long tails. The limits are empirical.
_SYLLABLE_FRAMES, _LEAST_EXCESS_DB, _EXCESS_PER_SQUARE = 9, 3.0, 11.0
# A keener test only withholds the advice to delete: half the tolerance, over a word, in the bands of speech. Its
# excess is counted in tolerances.
_SPEECH_HERTZ, _WORD_FRAMES, _FAINT_EXCESS = (150.0, 4000.0), 15, 12.0
_PLAIN_FRAMES = 50  # two versions whose levels differ in so many frames need no null test
_AUDIBLE_DB = 6.0  # summed over the bands, above silence and noise
_DROPOUT_DB = 25.0  # under the other version, which must itself be no further under its surroundings
_DIP_DB = 2.0  # the least that such a dropout takes from the window around it
_FADED_DB = 12.0  # beyond a compressor's range
_BLUR_FRAMES = 7  # a cut spreads over the windows that hold it
_SPLICE_FRAMES = 15  # the peaks place a splice to within 0.15 s
_WIDER_DB, _LEAST_WIDTH_DB, _WIDTH_FRAMES = 6.0, -35.0, 25  # less is what joint-stereo coding does to a half second
_CUT_OFF_DB = 12.0  # a cell this far under the other version's is lacking. An equaliser seldom does as much.
_QUIET, _STEADY_DB = 0.2, 4.0  # a cell holds hiss if its mean is no further over this quantile of its band
_HOLE_DB, _HOLES_ABOVE_HERTZ = 6.0, 2000.0  # an encoder that is short of bits drops whole bands of the treble
_COARSER_WEIGHT = 0.5  # lower down it drops less, and that counts half


@dataclass(frozen=True)
class Surplus:
    """What one recording of a pair has, and the other has not."""

    absent_seconds: float
    """Of sound that lies beyond the other's ends or cuts."""
    dropout_seconds: float
    """Of sound where the other has dropped out or been faded."""
    added_db: float
    """How much louder its bands are where the two differ, summed over those frames."""
    faint_seconds: float
    """Of sound that the null test suggests is its own."""
    added_seconds: float
    """The part of that which is beyond doubt."""
    stereo_seconds: float
    spectrum_cells: int
    """Cells of the long-term spectrum that the other lacks."""
    steady_cells: int
    """Further such cells above the other's cut-off, which hold steady sound: its own, or added hiss."""
    other_reaches_hertz: float
    """Where the other's treble ends, if it lacks some."""
    noise_db: float
    """Steady noise, relative to the signal. Minus infinity if there is none."""
    clipped_share: float
    """Of its own frames, whether or not they are clipped in the other."""
    has_finer_detail: bool
    """Whether it has sound that was put down to the other's coarser coding."""
    holes: float
    """The share of the treble's bands and frames that the other has dropped."""


@dataclass(frozen=True)
class Differences:
    """Of a recording with a reference."""

    alignment: Alignment
    differing: Flags
    """The recording's frames in which both have sound, and not the same."""
    shared: Flags
    """Those that lie in the reference and do not differ."""
    audible: Flags
    is_doubtful: bool
    """Whether one of the two may have a faint part of its own, which is too near the coding error to be sure of."""
    own: Surplus
    reference: Surplus


class _Beyond(NamedTuple):
    """What one long-term spectrum has beyond another. The first three are as in `Surplus`."""

    cells: int
    steady_cells: int
    reach_hertz: float
    hiss: float
    """The power of steady sound under the other's cut-off."""


def compare(
    sound: Spectra, reference: Spectra, alignment: Alignment, coarser: int | None = None, bit_rate: float = np.inf
) -> Differences:
    """Both must have been measured in the same way, with the same partials in the same bands.

    `coarser` is 0 or 1 if the recording or the reference is known to be coded with far fewer bits than the other.
    `bit_rate` is the lower of the two, if either is lossy.
    """
    pair, places = AlignedPair(sound, reference, alignment.places), alignment.places
    count, inside = len(places), (places > -0.5) & (places < len(reference.levels) - 0.5)
    sample = np.flatnonzero(alignment.matched)
    sample = sample[:: len(sample) // _FITTED_FRAMES + 1]
    levels = pair.levels(sample)
    model = fit(pair, levels)
    errors, gains = prediction_errors(pair, sample, model)
    most_db = _MOST_TOLERANCE_DB if coarser is None else _MOST_COARSE_TOLERANCE_DB
    tolerances = _tolerances(errors, gains).clip(0, most_db)
    faded_db = _FADED_DB + 3 * np.median(np.abs(gains))
    centres = BAND_EDGES_HERTZ[1 : pair.bands + 1]
    is_treble = centres > _HOLES_ABOVE_HERTZ
    holes = errors[:, model.common & is_treble]
    beyond = _spectrum_beyond(sound, reference, model.gain_db), _spectrum_beyond(reference, sound, -model.gain_db)
    if abs(wider := beyond[0].cells - beyond[1].cells) >= LEAST_CELLS and coarser is None:
        coarser = int(wider > 0)
    # What a coarser version lacks is mostly its encoder's doing, and is no sign of another part.
    weights = np.ones((2, pair.bands), np.float32)
    if coarser is not None:
        weights[1 - coarser] = np.where(is_treble, 0, _COARSER_WEIGHT)

    is_speech = (centres > _SPEECH_HERTZ[0]) & (centres < _SPEECH_HERTZ[1])
    excess, excused, faint, louder, gains = np.zeros((5, count), np.float32)
    for first in range(0, count, _BLOCK_FRAMES):
        frames = np.arange(first, min(first + _BLOCK_FRAMES, count))
        errors, gains[frames] = prediction_errors(pair, frames, model)
        over, under = np.maximum(errors - tolerances, 0), np.maximum(-errors - tolerances, 0)
        excess[frames] = over @ weights[0] + under @ weights[1]
        excused[frames] = over @ (1 - weights[0]) + under @ (1 - weights[1])
        faint[frames] = np.maximum(errors - tolerances / 2, 0) @ (is_speech / tolerances)
        louder[frames] = errors[:, model.common].mean(axis=1) + gains[frames]

    audible = _audible(sound, model.noise[0], count)
    theirs = _audible(reference, model.noise[1] / power(model.filter_db), len(reference.levels))
    rows = np.rint(places).astype(np.int64).clip(0, len(theirs) - 1)
    heard = np.stack([audible, theirs[rows]])
    troughs = np.stack([at_rows(sound.troughs, np.arange(count)), at_rows(reference.troughs, rows) + model.gain_db])
    troughs = np.maximum(troughs, 10 * np.log10(model.noise.sum() + model.floors.sum()))  # noise fills real pauses
    splices = _near(np.abs(np.diff(places, prepend=places[0] - 1) - 1) > 1, _SPLICE_FRAMES)
    ends = _near(np.diff(inside, prepend=False) | np.diff(inside, append=False), _BLUR_FRAMES)
    judged = inside & ~splices & ~ends

    tolerance = float(tolerances[model.common].mean())
    limit = _LEAST_EXCESS_DB + _EXCESS_PER_SQUARE * tolerance * (tolerance + 1)
    dropped = [
        judged & heard[side] & (sign * gains > _DIP_DB) & _is_dropout(troughs[1 - side], troughs[side])
        for side, sign in enumerate((1, -1))
    ]
    if coarser is not None:  # its ringing fills the other's brief pauses
        dropped[coarser] &= _near(moving_sum(dropped[coarser], 3) == 3, 3)
    intact = judged & ~_near(dropped[0] | dropped[1], _BLUR_FRAMES)
    excess *= intact
    is_doubtful = bool(moving_sum(faint * intact, _WORD_FRAMES).max() > _FAINT_EXCESS)
    differing = (moving_sum(excess, _SYLLABLE_FRAMES) > limit) & (excess > 0)
    differing |= judged & ~alignment.matched & heard.all(axis=0)
    for side, sign in enumerate((1, -1)):
        faded = judged & heard[side] & (sign * gains > faded_db) & ~_near(differing, _SYLLABLE_FRAMES)
        dropped[side] |= faded & (moving_sum(faded, _SYLLABLE_FRAMES) == _SYLLABLE_FRAMES)

    is_plain = np.count_nonzero(differing) > _PLAIN_FRAMES
    noisier = int(model.noise[1].sum() > model.noise[0].sum()) if model.noise.any() else coarser or 0
    residue = null_test(
        sound.waveform, reference.waveform, alignment, intact & (not is_plain), bit_rate=bit_rate, noisier=noisier
    )
    differing |= residue.is_sure
    is_doubtful |= bool(residue.is_doubtful.any())

    covered = np.zeros(len(theirs), bool)
    covered[rows[inside]] = True
    absent = [audible & ~inside, theirs & ~_near(covered, 3)]  # a faster copy skips a frame now and then
    widths = np.stack([at_rows(sound.widths, np.arange(count)), at_rows(reference.widths, rows)])
    surplus = []
    for side, sign in enumerate((1, -1)):
        wider = judged & heard[side] & (widths[side] > np.maximum(widths[1 - side] + _WIDER_DB, _LEAST_WIDTH_DB))
        cells, steady_cells, reach, hiss = beyond[side]
        noise = model.noise[side].sum() + hiss * power(side * model.gain_db)
        noise_db = float(10 * np.log10(noise / power(levels[0]).sum(axis=1).mean())) if noise else -np.inf
        surplus.append(
            Surplus(
                absent_seconds=_seconds(absent[side]),
                dropout_seconds=_seconds(dropped[side]),
                added_db=float(np.maximum(sign * louder[differing], 0).sum()),
                faint_seconds=_seconds(residue.side == sign),
                added_seconds=_seconds(residue.is_sure & (residue.side == sign)),
                stereo_seconds=_seconds(moving_sum(wider, _WIDTH_FRAMES) > 0.75 * _WIDTH_FRAMES),
                spectrum_cells=cells,
                steady_cells=steady_cells,
                other_reaches_hertz=reach,
                noise_db=noise_db,
                clipped_share=(sound, reference)[side].clipped_share,
                has_finer_detail=coarser == 1 - side
                and bool((moving_sum(excused * judged, _SYLLABLE_FRAMES) > limit).any()),
                holes=float(np.mean(sign * holes > _HOLE_DB)) if holes.size else 0.0,
            )
        )
    return Differences(alignment, differing, inside & ~differing, audible, is_doubtful, *surplus)


def _tolerances(errors: Floats, gains: Floats) -> Floats:
    """The error that coding explains in each band, in dB."""
    count = max(len(errors) // _STRETCH_FRAMES, 1)
    # A loud added part is partly taken for gain, and then errs both ways. Without the gains it does not.
    both = np.stack([errors, errors + gains[:, None]])[:, : len(errors) // count * count]
    low, high = np.quantile(both.reshape(2, count, -1, errors.shape[1]), [_TAIL, 1 - _TAIL], axis=2)
    tails = np.quantile(np.minimum(-low, high).min(axis=0), _HARD_STRETCHES, axis=0)
    return np.asarray(_TOLERANCE_DB + _TAILS * np.maximum(tails, 0), np.float32)


def _audible(spectra: Spectra, noise: Floats, count: int) -> Flags:
    """The frames that hold more than silence, or than the steady noise that the other version lacks."""
    noise, audible = np.pad(noise, (0, len(spectra.floors) - len(noise))), np.zeros(count, bool)
    ceiling = 10 * np.log10(power(spectra.floors) + NOISE_MARGIN * noise)
    for first in range(0, min(count, len(spectra.levels)), _BLOCK_FRAMES):
        levels = spectra.levels[first : min(first + _BLOCK_FRAMES, count)].astype(np.float32)
        has_noise = power(levels) @ (noise > 0) >= noise.sum() / 2  # where the noise stops, it hides nothing
        above = levels - np.where(has_noise[:, None], ceiling, spectra.floors)
        audible[first : first + len(levels)] = np.maximum(above, 0).sum(axis=1) > _AUDIBLE_DB
    return audible


def _is_dropout(troughs: Floats, others: Floats) -> Flags:
    around = np.lib.stride_tricks.sliding_window_view(np.pad(others, 5, "edge"), 11)
    least = around[:, 4:7].min(axis=1)
    return np.asarray((troughs < least - _DROPOUT_DB) & (least > around.max(axis=1) - _DROPOUT_DB))


def _spectrum_beyond(spectra: Spectra, other: Spectra, gain_db: float) -> _Beyond:
    theirs = np.full(len(spectra.cells), other.floor)
    theirs[: len(other.cells)] = other.cells[: len(theirs)]
    lacking = np.flatnonzero(spectra.unclipped_cells > np.maximum(theirs + gain_db, spectra.floor) + _CUT_OFF_DB)
    if not len(lacking):
        return _Beyond(0, 0, 0.0, 0.0)
    bands = (np.searchsorted(BAND_EDGES_HERTZ, CELL_EDGES_HERTZ[lacking]) - 1).clip(0, len(spectra.floors) - 1)
    levels = spectra.levels[:: len(spectra.levels) // _FITTED_FRAMES + 1].astype(np.float32)
    quiet = np.quantile(levels, _QUIET, axis=0)
    is_steady = spectra.cells[lacking] < (quiet - spectra.floors + spectra.floor)[bands] + _STEADY_DB
    is_hiss = is_steady & (CELL_EDGES_HERTZ[lacking] < other.cutoff_hertz)
    hiss = float(power(spectra.cells[lacking]) * is_hiss @ np.diff(CELL_EDGES_HERTZ)[lacking])
    treble = CELL_EDGES_HERTZ[lacking[CELL_EDGES_HERTZ[lacking] > _HOLES_ABOVE_HERTZ]]
    cells, steady = int(np.count_nonzero(~is_steady)), int(np.count_nonzero(is_steady & ~is_hiss))
    return _Beyond(cells, steady, float(treble[0]) if len(treble) else 0.0, hiss)


def _near(frames: Flags, width: int) -> Flags:
    return moving_sum(frames, width) > 0.5


def _seconds(frames: Flags) -> float:
    return int(np.count_nonzero(frames)) * HOP_SECONDS
