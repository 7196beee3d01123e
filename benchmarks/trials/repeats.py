"""With no clip, find what recurs across a podcast's episodes: its intro, outro, adverts and stings."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from benchmarks.support import RATE, Material, Product, emptied, transform
from benchmarks.trials.airings import level, music
from benchmarks.trials.identify import scenes

EPISODES = 12
SECONDS = {"intro": 15, "outro": 10, "sting-1": 3, "sting-2": 4, "advert-1": 20, "advert-2": 20, "advert-3": 15}
SPOKEN_SECONDS = {"disclaimer": 6, "host-read": 20}


def prepare(material: Material) -> Path:
    """Write episodes/ and truth.json, once. No stretch of the talk between the items is used twice."""
    folder = material.folder("repeats")
    if (folder / "truth.json").exists():
        return folder
    emptied(folder, "episodes")
    random = np.random.default_rng(material.seed)
    talk, used = np.concatenate(scenes(material.voices)), 0

    def speech(seconds: float) -> np.ndarray:
        nonlocal used
        used += int(seconds * RATE)
        return level(talk[used - int(seconds * RATE) : used])

    tunes = music(material, len(SECONDS), 20, random)
    items = {name: tune[: seconds * RATE] for (name, seconds), tune in zip(SECONDS.items(), tunes, strict=True)}
    items |= {name: 0.4 * items[name] + speech(SECONDS[name]) for name in SECONDS if name.startswith("advert")}
    items |= {name: speech(seconds) for name, seconds in SPOKEN_SECONDS.items()}
    places: dict[str, list[dict]] = {name: [] for name in items}
    for number in range(EPISODES):
        parts, file = [], f"{number:02}.mp3"
        middle = random.choice([name for name in items if name not in ("intro", "outro")], 5)
        for name in ["intro", *map(str, middle), "outro"]:
            parts.append(speech(random.uniform(5, 45)))
            sound, at = items[name] * random.uniform(0.6, 1.4), sum(map(len, parts))
            if name == "intro":  # the host comes in over its end
                sound[-5 * RATE :] += speech(5)
            places[name].append({"recording": file, "start": at / RATE, "end": (at + len(sound)) / RATE})
            parts.append(sound)
        transform(
            np.concatenate(parts), "-b:a", str(random.choice(["48k", "64k", "96k"])), to=folder / "episodes" / file
        )
    (folder / "truth.json").write_text(json.dumps({k: v for k, v in places.items() if len(v) > 1}, indent=1))
    return folder


def agrees(place: dict, true: dict) -> bool:
    apart = max(abs(place["start"] - true["start"]), abs(place["end"] - true["end"]))
    return Path(place["path"]).name == true["recording"] and apart <= 1


def score(folder: Path, repeats: list[list[dict]]) -> dict[str, float]:
    """Each item is credited with one repeat: the one that has most of its places, with both edges within a second."""
    truth = json.loads((folder / "truth.json").read_text()).values()
    right = sum(
        max((sum(any(agrees(place, true) for place in places) for true in item) for places in repeats), default=0)
        for item in truth
    )
    return {"recall": right / sum(map(len, truth)), "precision": right / max(sum(map(len, repeats)), 1)}


def run(material: Material, options: list[str]) -> dict[str, float]:
    folder = prepare(material)
    product = Product(folder / "library")
    product.index(folder / "episodes")
    lines = product.call("repeats", "--library", product.library, "--json", *options).splitlines()
    return score(folder, [json.loads(line)["places"] for line in lines]) | {"seconds": product.seconds["repeats"]}
