"""MFCC and PLP, and the loudness that comes from PLP's model of hearing. None but loudness depends on the gain."""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.features.banks import cosines, floored, mel_edges, triangles
from earmark.features.blocks import HERTZ
from earmark.features.prediction import lag_cosines, model_cepstrum, predictor

COEFFICIENTS = 12
MFCC_BANDS = 24
MFCC_FLOOR_DB = 35
LIFTER = np.sqrt(np.arange(1, COEFFICIENTS + 1, dtype=np.float32))  # evens out the MFCC, whose first ones are largest
BARK_BANDS = 21
PLP_FLOOR_DB = 50

# The bands stop short of 4 kHz, so that a recording made at 8 kHz has the same MFCC as its wide-band original.
_MEL = triangles(mel_edges(MFCC_BANDS, 60, 3800), HERTZ)
_COSINES = cosines(MFCC_BANDS, COEFFICIENTS)


def mfcc(emphasised: Floats) -> Floats:
    """Mel cepstral coefficients 1 to 12, over 60 to 3,800 Hz, from pre-emphasised power spectra: (frames, 12)."""
    return np.log(floored(emphasised @ _MEL, MFCC_FLOOR_DB)) @ _COSINES


def _critical_bands() -> Array:
    """Hermansky's masking curves, one Bark apart, each scaled by the ear's sensitivity at its centre."""
    barks = 6 * np.arcsinh(HERTZ / 600)
    centres = np.linspace(0, barks[-1], BARK_BANDS)
    above = barks[:, None] - centres
    masking = 10 ** np.minimum(0, np.minimum(above + 0.5, -2.5 * (above - 0.5))) * ((above > -2.5) & (above < 1.3))
    square = (2 * np.pi * 600 * np.sinh(centres / 6)) ** 2
    sensitivity = (square + 56.8e6) * square**2 / ((square + 6.3e6) ** 2 * (square + 0.38e9))
    bands = np.asarray(masking * sensitivity, np.float32)
    bands[:, [0, -1]] = bands[:, [1, -2]]  # half of each outer band lies outside the spectrum
    return bands


_BARK = _critical_bands()
_PLP_LAGS = lag_cosines(BARK_BANDS, COEFFICIENTS)


def auditory_spectrum(power: Floats) -> Floats:
    """The loudness in each critical band, from power spectra: Bark bands, equal loudness, cube root: (frames, 21)."""
    return np.cbrt(floored(power @ _BARK, PLP_FLOOR_DB))


def plp(auditory: Floats) -> Floats:
    """Cepstral coefficients 1 to 12 of the all-pole model of auditory spectra: (frames, 12)."""
    return model_cepstrum(predictor(auditory @ _PLP_LAGS))


def loudness(auditory: Floats) -> Floats:
    """The mean loudness of the critical bands. It doubles with every 9 dB: (frames,)."""
    return auditory @ np.full(BARK_BANDS, 1 / BARK_BANDS, np.float32)
