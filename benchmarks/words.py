"""Spoken words beyond the trial's own library: `python -m benchmarks.words splits`, and `growth`.

`splits` runs `spoken` with every pair of the six voices as the new ones. `growth` searches, with no options, in ever
more Czech and Dutch dialogue. No model was trained on any of it.
"""

import json
import shutil
import sys
from itertools import combinations
from pathlib import Path

import numpy as np

import earmark
from benchmarks.support import Material, emptied, write
from benchmarks.trials import spoken
from earmark.audio import RATE
from earmark.audio.decoder import read
from training.debian import audio_files, debian
from training.folders import DATA

SPEEDS = (1.0, 0.85, 1.15, 0.92, 1.08)  # each gives the dialogue other voices, and so other chance matches


def splits() -> None:
    voices = sorted({path.stem.split("_")[1] for path in audio_files(DATA / "words")})
    rows = []
    for seed, pair in enumerate(combinations(voices, 2)):
        material = Material(name="split", seed=seed, new_voices=pair)
        shutil.rmtree(material.folder("spoken"), ignore_errors=True)
        rows.append({name: value for name, value in spoken.run(material, []).items() if "seconds" not in name})
        print(json.dumps({"new": pair, **{name: round(value, 3) for name, value in rows[-1].items()}}), flush=True)
    for name, summary in (("mean", np.mean), ("worst", min)):
        print(json.dumps({"of": name, **{key: round(summary([row[key] for row in rows]), 3) for key in rows[0]}}))


def _talk(folder: Path) -> list[Path]:
    """A folder of the dialogue for each speed."""
    if not (folder / "done").exists():
        emptied(folder, *map(str, SPEEDS))
        for tongue in ("cs", "nl"):
            paths = [path for path in audio_files(debian(f"fillets-ng-data-{tongue}")) if path.stat().st_size > 5000]
            for number, some in enumerate(np.array_split(paths, 20)):
                sound = np.concatenate([read(path) for path in some])
                for speed in SPEEDS:
                    write(folder / str(speed) / f"{tongue}-{number}.wav", sound, round(speed * RATE))
        (folder / "done").touch()
    return [folder / str(speed) for speed in SPEEDS]


def growth() -> None:
    """The share of digits that get a result where none is said, and the `spoken` trial among the same talk."""
    material = Material()
    trial, talk = spoken.prepare(material), _talk(material.folder("growth") / "talk")
    shutil.rmtree(path := material.folder("growth") / "library", ignore_errors=True)
    library, clips, digits = earmark.Library(path), audio_files(trial / "queries"), trial / "recordings"
    for added in ([talk[0] / "cs-0.wav"], talk[:1], talk[1:]):
        library.add(*added)
        by_chance = np.mean([bool(library.search(clip, under=talk[0].parent)) for clip in clips])
        library.add(digits)
        found = {clip.name: library.search(clip, top=spoken.DEPTH, min_score=1) for clip in clips}
        figures = spoken.score(trial, {name: list(map(vars, matches)) for name, matches in found.items()})
        hours = library.info().seconds / 3600
        print(json.dumps({k: round(v, 3) for k, v in {"hours": hours, "by_chance": by_chance, **figures}.items()}))


if __name__ == "__main__":
    {"splits": splits, "growth": growth}[sys.argv[1]]()
