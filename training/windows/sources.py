"""The sounds that the embedding network learns from: whole Debian packages, with no choice by kind of sound.

No trial measures any of them. Labels come from file names alone: files of one folder whose names differ only in
digits are a *family*, and words that recur in the names of several packages are *tags*.
"""

import hashlib
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from earmark.audio.decoder import read
from earmark.errors import AudioError
from training.debian import audio_files, debian

RATE = 44_100
EFFECTS = (
    "0ad-data", "ardentryst", "boswars-data", "btanks-data", "bucklespring-data", "caveexpress-data",
    "colobot-common-sounds", "endless-sky-data", "enigma-data", "etw-data", "fillets-ng-data", "flare-game",
    "freedroidrpg-data", "hyperrogue-music", "lincity-ng-data", "lmms-common",
    "lomiri-sounds", "lugaru-data", "megaglest-data", "micropolis-data", "netpanzer-data", "neverball-common",
    "planetblupi-common", "plee-the-bear-data", "qabcs-data", "scorched3d-data", "scratch",
    "searchandrescue-data", "supertux-data", "triplea", "tuxpaint-plugins-default", "tuxpaint-stamps-default",
    "unknown-horizons", "warmux-data", "wesnoth-1.16-data", "widelands-data", "hydrogen-data",
    "hydrogen-drumkits-effects", "klettres-data", "ktuberling-data", "pysiogame", "supertuxkart-data",
)  # fmt: skip
SOUND_FONTS = ("fluid-soundfont-gm", "fluid-soundfont-gs", "musescore-general-soundfont-lossless")
SPOKEN = re.compile(r"_desc|/(alphabets|symbols/math|sounds/(words|alpha)|audio/voice|voices|en|klettres|ktuberling)/")
_TONGUE = re.compile(r"_desc_(\w+)|/(?:abcs|voices?|klettres|ktuberling/sounds)/([\w@]+)/")
MUSIC = re.compile(r"music|/bgm|/songs?/", re.IGNORECASE)
_SPOKEN_FILES = 2500
_LONGEST_SECONDS = 20
_TAG_PACKAGES = 3
_NOTES_A_FAMILY = 10


@dataclass
class LabelledSound:
    """Mono 16-bit samples at `RATE`, with a peak near full scale."""

    samples: np.ndarray
    kind: str
    """One of effect, note, speech, music and synthetic."""
    package: str
    family: str
    words: frozenset[str] = frozenset()


def stored(samples: np.ndarray) -> np.ndarray:
    """As a `LabelledSound` holds them: without the quiet at their ends. Silence gives none."""
    samples = samples - samples.mean()
    heard = np.flatnonzero(np.abs(samples) > max(0.01 * np.abs(samples).max(), 1e-4))
    if not len(heard):
        return np.zeros(0, np.int16)
    return (samples[heard[0] : heard[-1] + 1] * (32000 / np.abs(samples).max())).astype(np.int16)


def recorded() -> list[LabelledSound]:
    """Each sound once, though several games ship it."""
    sounds = [*_from_files(), *_from_fonts()]
    unique = {hashlib.sha256(sound.samples.data).digest(): sound for sound in sounds}
    return [sound for sound in unique.values() if len(sound.samples) > RATE // 25]


def tags(sounds: list[LabelledSound]) -> list[str]:
    """The words that name effects or notes in several packages."""
    packages = defaultdict(set)
    for sound in sounds:
        for word in sound.words:
            packages[word].add(sound.package)
    return sorted(word for word, found in packages.items() if len(found) >= _TAG_PACKAGES)


def _words(name: str) -> frozenset[str]:
    found = re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}", name)
    stems = frozenset(re.sub(r"(?<=...)(ing|s|e)$", "", word.lower()) for word in found if len(word) > 2)
    return stems - {"sound", "sfx", "audio", "nois", "effect", "misc", "wav"}


def _from_files() -> Iterator[LabelledSound]:
    paths = [(package, path) for package in EFFECTS for path in audio_files(debian(package))]
    spoken = [path for _, path in paths if SPOKEN.search(str(path))]
    kept = {spoken[number] for number in np.random.default_rng(0).permutation(len(spoken))[:_SPOKEN_FILES]}
    for package, path in paths:
        inside = f"/{path.relative_to(debian(package))}"
        is_music = MUSIC.search(inside) and path.stat().st_size > 300_000
        kind = "speech" if SPOKEN.search(inside) else "music" if is_music else "effect"
        if kind == "speech" and path not in kept:
            continue
        try:
            start = 15 if is_music else 0
            samples = stored(read(path, start=start, end=start + _LONGEST_SECONDS, rate=RATE))
        except AudioError:  # a few of the packages' files are empty
            continue
        if kind == "speech":  # a family is a language, which is mostly one voice
            tongue = _TONGUE.search(inside)
            yield LabelledSound(samples, kind, package, f"{package}/{tongue[tongue.lastindex] if tongue else ''}")
        elif kind == "music":
            yield LabelledSound(samples, kind, package, inside)
        else:
            family = f"{package}/{path.parent.name}/{re.sub(r'[^a-z]', '', path.stem.lower())}"
            yield LabelledSound(samples, kind, package, family, _words(path.stem) | _words(path.parent.name))


def _from_fonts() -> Iterator[LabelledSound]:
    for package in SOUND_FONTS:
        families = defaultdict(list)
        for path in sorted(debian(package).rglob("*.sf2")):
            for name, *rest in _font_samples(path) if not path.is_symlink() else ():
                families[re.sub(r"(?i)\([lr]\)|[a-g]#?\d|[^a-z ]|\b([lr]|[pmf]+)\b", "", name).strip()].append(rest)
        for name, notes in families.items():
            for note in notes[:: -(-len(notes) // _NOTES_A_FAMILY)]:
                yield LabelledSound(stored(_played(*note)), "note", package, f"{package}/{name}", _words(name))


def _font_samples(path: Path) -> Iterator[tuple[str, np.ndarray, int, slice]]:
    """The name, samples, rate and loop of each sample of a SoundFont 2 file, less the right halves of stereo pairs."""
    data = path.read_bytes()
    first, headers = data.index(b"smpl") + 8, data.rindex(b"shdr") + 8
    size = int.from_bytes(data[headers - 4 : headers], "little")
    for name, start, end, low, high, rate, _, _, _, kind in struct.iter_unpack("<20s5IBbHH", data[headers:][:size]):
        if end - start > 2000 and kind != 2:
            samples = np.frombuffer(data, "<i2", end - start, first + 2 * start)
            yield name.split(b"\0")[0].decode("latin-1"), samples, rate, slice(low - start, high - start)


def _played(samples: np.ndarray, rate: int, loop: slice) -> np.ndarray:
    """A note of at most 3 s. One that is still loud at its end is held on its loop, and then released."""
    note = samples[: 3 * rate].astype(np.float32)
    if len(note[loop]) > 20 and loop.stop <= len(note) < 1.5 * rate and note[loop].std() > 0.3 * note.std():
        note = np.r_[note[: loop.stop], np.tile(note[loop], int(1.5 * rate - loop.stop) // len(note[loop]) + 1)]
    release = min(rate // 8, len(note) // 4)
    note[-release:] *= np.linspace(1, 0, release, dtype=np.float32) ** 2
    return soxr.resample(note, rate, RATE) / 32768
