"""From the channels of a file to one, or to two for listening."""

import math
from functools import lru_cache

import numpy as np

from earmark.arrays import Floats
from earmark.audio.sources import Piece

# ITU-R BS.775 folds down with these gains. It drops the low-frequency channel, which may be all that a file has.
_GAINS = {"FC": 1.414, "LFE": 0.25, "LFE2": 0.25, "BC": 1.0, **dict.fromkeys(("BL", "BR", "SL", "SR"), 0.707)}
_CANCELLING = 10  # times the power that turning channels over must gain: wide stereo never comes near it
_MEMORY_SECONDS = 1.0
_FADE_SECONDS = 0.01
_STRIDE = 13  # every 13th sample tells how channels are correlated


@lru_cache(maxsize=64)
def _gains(channels: int, speakers: tuple[str, ...]) -> Floats:
    gains = np.array([_GAINS.get(name, 1) for name in speakers] or [1] * channels, np.float32)
    gains /= gains.sum()
    return gains


class Downmix:
    """Mixes consecutive pieces to mono. Where the channels would cancel, those in opposite phase are turned over."""

    def __init__(self) -> None:
        self._covariance = np.zeros((0, 0))
        self._gains: Floats = np.zeros(0, np.float32)

    def __call__(self, piece: Piece) -> Floats:
        samples = piece.samples
        channels, length = samples.shape
        if channels == 1:
            return samples.reshape(length)
        sparse = samples[:, ::_STRIDE].astype(np.float64)
        sparse -= sparse.sum(axis=1, keepdims=True) / sparse.shape[1]  # an offset that both channels share is no sound
        covariance, before = sparse @ sparse.T, self._gains
        if len(before) == channels:
            covariance += self._covariance * math.exp(-length / (_MEMORY_SECONDS * piece.rate))
        plain = _gains(channels, piece.speakers)
        if before is plain and covariance.min() >= 0:  # nearly always, no channel opposes another
            self._covariance = covariance
            return plain @ samples
        turned = np.where(covariance[covariance.diagonal().argmax()] < 0, -plain, plain)
        cancels = turned @ covariance @ turned > _CANCELLING * (plain @ covariance @ plain)
        if len(before) == channels and (turned == -before).all():  # another channel has become the loudest
            turned = before
        self._covariance, self._gains = covariance, turned if cancels else plain
        mono: Floats = self._gains @ samples
        if len(before) == channels and (before != self._gains).any():
            fade = np.linspace(1, 0, min(round(_FADE_SECONDS * piece.rate), length), dtype=np.float32)
            mono[: len(fade)] += fade * ((before - self._gains) @ samples[:, : len(fade)])
        return mono


def spread(piece: Piece, channels: int) -> Floats:
    """The piece as (length, channels): as it is if it has that many, else folded to two sides or to the middle."""
    own = len(piece.samples)
    if own == channels:
        return piece.samples.T
    matrix = np.repeat(_gains(own, piece.speakers)[:, None], channels, axis=1)
    if channels == 2 and piece.speakers:
        matrix *= [
            (2, 0) if name.endswith("L") else (0, 2) if name.endswith("R") else (1, 1) for name in piece.speakers
        ]
    mixed: Floats = piece.samples.T @ matrix
    return mixed
