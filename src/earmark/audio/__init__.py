"""Finding audio files and decoding them to 16 kHz mono. Importing this package loads neither NumPy nor FFmpeg."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

if TYPE_CHECKING:
    from earmark.arrays import Array

RATE = 16_000
LONGEST_SECONDS = 64 * 3600
"""Of a recording, with its gaps."""

PathName: TypeAlias = str | os.PathLike[str]
Clip: TypeAlias = PathName | BinaryIO | tuple["Array", int]
"""A path, a binary file, or `(samples, rate)` with samples of shape (length,) or (length, channels)."""


@dataclass(frozen=True)
class SoundTrack:
    """A path that also says which of the file's sound tracks to decode, counted from 1. None is the default track."""

    path: PathName
    track: int | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What a file says of itself."""

    format: str
    codec: str
    bit_rate: int | None = None
    """In bits a second."""
    rate: int
    channels: int
    title: str | None = None
    artist: str | None = None
