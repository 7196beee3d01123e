"""A stretch of any source as a WAV file that is never written: its bytes are decoded as they are asked for."""

import math
import struct
from collections.abc import Iterator

import numpy as np

from earmark.arrays import Array, Floats
from earmark.audio.decoder import Decoder
from earmark.web.services.sources import Playable
from earmark.web.services.transcoding import PLAYED_RATES

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_MOST_BYTES = 2**32 - 1 - _HEADER.size  # the format's limit: six hours of stereo at the highest rate
_PIECE_BYTES = 1 << 16
_FADE_SECONDS = 0.003  # a cut through a wave clicks; a fade this short does not soften an attack


class WavStream:
    """16-bit sound from `start` to `end` seconds, of `size` bytes in all."""

    def __init__(self, source: Playable, start: float | None, end: float | None) -> None:
        self._source, self._rate = source, int(np.clip(source.rate, *PLAYED_RATES))
        self._channels = min(source.channels, 2)
        self._frame_bytes = 2 * self._channels
        start, end = source.bounds(start, end)
        self._first, last = round(start * self._rate), round(end * self._rate)
        self._cuts = 0 if start else -math.inf, last - self._first if end < source.seconds else math.inf
        data_bytes = min(last - self._first, _MOST_BYTES // self._frame_bytes) * self._frame_bytes
        self.size = _HEADER.size + data_bytes
        layout = 1, self._channels, self._rate, self._rate * self._frame_bytes, self._frame_bytes, 16
        self._header = _HEADER.pack(b"RIFF", self.size - 8, b"WAVE", b"fmt ", 16, *layout, b"data", data_bytes)

    def pieces(self, start: int, stop: int) -> Iterator[bytes]:
        """Its bytes from `start` up to `stop`. A file that cannot be read fails before the first piece."""
        frame, skip = divmod(max(start - _HEADER.size, 0), self._frame_bytes)
        waiting, left = bytearray(self._header[start:]), stop - start
        with self._source.opened() as file:
            decoder = Decoder(self._source.stereo or file, start=(self._first + frame) / self._rate, rate=self._rate)
            for chunk in decoder.in_channels(self._channels):
                waiting += self._samples(chunk, frame).tobytes()[skip:]
                frame, skip = frame + len(chunk), 0
                if len(waiting) >= left:
                    break
                if len(waiting) >= _PIECE_BYTES:
                    yield bytes(waiting)
                    waiting, left = bytearray(), left - len(waiting)
        yield bytes(waiting[:left])
        # A length that was measured at another rate may be a few samples over.
        for missing in range(left - len(waiting), 0, -_PIECE_BYTES):
            yield bytes(min(missing, _PIECE_BYTES))

    def _samples(self, chunk: Floats, first_frame: int) -> Array:
        frames = np.arange(first_frame, first_frame + len(chunk))[:, None]
        gain = (np.minimum(frames - self._cuts[0], self._cuts[1] - frames) / (_FADE_SECONDS * self._rate)).clip(0, 1)
        return np.asarray(np.rint(chunk * gain * 32768).clip(-32768, 32767), "<i2")
