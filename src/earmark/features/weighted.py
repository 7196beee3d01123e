"""Weighted MFCC (Kumar, Suguna and Elfreda): mel bands count for more where line spectral frequencies crowd."""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.audio import RATE
from earmark.compiled import kernel
from earmark.features.banks import cosines, floored, mel_edges, triangles
from earmark.features.blocks import HERTZ

BANDS = 26
COEFFICIENTS = 13
FLOOR_DB = 40  # of magnitude, so 80 dB of power

_EDGES = mel_edges(BANDS, 0, RATE / 2)
BAND_CENTRES = _EDGES[1:-1].astype(np.float32)
MEL_BANK = triangles(_EDGES, HERTZ)
_COSINES = cosines(BANDS, COEFFICIENTS) / np.float32(np.sqrt(2 * BANDS))  # formula 8 divides plain cosines by BANDS


def band_energies(emphasised: Floats) -> Floats:
    """The magnitude spectrum through the mel bank, from pre-emphasised power spectra: (frames, 26)."""
    return floored(np.sqrt(emphasised) @ MEL_BANK, FLOOR_DB)


def band_weights(line_frequencies: Floats, band_centres: Array = BAND_CENTRES) -> Floats:
    """Formulas 6 and 7: the inverse harmonic mean of the gaps around each line, interpolated to the band centres.

    Frequencies are in hertz and ascending. Each row of the result sums to 1: (frames, bands).
    """
    closeness = 1 / np.maximum(np.diff(line_frequencies, axis=1), np.float32(1e-3))
    crowding = np.zeros(line_frequencies.shape, np.float32)
    crowding[:, :-1] = closeness
    crowding[:, 1:] += closeness
    weights = np.empty((len(crowding), len(band_centres)), np.float32)
    _interpolate(np.asarray(band_centres, np.float32), np.asarray(line_frequencies, np.float32), crowding, weights)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def band_cepstrum(bands: Floats) -> Floats:
    """Formula 8. Of weighted band energies it is WMFCC, and of plain ones the MFCC to compare with: (frames, 13)."""
    return np.asarray(np.log(bands) @ _COSINES, np.float32)


def wmfcc(emphasised: Floats, line_frequencies: Floats) -> Floats:
    """Weighted mel cepstral coefficients 1 to 13, from pre-emphasised power spectra and their LSP: (frames, 13)."""
    return band_cepstrum(band_energies(emphasised) * band_weights(line_frequencies))


@kernel
def _interpolate(wanted: Floats, places: Floats, values: Floats, result: Floats) -> None:
    """`numpy.interp` for each row."""
    for row in range(len(result)):
        x, y, right = places[row], values[row], 1
        for i in range(len(wanted)):
            while right < len(x) - 1 and x[right] < wanted[i]:
                right += 1
            share = (wanted[i] - x[right - 1]) / (x[right] - x[right - 1] + 1e-9)
            share = 0.0 if share < 0 else 1.0 if share > 1 else share
            result[row, i] = y[right - 1] + share * (y[right] - y[right - 1])
