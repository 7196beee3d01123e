"""The limits of the search for copies. Each step prints one line of JSON.

python -m benchmarks.copies chance        # matches between the recordings of `identify`
python -m benchmarks.copies short         # excerpts of 0.2 to 0.5 s
python -m benchmarks.copies changes       # how far speed, tempo and pitch may change
python -m benchmarks.copies samples       # drum samples: searched for, and grouped as duplicates
"""

import io
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

import earmark
from benchmarks import support
from benchmarks.support import Material, standard_library
from benchmarks.trials import identify
from earmark.audio import RATE
from earmark.audio.decoder import read
from training.debian import audio_files, debian
from training.levels import rms


def _excerpts(seconds: float, count: int) -> Iterator[tuple[Path, float, np.ndarray]]:
    """From random places in `identify`'s recordings that are no pause, at the trials' rate."""
    random = np.random.default_rng(0)
    for path in random.choice(audio_files(identify.prepare(Material()) / "recordings"), count):
        at, sound = identify.excerpt(read(path, end=25, rate=support.RATE)[5 * support.RATE :], 10, random)
        length = round(seconds * support.RATE)
        starts = random.permutation(len(sound) - length + 1)
        start = next(start for start in starts if rms(sound[start : start + length]) > rms(sound) / 4)
        yield path, 5 + (at + start) / support.RATE, sound[start : start + length]


def _library() -> earmark.Library:
    return standard_library(identify.prepare(Material()))


def _as_mp3(sound: np.ndarray, rate: int) -> io.BytesIO:
    file = io.BytesIO()
    soundfile.write(file, sound, rate, format="MP3", compression_level=0.8, bitrate_mode="CONSTANT")
    file.seek(0)
    return file


CODINGS = {"clean": lambda sound, rate: (sound, rate), "mp3": _as_mp3}


def chance() -> dict[str, object]:
    """Each recording as a clip. Many are by one composer, or of one actor, which is harder than unrelated sound."""
    library, paths = _library(), audio_files(identify.prepare(Material()) / "recordings")
    found = [
        (path.name, match.path.name, round(match.end - match.start, 1), round(match.score, 2))
        for path in paths
        for match in library.search(path, same=True)
        if match.path != path
    ]
    return {"hours": library.info().seconds / 3600, "matches": found}


def short() -> dict[str, float]:
    """The share of excerpts that are found within 0.1 s of their place."""
    library, figures = _library(), {}
    for seconds in (0.2, 0.3, 0.5):
        excerpts = list(_excerpts(seconds, 100))
        for name, coded in CODINGS.items():
            hits = 0
            for path, start, sound in excerpts:
                matches = library.search(coded(sound, support.RATE), same=True)
                hits += any(one.path == path and abs(one.start - one.query_start - start) < 0.1 for one in matches)
            figures[f"{name} {seconds} s"] = hits / len(excerpts)
    return figures


def changes() -> dict[str, float]:
    """The share of 10 s excerpts whose recording comes first."""
    library, excerpts, figures = _library(), list(_excerpts(10, 10)), {}
    for factor, transposition in ((0.75, 0.794), (1.33, 1.26)):
        filters = f"rubberband=tempo={factor}", f"rubberband=pitch={transposition}"
        for change in (f"asetrate={round(support.RATE * factor)}", *filters):
            clips = [(support.transform(sound, "-af", change), support.RATE) for _, _, sound in excerpts]
            firsts = [[match.path for match in library.search(clip, same=True, top=1)] for clip in clips]
            figures[change] = np.mean([a == [b[0]] for a, b in zip(firsts, excerpts, strict=True)])
    return figures


def samples() -> dict[str, float]:
    """The first 0.2 s of each of Hydrogen's drum samples, among all of them. Many are other strikes of one drum."""

    def unlike(one: Path, another: Path) -> bool:
        a, b = sounds[one.stem], sounds[another.stem]
        return bool(np.abs(signal.correlate(a, b)).max() < 0.97 * np.linalg.norm(a) * np.linalg.norm(b))

    sounds = {str(n): read(path, end=0.2) for n, path in enumerate(audio_files(debian("hydrogen-drumkits")))}
    sounds = {name: sound / np.abs(sound).max() for name, sound in sounds.items() if np.abs(sound).max() > 1e-3}
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{name}.flac") for name in sounds]
        for path in paths:
            soundfile.write(path, sounds[path.stem], RATE)
        library = earmark.Library(Path(scratch, "library"))
        library.add(*paths)
        figures = {"samples": len(paths)}
        for name, coded in CODINGS.items():
            found = {path: [m.path for m in library.search(coded(read(path), RATE), same=True)] for path in paths}
            figures[f"{name}_found"] = np.mean([path in found[path] for path in paths])
            figures[f"{name}_with_unlike"] = np.mean([any(unlike(path, one) for one in found[path]) for path in paths])
        pairs = [(group.members[0].path, one.path) for group in library.duplicates() for one in group.members[1:]]
    return figures | {"duplicates": len(pairs), "duplicates_unlike": sum(unlike(*pair) for pair in pairs)}


if __name__ == "__main__":
    steps = {step.__name__: step for step in (chance, short, changes, samples)}
    if len(sys.argv) != 2 or sys.argv[1] not in steps:
        raise SystemExit(__doc__)
    print(json.dumps(steps[sys.argv[1]]()))
