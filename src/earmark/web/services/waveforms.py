"""The outline of a stretch of sound, for drawing."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats
from earmark.audio.decoder import read
from earmark.errors import AudioError
from earmark.features.blocks import HOP_SECONDS
from earmark.web.services.sources import Playable

_DECODED_SECONDS = 6  # a shorter stretch has too few frames to show an attack, and takes milliseconds to decode
_NEAR_SECONDS = 300  # finding a later place in an MP3 may take longer than a picture should


@dataclass(frozen=True)
class Waveform:
    """Levels from `start` to `end` of a sound that is `seconds` long."""

    start: float
    end: float
    seconds: float
    levels: list[float]
    """The root mean square of equal slices, where full scale is 1."""


def frame_power(source: Playable, start: float, end: float) -> Floats:
    """The mean square of each frame that the stretch touches."""
    first = int(start / HOP_SECONDS)
    return source.power(slice(first, max(math.ceil(end / HOP_SECONDS), first + 1)))


def waveform(source: Playable, start: float | None, end: float | None, points: int) -> Waveform:
    """At most `points` levels. When the file cannot be had, the stored frames serve for a short stretch too."""
    start, end = source.bounds(start, end)
    power = frame_power(source, start, end)
    if end - start <= _DECODED_SECONDS and start <= _NEAR_SECONDS:
        with suppress(AudioError), source.opened() as file:
            power = read(file, start=start, end=end) ** 2
    edges = np.linspace(0, len(power), min(points, len(power)) + 1).astype(int)
    levels = np.sqrt(np.add.reduceat(power, edges[:-1], dtype=float) / np.diff(edges))
    return Waveform(start, end, source.seconds, [float(f"{level:.3g}") for level in levels])
