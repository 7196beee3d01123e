"""The sound that pairs are constructed from. No trial measures any of it.

Each model has a library of some hours, and clips that have nothing to do with that library.
"""

import io
import re
from collections import defaultdict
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
from training.voice import corpus, sources

FOLDER = CACHE / "perception"
LIBRARY_MUSIC = ("hyperrogue-music", "supertux-data", "widelands-data", "hedgewars-data")
CLIP_MUSIC = ("colobot-common-sounds", "extremetuxracer-data", "marsshooter-data", "starfighter-data", "xmoto-data")
CLIP_EFFECTS = ("lincity-ng-data", "scratch", "sonic-pi-samples", "ufoai-sound")
CORPUS = FOLDER / "corpus"
LIBRARY_TONGUES = ("be", "bg", "el", "ru")
CLIP_TONGUES = ("ca", "da", "de", "es", "fr", "gl", "it", "nl", "nn", "pt", "ro", "sv")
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
            if rms(sound[start : start + length]) > 0.3 * rms(sound):  # nobody searches for a pause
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


def speech() -> Material:
    """Words and talk in Romance and Germanic languages other than English, against English, Slavic and Greek.

    All is cut to the telephone's band, since sounds that differ in their band would be too easy to tell apart.
    """
    talk, words = (corpus.stream(source, CORPUS) for source in (sources.tuxpaint, sources.ktuberling))
    dialogue = corpus.stream(sources.amazon_queen, CORPUS)
    recordings = [*np.array_split(dialogue["samples"], 8), *(np.concatenate(_takes(talk, v)) for v in LIBRARY_TONGUES)]
    library, folder = earmark.Library(FOLDER / "speech"), FOLDER / "talk"
    folder.mkdir(parents=True, exist_ok=True)
    for number, samples in enumerate(recordings):
        if not (path := folder / f"{number}.wav").exists():
            soundfile.write(path, resample_poly(samples / 2**16, 1, 2), RATE // 2)
    library.add(folder)
    running = [
        part for v in CLIP_TONGUES if (all_ := _takes(talk, v)) for part in np.array_split(np.concatenate(all_), 8)
    ]
    single = [take for tongue in CLIP_TONGUES for take in _takes(words, tongue)]
    return Material(library, [[narrowed(sound / 2**15) for sound in kind] for kind in (running, single)])


def _split(stream: dict) -> list[np.ndarray]:
    return np.split(stream["samples"], stream["offsets"][1:-1] * corpus.STEP)


def _takes(stream: dict, tongue: str) -> list[np.ndarray]:
    takes = _split(stream)
    return [take for take, voice in zip(takes, stream["voices"], strict=True) if re.split("[/_]", voice)[-1] == tongue]


def retakes() -> Iterator[list[np.ndarray]]:
    """Two recordings of one voice saying the same words. Some of Tux Paint's pictures share a name."""
    said = defaultdict(dict)
    for names in sorted(debian("tuxpaint-stamps-default").rglob("*.txt")):
        for tongue, text in re.findall(r"^(\w+)\.utf8=(.+)", names.read_text(errors="replace"), re.MULTILINE):
            if (path := names.with_name(f"{names.stem}_desc_{tongue}.ogg")).exists() and "alphabets" not in path.parts:
                said[tongue, text.lower()][path.stat().st_size] = path
    return (sounds(list(paths.values())[:2]) for paths in said.values() if len(paths) > 1)


def other_voices() -> Iterator[list[np.ndarray]]:
    """One English word by two synthetic voices."""
    stream, said = corpus.stream(sources.flite, CORPUS), defaultdict(list)
    for word, take in zip(stream["labels"], _split(stream), strict=True):
        said[word].append(take / np.float32(2**15))
    return ([takes[n % len(takes)], takes[n % len(takes) - 1]] for n, takes in enumerate(list(said.values())[::4]))


def second_hits() -> Iterator[list[np.ndarray]]:
    """Two hits of one drum."""
    drums = defaultdict(list)
    for path in audio_files(debian("hydrogen-drumkits")):
        drums[path.parent, re.sub(r"(?i)[-_ ]*(\d+|(soft|med|hard)\w*)$", "", path.stem)].append(path)
    return (sounds(paths[len(paths) // 2 - 1 :][:2]) for paths in drums.values() if len(paths) > 2)


def narrowed(sound: np.ndarray) -> np.ndarray:
    """As if it had been recorded at 8 kHz."""
    return resample_poly(resample_poly(sound, 1, 2), 2, 1).astype(np.float32)


def damaged(sound: np.ndarray, number: int) -> np.ndarray:
    """A copy that a listener would call almost the same: by turns at 8 kHz, as a poor MP3, as Opus, and with hiss."""
    if number % 4 == 0:
        return narrowed(sound)
    if number % 4 == 3:
        return mix(sound, np.random.default_rng(number).normal(size=len(sound)), 40).astype(np.float32)
    file = io.BytesIO()
    if number % 4 == 1:
        soundfile.write(file, sound / 2, RATE, format="MP3", compression_level=0.85, bitrate_mode="CONSTANT")
    else:
        soundfile.write(file, sound / 2, RATE, format="OGG", subtype="OPUS", compression_level=0.95)
    file.seek(0)
    return read(file)
