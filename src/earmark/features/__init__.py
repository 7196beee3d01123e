"""Signal processing: from samples to spectra and frame features.

`extract` gives any features of a clip by name. The other functions take arrays, as `Block` offers them.
"""

from typing import TYPE_CHECKING

from earmark.lazy import lazy_names

if TYPE_CHECKING:
    from earmark.features.blocks import HOP_SECONDS, Block
    from earmark.features.cepstra import auditory_spectrum, loudness, mfcc, plp
    from earmark.features.clip_features import extract
    from earmark.features.deltas import delta
    from earmark.features.measured import FEATURES, PAPER_FEATURES
    from earmark.features.prediction import line_frequencies, lsp, predictor
    from earmark.features.spectral import centroid, chroma, entropy, flux, roll_offs, shares
    from earmark.features.waveform import levels, pitch
    from earmark.features.weighted import band_energies, band_weights, wmfcc

__all__ = [
    "FEATURES", "HOP_SECONDS", "PAPER_FEATURES", "Block", "auditory_spectrum", "band_energies", "band_weights",
    "centroid", "chroma", "delta", "entropy", "extract", "flux", "levels", "line_frequencies", "loudness", "lsp",
    "mfcc", "pitch", "plp", "predictor", "roll_offs", "shares", "wmfcc",
]  # fmt: skip

__getattr__ = lazy_names(
    __name__,
    {
        "blocks": "HOP_SECONDS Block",
        "cepstra": "auditory_spectrum loudness mfcc plp",
        "clip_features": "extract",
        "deltas": "delta",
        "measured": "FEATURES PAPER_FEATURES",
        "prediction": "line_frequencies lsp predictor",
        "spectral": "centroid chroma entropy flux roll_offs shares",
        "waveform": "levels pitch",
        "weighted": "band_energies band_weights wmfcc",
    },
)


def __dir__() -> list[str]:
    return __all__
