"""The power above the band that 16 kHz samples hold, measured coarsely at the file's own rate."""

from functools import lru_cache

import numpy as np

from earmark.arrays import Floats

EDGES_HERTZ = np.array([7300, 8400, 9500, 10700, 12200, 14000, 16000, 18000, 21000, np.inf])
"""The resampler is flat up to the first edge. The last band is ultrasound."""
BANDS = len(EDGES_HERTZ) - 1
ROWS_A_SECOND = 50
_BIN_HERTZ = 180  # about a sixth of the narrowest band; such a window lasts 5 ms


@lru_cache(maxsize=16)
def _analyser(rate: int) -> tuple[Floats, Floats]:
    """A Hann window, and the matrix from the squared real and imaginary parts of its spectrum to each band's power."""
    size = max(2 ** round(np.log2(rate / _BIN_HERTZ)), 8)
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    bands = np.searchsorted(EDGES_HERTZ, np.fft.rfftfreq(size, 1 / rate), side="right") - 1
    members = np.repeat(bands[:, None] == np.arange(BANDS), 2, axis=0)
    return window, np.asarray(members * (2 / (size * window @ window)), np.float32)


class Treble:
    """Takes mono samples in order, and gives the mean square in each band for every 20 ms."""

    def __init__(self, start_seconds: float = 0.0) -> None:
        """Row 0 begins `start_seconds` after the first sample."""
        self._seconds = -start_seconds
        self._rest: Floats = np.zeros(0, np.float32)
        self._pending: list[tuple[int, Floats]] = []

    def feed(self, samples: Floats, rate: int) -> None:
        """The next samples."""
        begin = self._seconds - len(self._rest) / rate
        self._seconds += len(samples) / rate
        if rate <= 2 * EDGES_HERTZ[0]:
            self._rest = self._rest[:0]
            return
        window, to_bands = _analyser(rate)
        samples = np.concatenate([self._rest, samples])
        count = len(samples) // len(window)
        self._rest = samples[count * len(window) :]
        if not count:
            return
        frames = samples[: count * len(window)].reshape(count, -1) * (window * len(window))
        parts = np.fft.rfft(frames, norm="forward").view(np.float32)  # with no `norm`, NumPy works in float64
        power = np.column_stack([np.square(parts, out=parts) @ to_bands, np.ones(count, np.float32)])
        rows = np.floor((begin + (np.arange(count) + 0.5) * len(window) / rate) * ROWS_A_SECOND).astype(np.int64)
        firsts = np.flatnonzero(np.diff(rows, prepend=rows[0] - 1))  # a window is shorter than a row: none is skipped
        self._pending.append((int(rows[0]), np.add.reduceat(power, firsts)))

    def rows(self, first: int, stop: int) -> Floats:
        """(stop - first, BANDS). Rows before `first` are forgotten, so later calls may not ask for them."""
        self._pending = [(at, sums) for at, sums in self._pending if at + len(sums) > first]
        total = np.zeros((stop - first, BANDS + 1), np.float32)
        for at, sums in self._pending:
            low, high = max(at, first), min(at + len(sums), stop)
            if low < high:
                total[low - first : high - first] += sums[low - at : high - at]
        return np.asarray(total[:, :-1] / np.maximum(total[:, -1:], 1), np.float32)
