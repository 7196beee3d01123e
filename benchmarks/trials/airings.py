"""Log a programme whose adverts come in versions: one row for each airing, of the right version.

Each campaign has one music bed and four spots: a script, that script with 3 s of other words, another script, and a
cut-down. The programme also holds spots that are cut short, the beds as songs, and beds under a script that the library
lacks. The last two must get no row.
"""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from benchmarks.support import RATE, Material, Product, emptied, read, transform, write
from benchmarks.trials.broadcast import RADIO, repeats_itself
from benchmarks.trials.identify import excerpt, scenes, tracks
from training.levels import rms

CAMPAIGNS = 8
ITEMS = 120
LENGTH = 20 * RATE


def level(sound: np.ndarray, to: float = 0.1) -> np.ndarray:
    return sound * to / rms(sound)


def music(material: Material, count: int, seconds: int, random: np.random.Generator) -> list[np.ndarray]:
    """Stretches of as many different tracks, none of which loops."""
    found: list[np.ndarray] = []
    for source in random.permutation(tracks(material.music)):
        if len(found) < count and len(tune := read(source)) > (seconds + 5) * RATE:
            sound = excerpt(tune, seconds, random)[1]
            found += [] if repeats_itself(sound) else [level(sound)]
    return found


def prepare(material: Material) -> Path:
    """Write spots/, programme.mp3 and truth.json, once."""
    folder = material.folder("airings")
    if (folder / "truth.json").exists():
        return folder
    emptied(folder, "spots")
    random = np.random.default_rng(material.seed)
    talk = np.concatenate(scenes(material.voices))
    lines = (level(talk[at : at + LENGTH]) for at in range(0, len(talk) - LENGTH, LENGTH))
    songs, spots = music(material, CAMPAIGNS, 30, random), {}
    for number, song in enumerate(songs):
        bed, script, at = 0.4 * song[5 * RATE :][:LENGTH], next(lines), int(random.integers(2, 16)) * RATE
        changed = np.r_[script[:at], excerpt(next(lines), 3, random)[1], script[at + 3 * RATE :]]
        spots |= {f"{number}-monday.wav": bed + script, f"{number}-friday.wav": bed + changed}
        spots[f"{number}-other.wav"] = bed + next(lines)
        spots[f"{number}-short.wav"] = np.r_[(bed + script)[: 5 * RATE], (bed + script)[-5 * RATE :]]
    for name, sound in spots.items():
        write(folder / "spots" / name, sound)
    parts, airings = [], []
    for _ in range(ITEMS):
        if random.random() < 0.6:  # else back to back, as in a break
            parts.append(next(lines)[: random.integers(3 * RATE, LENGTH)])
        how = random.choice(["whole", "cut short", "song", "unknown"], p=[0.65, 0.1, 0.15, 0.1])
        song, name = songs[random.integers(len(songs))], str(random.choice(list(spots)))
        if how in ("song", "unknown"):
            parts.append(song if how == "song" else 0.4 * song[5 * RATE :][:LENGTH] + next(lines))
            continue
        name = name if how == "whole" else f"{name.split('-')[0]}-other.wav"
        sound, at = spots[name][: LENGTH if how == "whole" else 12 * RATE], sum(map(len, parts))
        airings.append(
            {"spot": name, "start": at / RATE, "end": (at + len(sound)) / RATE, "complete": bool(how == "whole")}
        )
        parts.append(sound)
    transform(np.concatenate(parts), "-af", RADIO, "-b:a", "48k", to=folder / "programme.mp3")
    (folder / "truth.json").write_text(json.dumps(airings, indent=1))
    return folder


def score(folder: Path, rows: list[dict]) -> dict[str, float]:
    """A row is right when it names the spot of an unclaimed airing, with both edges within a second."""
    left = json.loads((folder / "truth.json").read_text())
    total, flags = len(left), []
    for row in rows:
        for airing in left:
            apart = max(abs(row["query_start"] - airing["start"]), abs(row["query_end"] - airing["end"]))
            if airing["spot"] == Path(row["path"]).name and apart <= 1:
                flags.append(row.get("complete") == airing["complete"])
                left.remove(airing)
                break
    return {
        "recall": len(flags) / total,
        "precision": len(flags) / max(len(rows), 1),
        "complete": float(np.mean(flags or [0])),
    }


def run(material: Material, options: list[str]) -> dict[str, float]:
    """With the option `--same`, the rows are those of `search --same`, for comparison."""
    folder = prepare(material)
    product, verb = Product(folder / "library"), "search" if "--same" in options else "log"
    product.index(folder / "spots")
    rows = product.ask(verb, [folder / "programme.mp3"], *options)["programme.mp3"]
    return score(folder, rows) | {"seconds": product.seconds[verb]}
