"""Do a track's neighbours come from its own soundtrack? earmark beside musly, on 30 s from the middle of each track.

    python -m benchmarks.soundtracks

Needs ffmpeg and pymusly (the `peers` extra). None of these soundtracks is in training/neighbours.py.
"""

from __future__ import annotations

import io
import json
import re
from pathlib import Path

import numpy as np
import pymusly
import soundfile

from benchmarks.support import RATE, Product, write
from earmark import Library
from earmark.audio.decoder import read
from training.debian import audio_files, debian
from training.folders import CACHE

PACKAGES = (
    "colobot-common-sounds", "drascula-music", "flare-game", "freedroidrpg-data", "nexuiz-music",
    "planetblupi-music-ogg", "singularity-music", "warzone2100-music", "wesnoth-1.16-music",
)  # fmt: skip
SECONDS = 30
DEPTHS = (1, 3, 5, 10)


def prepare(
    folder: Path, packages: tuple[str, ...] = PACKAGES, music: str = "music|audio/track", most: int | None = None
) -> dict[Path, str]:
    """The excerpts, made once, and the package of each. They are of the files whose paths have the pattern `music`."""
    for package in packages:
        if not (folder / package).exists():
            partial = folder.with_suffix(".partial")
            partial.mkdir(parents=True, exist_ok=True)
            for number, track in enumerate(audio_files(root := debian(package))):
                is_music = re.search(music, str(track.relative_to(root)))
                if is_music and (spare := soundfile.info(track).duration - SECONDS) >= 0:
                    sound = read(track, start=spare / 2, end=spare / 2 + SECONDS, rate=RATE)
                    if sound.std() > 1e-3:  # one track is silence
                        write(partial / f"{package}-{number:03}.wav", sound)
            folder.mkdir(exist_ok=True)
            partial.rename(folder / package)
    return {path: package for package in packages for path in audio_files(folder / package)[:most]}


def by_earmark(product: Product, paths: list[Path], method: str) -> np.ndarray:
    results = product.ask("similar", paths, "--top", max(DEPTHS), "--method", method)
    return np.array([[paths.index(Path(found["path"])) for found in results[path.name]] for path in paths])


def by_musly(paths: list[Path]) -> np.ndarray:
    """Its default method, timbre with mutual proximity, with the whole collection as its style."""
    jukebox = pymusly.MuslyJukebox(method="timbre")
    tracks = [jukebox.track_from_audiodata(soundfile.read(path, dtype="float32")[0].tolist()) for path in paths]
    jukebox.set_style(tracks)
    known = list(zip(jukebox.add_tracks(tracks), tracks, strict=True))
    distances = np.array([jukebox.compute_similarity(seed, known) for seed in known])
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1)[:, : max(DEPTHS)]


def precisions(neighbours: np.ndarray, packages: list[str]) -> dict[str, float]:
    hits = np.array(packages)[neighbours] == np.array(packages)[:, None]
    return {f"p{depth}": round(hits[:, :depth].mean(), 3) for depth in DEPTHS}


def steadiness(library: Library, paths: list[Path]) -> dict[str, float]:
    """How often a changed excerpt has its original as the first neighbour."""

    def as_mp3(path: Path) -> io.BytesIO:
        file = io.BytesIO()
        soundfile.write(file, *soundfile.read(path), format="MP3", bitrate_mode="CONSTANT", compression_level=0.85)
        return io.BytesIO(file.getvalue())

    changes = {
        "40_db_down": lambda path: (read(path, rate=RATE) / 100, RATE),
        "mp3_32k": as_mp3,
        "8_khz": lambda path: (read(path, rate=8000), 8000),
        "5_s_crop": lambda path: (read(path, start=11, end=16, rate=RATE), RATE),
    }
    return {
        name: round(np.mean([library.similar(change(path), top=1)[0].path == path for path in paths]), 3)
        for name, change in changes.items()
    }


def main() -> None:
    excerpts = prepare(CACHE / "soundtracks" / "recordings")
    paths, packages = list(excerpts), list(excerpts.values())
    product = Product(CACHE / "soundtracks" / "library")
    product.index(CACHE / "soundtracks" / "recordings")
    neighbours = {method: by_earmark(product, paths, method) for method in ("default", "wmfcc", "mfcc")}
    for method, rows in (neighbours | {"musly": by_musly(paths)}).items():
        print(json.dumps({"method": method, "tracks": len(paths), **precisions(rows, packages)}))
    print(json.dumps(steadiness(Library(product.library), paths)))


if __name__ == "__main__":
    main()
