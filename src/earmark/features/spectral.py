"""The shape of a power spectrum in a few numbers, and its pitch classes. None depends on the gain."""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.compiled import kernel
from earmark.features.blocks import FINE_HERTZ, HERTZ

ROLL_OFFS = (0.25, 0.50, 0.75, 0.90)
_TINY = np.float32(1e-30)
_HERTZ = HERTZ.astype(np.float32)
_ONES = np.ones(len(HERTZ), np.float32)


def shares(power: Floats) -> Floats:
    """Each bin's share of its frame's power. The spectral shape features take these. Silence has a flat spectrum."""
    spectra = power + _TINY
    spectra *= (1 / (spectra @ _ONES))[:, None]
    return spectra


def centroid(spectra: Floats) -> Floats:
    """The centre of gravity in hertz: (frames,)."""
    return spectra @ _HERTZ


def entropy(spectra: Floats) -> Floats:
    """Shannon entropy in bits, from near 1 for a tone to 8 for a flat spectrum: (frames,)."""
    return np.asarray(-np.vecdot(spectra, np.log2(spectra + _TINY)), np.float32)


def flux(spectra: Floats) -> Floats:
    """The Euclidean distance from the previous frame, between magnitude spectra of length 1: (frames,)."""
    magnitudes = np.sqrt(spectra)
    distances = np.zeros(len(spectra), np.float32)
    distances[1:] = np.sqrt(np.maximum(2 - 2 * np.vecdot(magnitudes[1:], magnitudes[:-1]), 0))
    return distances


def roll_offs(spectra: Floats) -> Floats:
    """The frequencies in hertz up to which 25, 50, 75 and 90% of the power lie: (frames, 4)."""
    bins = np.empty((len(spectra), len(ROLL_OFFS)), np.float32)
    _first_to_reach(spectra, np.array(ROLL_OFFS, np.float32), bins)
    return np.asarray(bins * _HERTZ[1], np.float32)


@kernel
def _first_to_reach(spectra: Floats, levels: Floats, bins: Floats) -> None:
    for row in range(len(spectra)):
        spectrum, at = spectra[row], 0
        total = spectrum[0]
        for i in range(len(levels)):
            while total < levels[i] and at < len(spectrum) - 1:
                at += 1
                total += spectrum[at]
            bins[row, i] = at


_CHROMA_BINS = slice(*np.searchsorted(FINE_HERTZ, [100, 3800]))  # below, a bin is wider than a semitone


def _pitch_classes() -> Array:
    semitones = 12 * np.log2(FINE_HERTZ[_CHROMA_BINS] / 440) + 9
    distance = np.abs((semitones[:, None] - np.arange(12) + 6) % 12 - 6)
    return np.asarray(np.cos(np.minimum(distance, 1) * np.pi / 2) ** 2, np.float32)


_PITCH_CLASSES = _pitch_classes()


def chroma(fine: Floats) -> Floats:
    """The magnitude of each pitch class from C to B, as vectors of length 1, from fine power spectra: (steps, 12)."""
    classes = fine[:, _CHROMA_BINS] @ _PITCH_CLASSES + _TINY
    return np.asarray(np.sqrt(classes / classes.sum(axis=1, keepdims=True)), np.float32)
