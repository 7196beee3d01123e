"""A clip in, chunks of mono samples out."""

import os
from collections.abc import Iterator

import av
import numpy as np

from earmark.arrays import Floats
from earmark.audio import RATE, Clip, Facts
from earmark.errors import AudioError


def clip_name(clip: Clip) -> str:
    """What results and messages call `clip`."""
    if isinstance(clip, str | os.PathLike):
        return os.fspath(clip)
    name = getattr(clip, "name", None)
    return name if isinstance(name, str) else "<samples>" if isinstance(clip, tuple) else "<stream>"


class Decoder:
    """The sound of `clip` from `start` to `end` seconds, as chunks of mono samples at `rate`."""

    facts: Facts
    share_read = 0.0

    def __init__(self, clip: Clip, *, start: float | None = None, end: float | None = None, rate: int = RATE) -> None:
        self.name = clip_name(clip)
        self.warnings: list[str] = []
        self._clip, self._start, self._end, self._rate = clip, start, end, rate

    def __iter__(self) -> Iterator[Floats]:
        first = round((self._start or 0) * self._rate)
        last = 2**62 if self._end is None else round(self._end * self._rate)
        resampler, at, given = av.AudioResampler("flt", "mono", self._rate), 0, 0
        try:
            for frame in self._frames():
                for out in resampler.resample(frame):
                    chunk = np.nan_to_num(out.to_ndarray()[0][max(first - at, 0) : max(last - at, 0)])
                    at += out.samples
                    if len(chunk):
                        given += len(chunk)
                        yield chunk
                if at >= last:
                    break
        except (av.FFmpegError, OSError, IndexError) as error:
            raise AudioError(self.name, f"no audio could be decoded ({error})") from None
        if not given:
            raise AudioError(self.name, "it holds no sound")

    def _frames(self) -> Iterator[av.AudioFrame | None]:
        if isinstance(self._clip, tuple):
            samples, rate = self._clip
            samples = np.asarray(samples, np.float32).reshape(len(samples), -1)
            self.facts = Facts(format="array", codec="pcm", rate=rate, channels=samples.shape[1])
            frame = av.AudioFrame.from_ndarray(samples.mean(axis=1)[None], "flt", "mono")
            frame.sample_rate = rate
            yield frame
        else:
            source = self.name if isinstance(self._clip, str | os.PathLike) else self._clip
            with av.open(source, "r", metadata_errors="replace") as container:
                codec = container.streams.audio[0].codec_context
                self.facts = Facts(
                    format=container.format.name, codec=codec.name, rate=codec.sample_rate, channels=codec.channels
                )
                yield from container.decode(audio=0)
        yield None


def read(clip: Clip, *, start: float | None = None, end: float | None = None, rate: int = RATE) -> Floats:
    """All of `Decoder(clip, ...)` as one array."""
    return np.concatenate(list(Decoder(clip, start=start, end=end, rate=rate)))
