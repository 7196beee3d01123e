"""Labelled sounds for the `events` trial. Each row has a `file`, its `class` and its `source`.

The drums and the game effects are labelled by their file names. The embedding network heard none of these packages.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.support import Material
from training.debian import audio_files, debian

DRUMS = {
    "kick": r"kick|bd_|bassdrum", "snare": r"snare|^sn_", "closed hi-hat": r"hat.*clos|clos.*h|cymbal_closed",
    "tom": r"tom", "crash": r"crash|splash|china", "ride": r"ride", "cowbell": r"cowbell", "clap": r"clap",
    "hand drum": r"conga|bongo|djembe|tabla",
}  # fmt: skip
EFFECTS = {
    "explosion": r"expl|boom", "footstep": r"step|walk", "water": r"water|splash|swim", "door": r"door",
    "cry of pain": r"pain|hurt|death|ouch", "gunshot": r"shotgun|pistol|rifle|machgf|smg", "wind": r"wind",
    "ricochet": r"ric\d|ricoc",
}  # fmt: skip
_A_SOURCE = 4  # sounds of one class: a kit has dozens of layers of one drum


def everyday(material: Material) -> list[dict]:
    with (material.data / "sounds" / "labels.csv").open(newline="") as table:
        return [row | {"file": material.data / "sounds" / row["file"]} for row in csv.DictReader(table)]


def drums(material: Material) -> list[dict]:
    """A source is one kind of drum in one kit."""
    paths = [path for name in ("hydrogen-drumkits", "sonic-pi-samples") for path in audio_files(debian(name))]
    return labelled_by_name(DRUMS, ((path.parent.name, path) for path in paths))


def effects(material: Material) -> list[dict]:
    """A source is one kind of effect in one game."""
    games = ("ufoai-sound", "openarena-data", "minetest-data", "redeclipse-data", "hedgewars-data")
    paths = ((game, path) for game in games for path in audio_files(debian(game)))
    return labelled_by_name(
        EFFECTS, ((game, path) for game, path in paths if not re.search(r"(?i)music|voices", str(path)))
    )


def labelled_by_name(classes: dict[str, str], paths: Iterable[tuple[str, Path]]) -> list[dict]:
    """Rows for the files, each given with its maker, whose names fit the pattern of exactly one class."""
    found = defaultdict(list)
    for maker, path in paths:
        if len(names := [name for name, words in classes.items() if re.search(words, path.stem.lower())]) == 1:
            found[names[0], maker].append(path)
    return [
        {"file": path, "class": name, "source": f"{maker}/{name}"}
        for (name, maker), files in found.items()
        for path in files[:: -(-len(files) // _A_SOURCE)]
    ]


Sets = dict[str, Callable[[Material], list[dict]]]
SETS: Sets = {"sounds": everyday, "drums": drums, "effects": effects}
