"""Levels of sounds, and mixing at a given signal-to-noise ratio."""

import numpy as np


def rms(sound: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(sound))) + 1e-12)


def mix(sound: np.ndarray, other: np.ndarray, snr_db: float) -> np.ndarray:
    return sound + other[: len(sound)] * rms(sound) / rms(other[: len(sound)]) * 10 ** (-snr_db / 20)
