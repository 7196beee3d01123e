"""Light encoders, which the tests install as plug-ins."""

import zlib

import numpy as np

from tests.kinds import KINDS


class Bands:
    """The share of 96 bands in a window's amplitude. Its text side knows the names of `KINDS`."""

    version, rate, window_seconds = "1", 16_000, 0.96

    def encode(self, windows):
        amplitudes = np.abs(np.fft.rfft(windows))
        edges = np.geomspace(30, amplitudes.shape[1], 97).astype(int)
        return np.add.reduceat(amplitudes**2, edges[:-1], axis=1)

    def encode_text(self, texts):
        return np.array([self._meaning(text) for text in texts])

    def _meaning(self, text):
        if text not in KINDS:
            return np.random.default_rng(zlib.crc32(text.encode())).normal(size=96)
        return self.encode(np.array([np.resize(KINDS[text](seed), 15_360) for seed in range(90, 99)])).sum(axis=0)


class Pilot:
    """It hears only which of two tones above 22 kHz is the louder, and nothing else in earmark hears those."""

    version, rate, window_seconds = "1", 48_000, 1.92

    def encode(self, windows):
        amplitudes = np.abs(np.fft.rfft(windows))
        return amplitudes[:, [round(hertz * self.window_seconds) for hertz in (22_500, 23_000)]] + 1e-6


class Newer(Bands):
    version = "2"


class Ragged(Bands):
    def encode(self, windows):
        return np.ones(5)


class Unloadable(Bands):
    def __init__(self):
        raise RuntimeError("no licence")


class Slow(Bands):
    rate = 10
