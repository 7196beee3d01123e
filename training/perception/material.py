"""The sound that pairs are constructed from. No trial measures any of it.

Each model has a library of some hours, and clips that have nothing to do with that library.
"""

import io
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, cycle
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

import earmark
from earmark.audio import RATE
from earmark.audio.decoder import read
from earmark.errors import AudioError
from training.debian import audio_files, debian
from training.folders import CACHE
from training.levels import mix, rms

FOLDER = CACHE / "perception"
LIBRARY_MUSIC = ("hyperrogue-music", "supertux-data", "widelands-data", "hedgewars-data")
CLIP_MUSIC = ("colobot-common-sounds", "extremetuxracer-data", "marsshooter-data", "starfighter-data", "xmoto-data")
CLIP_EFFECTS = ("lincity-ng-data", "scratch", "sonic-pi-samples", "ufoai-sound")
UNHEARD_EFFECTS = ("hedgewars-data", "redeclipse-data")
SPEECH = ("tuxpaint-stamps-default", "ktuberling-data", "klettres-data")
LIBRARY_TONGUES = ("be", "bg", "el", "he", "hu", "lt", "ml", "ru", "uk")
TALK_TONGUES = ("ca", "fr")
WORDS = ("ktuberling-data", "hedgewars-data")
WORD_VOICES = ("da", "de", "en", "fr", "gl", "nn", "British", "Classic", "Default", "Mobster", "Pirate", "Surfer")
MUSIC_BYTES = 700_000  # in these packages, larger files are music


@dataclass(frozen=True)
class Corpus:
    library: earmark.Library
    kinds: list[list[np.ndarray]]
    """Sounds to cut clips from, by kind."""
    words: Sequence[np.ndarray] = ()
    """Clips of about a word's length are these, whole: a syllable cut from talk is truly there in other languages."""

    def clips(self, seconds: float, count: int) -> Iterator[np.ndarray]:
        """Up to `count`, of each kind in turn. A sound that is not much longer than the clip gives its beginning."""
        random = np.random.default_rng(round(100 * seconds))
        length = round(seconds * RATE)
        words = [word for word in self.words if 0.5 < (len(word) / length) ** 2 <= 2]
        if len(words) >= 100:
            yield from (words[number] for number in random.permutation(len(words))[:count])
            return
        kinds = [long for kind in self.kinds if len(long := [s for s in kind if len(s) >= length]) >= 40]
        for number in range(count):
            kind = kinds[number % len(kinds)]
            sound = kind[random.integers(len(kind))]
            start = random.integers(len(sound) - length) if len(sound) > max(4 * length, 4 * RATE) else 0
            if rms(sound[start : start + length]) > 0.3 * rms(sound):  # nobody searches for a pause
                yield sound[start : start + length]


def sounds(paths: list[Path], floor: float = 0.03, **span: float) -> list[np.ndarray]:
    """Decoded, and less what is under `floor` of the peak at their ends."""
    found = []
    for path in paths:
        try:
            sound = read(path, **span)
        except AudioError:  # a few of the packages' files are empty
            continue
        loud = np.flatnonzero(np.abs(sound) >= floor * np.abs(sound).max())
        found.append(sound[max(loud[0] - RATE // 50, 0) : loud[-1] + RATE // 50])
    return found


def _files(packages: tuple[str, ...], *, music: bool) -> list[Path]:
    return [p for name in packages for p in audio_files(debian(name)) if (p.stat().st_size > MUSIC_BYTES) == music]


def _fresh(name: str) -> earmark.Library:
    """An empty library, since the stored features may have changed."""
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    return earmark.Library(FOLDER / name)


def music() -> Corpus:
    """Music and effects, against the music of other games."""
    library = _fresh("music")
    library.add(*_files(LIBRARY_MUSIC, music=True))
    tunes, effects = _files(CLIP_MUSIC, music=True), _files(CLIP_EFFECTS, music=False)
    return Corpus(library, [sounds(tunes, start=10, end=70), sounds(effects)])


def unheard_effects() -> list[np.ndarray]:
    """Up to 5 s of each effect of two games that the embedding network never heard."""
    paths = [path for path in _files(UNHEARD_EFFECTS, music=False) if not re.search(r"voice|music", str(path))]
    return [sound for sound in sounds(paths, end=5) if len(sound) > 0.3 * RATE]


def speech() -> Corpus:
    """Words and talk in Romance and Germanic languages, against other languages at three speeds.

    All is cut to the telephone's band, since sounds that differ in their band would be too easy to tell apart.
    """
    library, folder = _fresh("speech"), FOLDER / "talk"
    if not folder.exists():
        talk = {tongue: _joined(_spoken(tongue)) for tongue in LIBRARY_TONGUES + TALK_TONGUES}
        folder.mkdir(parents=True)
        for tongue, samples in talk.items():
            for rate in (7200, 8000, 8800) if tongue in LIBRARY_TONGUES else (8000,):
                soundfile.write(folder / f"{tongue}-{rate}.wav", resample_poly(samples, 1, 2), rate)
    library.add(*(path for tongue in LIBRARY_TONGUES for path in sorted(folder.glob(f"{tongue}-*"))))
    running = [part for tongue in TALK_TONGUES for part in np.array_split(read(folder / f"{tongue}-8000.wav"), 20)]
    paths = [path for name in WORDS for path in audio_files(debian(name)) if path.parent.name in WORD_VOICES]
    return Corpus(library, [running], [narrowed(word) for word in sounds(paths, floor=0.1)])


def _spoken(tongue: str) -> list[Path]:
    paths = [path for name in SPEECH for path in audio_files(debian(name))]
    return [path for path in paths if tongue in path.parts[-3:-1] or path.stem.endswith(f"_desc_{tongue}")]


def _joined(paths: list[Path]) -> np.ndarray:
    return np.concatenate([np.clip(0.05 * sound / rms(sound), -0.9, 0.9) for sound in sounds(paths)])


def retakes() -> Iterator[list[np.ndarray]]:
    """Two recordings of one voice saying the same words. Some of Tux Paint's pictures share a name."""
    said = defaultdict(dict)
    for names in sorted(debian("tuxpaint-stamps-default").rglob("*.txt")):
        for tongue, text in re.findall(r"^(\w+)\.utf8=(.+)", names.read_text(errors="replace"), re.MULTILINE):
            if (path := names.with_name(f"{names.stem}_desc_{tongue}.ogg")).exists() and "alphabets" not in path.parts:
                said[tongue, text.lower()][path.stat().st_size] = path
    return (sounds(list(paths.values())[:2]) for paths in said.values() if len(paths) > 1)


def other_voices() -> Iterator[list[np.ndarray]]:
    """An English name of a picture, by two of Flite's synthetic voices."""
    names = sorted({path.stem for path in debian("tuxpaint-stamps-default").rglob("*.txt") if path.stem.isalpha()})
    for name, voices in zip(names[::3], cycle(combinations(("awb", "rms", "slt", "kal16"), 2))):
        with tempfile.TemporaryDirectory() as scratch:
            for voice in voices:
                subprocess.run(["flite", "-voice", voice, "-t", name, "-o", Path(scratch, f"{voice}.wav")], check=True)
            yield sounds(audio_files(Path(scratch)))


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
