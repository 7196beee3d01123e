"""Every feature of a block by name, in its own unit, each worked out once and only when it is asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from earmark.arrays import Floats
from earmark.features import cepstra, prediction, spectral, waveform, weighted
from earmark.features.blocks import STEP_FRAMES, WINDOW, Block
from earmark.features.deltas import delta, pitch_delta

PAPER_FEATURES = (
    "pitch", "pitch_delta", "energy", "energy_delta", "chroma", "intensity", "intensity_delta", "loudness",
    "loudness_delta", "lsp", "lsp_delta", "zcr", "zcr_delta", "mfcc", "mfcc_delta", "plp", "plp_delta", "centroid",
    "centroid_delta", "entropy", "entropy_delta", "flux", "flux_delta", "roll_off_25", "roll_off_50", "roll_off_75",
    "roll_off_90",
)  # fmt: skip
"""Table II of the perceptual-similarity paper, in its order: feature 1 is `PAPER_FEATURES[0]`."""
FEATURES = (*PAPER_FEATURES, "wmfcc", "wmfcc_delta", "wmfcc_delta_delta", "periodicity")
SILENCE_DB = -140


class Measured(dict[str, Floats]):
    """`measured[name]` has a row for every frame of the block, margins included. Levels are relative to full scale."""

    def __init__(self, block: Block) -> None:
        super().__init__()
        self.block = block

    def __missing__(self, name: str) -> Floats:
        if name.endswith("_delta") and name not in _SOURCES:
            self[name] = delta(self[name.removesuffix("_delta")], self.block.bounds)
        else:
            names, measure = _SOURCES[name]
            values = measure(self)
            self.update(zip(names, values if len(names) > 1 else [values], strict=True))
        return self[name]


def decibels(power: Floats) -> Floats:
    """10 log10, down to `SILENCE_DB`."""
    return np.asarray(10 * np.log10(power + np.float32(10 ** (SILENCE_DB / 10))), np.float32)


_RECIPES: dict[tuple[str, ...], Callable[[Measured], Any]] = {
    ("pitch", "periodicity"): lambda m: waveform.pitch(m.block.around_frames(waveform.PITCH_WINDOW)),
    ("pitch_delta",): lambda m: pitch_delta(m["pitch"], m.block.bounds),
    ("mean_square", "intensity", "zcr"): lambda m: waveform.levels(m.block.around_frames(WINDOW)),
    ("energy",): lambda m: decibels(m["mean_square"]),
    ("auditory",): lambda m: cepstra.auditory_spectrum(m.block.power),
    ("loudness",): lambda m: cepstra.loudness(m["auditory"]),
    ("plp",): lambda m: cepstra.plp(m["auditory"]),
    ("mfcc",): lambda m: cepstra.mfcc(m.block.emphasised),
    ("lsp",): lambda m: prediction.lsp(m.block.emphasised),
    ("band_energies",): lambda m: weighted.band_energies(m.block.emphasised),
    ("wmfcc",): lambda m: weighted.band_cepstrum(m["band_energies"] * weighted.band_weights(m["lsp"])),
    ("unweighted_mfcc",): lambda m: weighted.band_cepstrum(m["band_energies"]),
    ("shares",): lambda m: spectral.shares(m.block.power),
    ("centroid",): lambda m: spectral.centroid(m["shares"]),
    ("entropy",): lambda m: spectral.entropy(m["shares"]),
    ("flux",): lambda m: spectral.flux(m["shares"]),
    PAPER_FEATURES[-4:]: lambda m: spectral.roll_offs(m["shares"]).T,
    ("chroma",): lambda m: np.repeat(spectral.chroma(m.block.fine), STEP_FRAMES, axis=0),
}
_SOURCES = {name: (names, measure) for names, measure in _RECIPES.items() for name in names}
