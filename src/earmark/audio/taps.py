"""A second output of a decoder, at a rate of its own. It is resampled from the file's rate, and not from 16 kHz."""

from typing import Any, Protocol

import numpy as np
import soxr

from earmark.arrays import Floats


class Listener(Protocol):
    rate: int

    def feed(self, samples: Floats) -> None:
        """The next mono samples. They may not be kept without a copy."""


class Tap:
    """Gives a listener the seconds from `start` to `end` of the samples that it is fed, whose rate may change."""

    def __init__(self, listener: Listener, start: float, end: float) -> None:
        self._listener, self._given = listener, 0
        self._first, self._stop = (round(min(seconds, 1e9) * listener.rate) for seconds in (start, end))
        self._rate = listener.rate
        self._resampler: Any = None

    def feed(self, samples: Floats, rate: int) -> None:
        if rate != self._rate:
            self.flush()
            self._rate = rate
            if rate != self._listener.rate:
                self._resampler = soxr.ResampleStream(rate, self._listener.rate, 1, quality="HQ")
        self._give(self._resampler.resample_chunk(np.ascontiguousarray(samples)) if self._resampler else samples)

    def flush(self) -> None:
        """Give what the resampler still holds."""
        if self._resampler:
            self._give(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True))
            self._resampler = None

    def _give(self, samples: Floats) -> None:
        wanted = samples[max(self._first - self._given, 0) : max(self._stop - self._given, 0)]
        self._given += len(samples)
        if len(wanted):
            self._listener.feed(wanted)
