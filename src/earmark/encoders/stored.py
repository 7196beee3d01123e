"""From a sound to an encoder's vectors as a library holds them. The layout here is part of the library's format.

The table `encoder` has a row for each hop, from the window that is centred on it. A row is the signed square roots of
the vector, scaled to fill a byte. The roots use the byte's range well, and keep a few large activations from
dominating the cosine. The row for digital silence is all zeros.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from earmark.arrays import Array, Floats, unit
from earmark.encoders import EncoderSpec
from earmark.encoders.loading import load

_PEAK = np.float32(0.5)  # every window is normalised to this, so that no vector depends on the gain
_SILENCE = 1e-6
_BATCH = 16  # windows. A large model takes a second or two for them, and the worker reports between batches.
_MOST_CLIP_WINDOWS = 128


def vectors_of(rows: Array) -> Floats:
    """The encoder's own vectors again, at length 1."""
    roots = rows.astype(np.float32)
    return unit(roots * np.abs(roots))


def rows_of(vectors: Floats) -> Array:
    """Vectors as they are stored."""
    roots = np.sign(vectors) * np.sqrt(np.abs(vectors))
    return np.asarray(np.rint(127 * roots / (np.abs(roots).max(axis=1, keepdims=True) + 1e-12)), np.int8)


class _Windows:
    """Cuts samples that arrive in chunks into overlapping windows. Beyond the sound's ends lies silence."""

    def __init__(self, spec: EncoderSpec) -> None:
        self._length, self._hop = round(spec.window_seconds * spec.rate), spec.hop_seconds * spec.rate
        self._held: Floats = np.zeros(self._length, np.float32)
        self._held_from, self._samples = -self._length, 0
        self.count = 0

    def feed(self, samples: Floats) -> Iterator[Floats]:
        self._held, self._samples = np.concatenate([self._held, samples]), self._samples + len(samples)
        while (start := self._start(self.count) - self._held_from) + self._length <= len(self._held):
            self.count += 1
            yield self._held[start : start + self._length].copy()
        spent = min(start, len(self._held))
        self._held, self._held_from = self._held[spent:], self._held_from + spent

    def finish(self) -> Iterator[Floats]:
        """The last windows. There is at least one in all."""
        last = max(int(np.ceil(self._samples / self._hop - 1e-6)), 1) - 1
        return self.feed(np.zeros(max(self._start(last) + self._length - self._samples, 0), np.float32))

    def _start(self, number: int) -> int:
        return round((number + 0.5) * self._hop - self._length / 2)


def _encoded(spec: EncoderSpec, windows: Sequence[Floats]) -> Array:
    rows = np.zeros((len(windows), spec.dimensions), np.int8)
    peaks = np.array([np.abs(window).max() for window in windows], np.float32)
    heard = np.flatnonzero(peaks > _SILENCE)
    for first in range(0, len(heard), _BATCH):
        batch = heard[first : first + _BATCH]
        level = np.array([windows[number] * (_PEAK / peaks[number]) for number in batch])
        rows[batch] = rows_of(load(spec.origin).encode(level))
    return rows


class RecordingEncoding:
    """Listens to a decoder, and encodes as the sound goes by. `alive` is called after each batch."""

    def __init__(self, spec: EncoderSpec, alive: Callable[[], None]) -> None:
        self.rate, self._spec, self._alive, self._windows = spec.rate, spec, alive, _Windows(spec)
        self._waiting: list[Floats] = []
        self._rows: list[Array] = []

    def feed(self, samples: Floats) -> None:
        for window in self._windows.feed(samples):
            self._waiting.append(window)
            if len(self._waiting) == _BATCH:
                self._rows.append(_encoded(self._spec, self._waiting))
                self._waiting = []
                self._alive()

    def table(self) -> Array:
        """After the last samples."""
        return np.vstack([*self._rows, _encoded(self._spec, [*self._waiting, *self._windows.finish()])])


class ClipEncoding:
    """Listens to a decoder, and keeps the loudest windows. The model is loaded only if `table` is asked for."""

    def __init__(self, spec: EncoderSpec) -> None:
        self.rate, self._spec, self._windows = spec.rate, spec, _Windows(spec)
        self._kept: list[tuple[float, int, Floats]] = []

    def feed(self, samples: Floats) -> None:
        self._keep(self._windows.feed(samples))

    def table(self) -> Array:
        """Once, after the last samples. The windows of a long clip that were not kept have zeros."""
        self._keep(self._windows.finish())
        kept = sorted(self._kept, key=lambda one: one[1])
        rows = np.zeros((self._windows.count, self._spec.dimensions), np.int8)
        rows[[number for _, number, _ in kept]] = _encoded(self._spec, [window for _, _, window in kept])
        return rows

    def _keep(self, windows: Iterator[Floats]) -> None:
        for window in windows:
            keep = heapq.heappushpop if len(self._kept) == _MOST_CLIP_WINDOWS else heapq.heappush
            keep(self._kept, (float(window @ window), self._windows.count - 1, window))
