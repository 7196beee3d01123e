"""What every reader of sound gives, and the two simple ones: arrays, and files that libsndfile reads."""

import os
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, Protocol

import numpy as np
import soundfile

from earmark.arrays import Array, Floats
from earmark.audio import Facts

LOWEST_RATE, HIGHEST_RATE = 1_000, 3_072_000  # DSD512 decodes to 2,822,400 Hz
MOST_CHANNELS = 64
PIECE_SAMPLES = 1 << 16  # enough to hide the cost of a call, and few enough to stay in the processor's cache
_MOST_TAG_CHARACTERS = 300
_PCM_BITS = {"PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "FLOAT": 32, "DOUBLE": 64}


class UnreadableError(Exception):
    """A reader can give no sound. The text is the cause."""


@dataclass(frozen=True)
class Piece:
    """Consecutive samples of shape (channels, length), with full scale at 1."""

    samples: Floats
    rate: int
    speakers: tuple[str, ...] = ()
    """FFmpeg's name for each channel, where the file gives them."""


@dataclass(frozen=True)
class Gap:
    """Time in which a file has no sound, as a number of samples."""

    length: int
    rate: int
    channels: int


class Source(Protocol):
    facts: Facts
    """Set by the first piece at the latest."""
    stated_seconds: float
    """The length that a header claims, or 0. It is set with `facts`."""

    def pieces(self, begin_seconds: int) -> Generator[Piece | Gap, None, None]:
        """The sound from exactly that second on."""

    def share_read(self) -> float: ...


def check_limits(rate: float, channels: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise UnreadableError(f"its sample rate is {rate:,} Hz, outside {LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz")
    if not 1 <= channels <= MOST_CHANNELS:
        raise UnreadableError(f"it has {channels:,} channels, outside 1 to {MOST_CHANNELS}")


def as_floats(samples: Array) -> Floats:
    """Integers are scaled by the range of their type."""
    if samples.dtype == np.float32:
        return samples
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return samples.astype(np.float32)
    floats = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32)
    return floats - np.float32(1) if samples.dtype.kind == "u" else floats


def tag(text: str | None) -> str | None:
    """A title or an artist as valid text of a sensible length."""
    return (text or "")[:_MOST_TAG_CHARACTERS].encode(errors="replace").decode().strip() or None


class ArraySource:
    """Samples of shape (length,) or (length, channels)."""

    def __init__(self, clip: tuple[Array, int]) -> None:
        try:
            samples, rate = np.asarray(clip[0]), round(clip[1])
        except (IndexError, TypeError, ValueError, OverflowError):
            raise UnreadableError("a clip in memory must be (samples, rate)") from None
        if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
            raise UnreadableError("samples must be real numbers, of shape (length,) or (length, channels)")
        if samples.ndim == 2 and samples.shape[1] > MOST_CHANNELS >= len(samples):
            raise UnreadableError(f"its shape is {samples.shape}, but must be (length, channels): transpose it")
        if samples.dtype.kind != "f" and samples.itemsize == 8:  # Python's integers have no full scale
            samples = samples / max(np.abs(samples).max(initial=0), 1)
        self._samples = samples[None] if samples.ndim == 1 else samples.T
        self.facts = Facts(format="array", codec=samples.dtype.name, rate=rate, channels=len(self._samples))
        check_limits(rate, len(self._samples))
        self.stated_seconds: float = self._samples.shape[1] / rate

    def pieces(self, begin_seconds: int) -> Generator[Piece, None, None]:
        for at in range(begin_seconds * self.facts.rate, self._samples.shape[1], PIECE_SAMPLES):
            yield Piece(as_floats(self._samples[:, at : at + PIECE_SAMPLES]), self.facts.rate)

    def share_read(self) -> float:
        return 0.0


class SndfileSource:
    """For plain WAV, which libsndfile opens twenty times as fast as FFmpeg, and for what FFmpeg refuses."""

    def __init__(self, file: BinaryIO, warnings: list[str], *, by_descriptor: bool) -> None:
        self._warnings = warnings
        file.seek(0)
        by_descriptor &= os.name == "posix"  # on Windows, libsndfile's C runtime may not share Python's descriptors
        try:
            self._sound = sound = soundfile.SoundFile(os.dup(file.fileno()) if by_descriptor else file, "r")
        except (soundfile.SoundFileError, TypeError) as error:  # TypeError: a name that ends in .raw
            raise UnreadableError(str(error)) from None
        bits = _PCM_BITS.get(sound.subtype)
        container = sound.format.lower().replace("wavex", "wav")
        kind = "f" if sound.subtype in ("FLOAT", "DOUBLE") else "u" if bits == 8 else "s"
        is_pcm = bits is not None and container == "wav"
        self.facts = Facts(
            format=container,
            codec=f"pcm_{kind}{bits}{'le' * (bits != 8)}" if is_pcm else sound.subtype.lower(),
            bit_rate=bits * sound.samplerate * sound.channels if bits and is_pcm else None,
            rate=sound.samplerate,
            channels=sound.channels,
            title=tag(sound.title),
            artist=tag(sound.artist),
        )
        check_limits(sound.samplerate, sound.channels)
        self.stated_seconds: float = sound.frames / sound.samplerate

    def pieces(self, begin_seconds: int) -> Generator[Piece, None, None]:
        with self._sound as sound:
            kind = "int16" if sound.subtype == "PCM_16" else "float32"  # NumPy converts five times as fast
            at = begin_seconds * sound.samplerate
            if at:
                with suppress(soundfile.SoundFileError):
                    sound.seek(min(at, sound.frames))
                if sound.tell() != at:
                    return
            try:
                while len(samples := sound.read(PIECE_SAMPLES, kind, always_2d=True)):
                    at += len(samples)
                    yield Piece(as_floats(samples).T, sound.samplerate)
            except soundfile.SoundFileError:
                self._warnings.append(f"it cannot be decoded beyond {at / sound.samplerate:.1f} s")

    def share_read(self) -> float:
        return 1.0 if self._sound.closed else float(self._sound.tell() / max(self._sound.frames, 1))
