"""The sound that pairs are constructed from. No trial measures any of it.

Each model has a library of some hours, and clips that have nothing to do with that library.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

import earmark
from benchmarks.support import CACHE, audio_files, debian, mix, rms
from earmark.audio import RATE
from earmark.audio.decoding import read
from earmark.errors import AudioError

FOLDER = CACHE / "perception"
LIBRARY_MUSIC = ("hyperrogue-music", "supertux-data", "widelands-data", "hedgewars-data")
CLIP_MUSIC = ("colobot-common-sounds", "extremetuxracer-data", "marsshooter-data", "starfighter-data", "xmoto-data")
CLIP_EFFECTS = ("lincity-ng-data", "scratch", "sonic-pi-samples", "ufoai-sound")
MUSIC_BYTES = 700_000  # in these packages, larger files are music


@dataclass(frozen=True)
class Material:
    library: earmark.Library
    kinds: list[list[np.ndarray]]
    """Sounds to cut clips from, by kind."""

    def clips(self, seconds: float, count: int) -> Iterator[np.ndarray]:
        """Of each kind in turn. A sound that is not much longer than the clip gives its beginning."""
        random = np.random.default_rng(round(100 * seconds))
        length = round(seconds * RATE)
        kinds = [long for kind in self.kinds if len(long := [s for s in kind if len(s) >= length]) >= 20]
        for number in range(count):
            kind = kinds[number % len(kinds)]
            sound = kind[random.integers(len(kind))]
            start = random.integers(len(sound) - length) if len(sound) > max(4 * length, 4 * RATE) else 0
            if rms(sound[start : start + length]) > 0.1 * rms(sound):
                yield sound[start : start + length]


def sounds(paths: list[Path], **span: float) -> list[np.ndarray]:
    """Decoded, and less the quiet at their ends."""
    found = []
    for path in paths:
        try:
            sound = read(path, **span)
        except AudioError:  # a few of the packages' files are empty
            continue
        loud = np.flatnonzero(np.abs(sound) >= 0.03 * np.abs(sound).max())
        found.append(sound[max(loud[0] - RATE // 50, 0) : loud[-1] + RATE // 50])
    return found


def _files(packages: tuple[str, ...], *, music: bool) -> list[Path]:
    return [p for name in packages for p in audio_files(debian(name)) if (p.stat().st_size > MUSIC_BYTES) == music]


def general() -> Material:
    """Music and effects, against the music of other games."""
    library = earmark.Library(FOLDER / "general")
    library.add(*_files(LIBRARY_MUSIC, music=True))
    music, effects = _files(CLIP_MUSIC, music=True), _files(CLIP_EFFECTS, music=False)
    return Material(library, [sounds(music, start=10, end=70), sounds(effects)])


def damaged(sound: np.ndarray, number: int) -> np.ndarray:
    """A copy that a listener would call almost the same: by turns at 8 kHz, as a poor MP3, as Opus, and with hiss."""
    if number % 4 == 0:
        return resample_poly(resample_poly(sound, 1, 2), 2, 1).astype(np.float32)
    if number % 4 == 3:
        return mix(sound, np.random.default_rng(number).normal(size=len(sound)), 40).astype(np.float32)
    file = io.BytesIO()
    if number % 4 == 1:
        soundfile.write(file, sound / 2, RATE, format="MP3", compression_level=0.85, bitrate_mode="CONSTANT")
    else:
        soundfile.write(file, sound / 2, RATE, format="OGG", subtype="OPUS", compression_level=0.95)
    file.seek(0)
    return read(file)
