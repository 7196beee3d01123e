"""The power above the band that 16 kHz samples hold, measured coarsely at the file's own rate."""

from functools import lru_cache

import numpy as np

from earmark.arrays import Floats

EDGES_HERTZ = np.array([7300, 8400, 9500, 10700, 12200, 14000, 16000, 18000, 21000, np.inf])
"""The resampler is flat up to the first edge. The last band is ultrasound."""
BANDS = len(EDGES_HERTZ) - 1
ROWS_A_SECOND = 50
_BIN_HERTZ = 180  # about a sixth of the narrowest band; such a window lasts 5 ms
_BATCH_SAMPLES = 1 << 19  # measured together, to spread the cost of each call


@lru_cache(maxsize=16)
def _analyser(rate: int) -> tuple[Floats, Floats]:
    """A Hann window, and the matrix from its power spectrum to each band's power."""
    size = 2 ** round(np.log2(rate / _BIN_HERTZ))
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    bands = np.searchsorted(EDGES_HERTZ, np.fft.rfftfreq(size, 1 / rate), side="right") - 1
    members = bands[:, None] == np.arange(BANDS)
    return window, np.asarray(members * (2 / (size * window @ window)), np.float32)


class Treble:
    """Takes mono samples in order, and gives the mean square in each band for every 20 ms."""

    def __init__(self, start_seconds: float = 0.0) -> None:
        """Row 0 begins `start_seconds` after the first sample."""
        self._seconds = -start_seconds
        """Where `_held` begins."""
        self._held: list[Floats] = []
        self._rate = self._held_samples = 0
        self._pending: list[tuple[int, Floats]] = []

    def feed(self, samples: Floats, rate: int) -> None:
        """The next samples, which must not change afterwards."""
        if rate != self._rate:
            self._measure()
            self._seconds += self._held_samples / (self._rate or rate)
            self._held, self._held_samples, self._rate = [], 0, rate
        if rate <= 2 * EDGES_HERTZ[0]:
            self._seconds += len(samples) / rate
            return
        self._held.append(samples)
        self._held_samples += len(samples)
        if self._held_samples >= _BATCH_SAMPLES:
            self._measure()

    def _measure(self) -> None:
        """Turn the whole windows that are held into sums for their rows."""
        if not self._held:
            return
        from earmark.audio.spectrogram import spectrogram  # a decoder that measures no treble need not load Numba

        window, to_bands = _analyser(self._rate)
        size, samples = len(window), np.concatenate(self._held)
        if not (count := len(samples) // size):
            return
        power = np.ones((count, BANDS + 1), np.float32)  # the last column counts the windows
        power[:, :BANDS] = spectrogram(samples, window, size, size) @ to_bands
        centres = self._seconds + (np.arange(count) + 0.5) * size / self._rate
        rows = np.floor(centres * ROWS_A_SECOND).astype(np.int64)
        firsts = np.flatnonzero(np.diff(rows, prepend=rows[0] - 1))  # a window is shorter than a row: none is skipped
        self._pending.append((int(rows[0]), np.add.reduceat(power, firsts)))
        self._held, self._held_samples = [samples[count * size :]], len(samples) % size
        self._seconds += count * size / self._rate

    def rows(self, first: int, stop: int) -> Floats:
        """(stop - first, BANDS). Rows before `first` are forgotten, so later calls may not ask for them."""
        self._measure()
        self._pending = [(at, sums) for at, sums in self._pending if at + len(sums) > first]
        total = np.zeros((stop - first, BANDS + 1), np.float32)
        for at, sums in self._pending:
            low, high = max(at, first), min(at + len(sums), stop)
            if low < high:
                total[low - first : high - first] += sums[low - at : high - at]
        return np.asarray(total[:, :-1] / np.maximum(total[:, -1:], 1), np.float32)
