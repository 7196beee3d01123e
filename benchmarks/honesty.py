"""Does the default threshold mean what it says? Every search here has no option but, for Table IX, a long list.

    python -m benchmarks.honesty

The material is the trials', on which no model was trained.
"""

import json
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

import earmark
from benchmarks.support import Material, standard_library, write
from benchmarks.trials import identify, spoken
from earmark.audio import RATE
from earmark.audio.decoder import read
from earmark.csv_tables import read_table
from training.debian import audio_files, debian
from training.folders import DATA
from training.levels import rms

MATERIAL = Material()
CLIPS = 60  # of each kind


def _some(paths: list[Path], count: int = CLIPS) -> list[Path]:
    return list(np.random.default_rng(0).permutation(paths)[:count])


def _library(name: str, *paths: Path) -> earmark.Library:
    library = earmark.Library(MATERIAL.folder("honesty") / name)
    library.add(*paths)
    return library


def unrelated() -> dict[str, dict[str, float]]:
    """By library and kind of clip, the share of clips that get any result.

    The target is 0.05 or less for speech, and 0.15 for everyday sounds.
    """
    prompts = [debian(name) for name in MATERIAL.chatter]
    clips = {
        "words": _some(audio_files(DATA / "words"), 2 * CLIPS),
        "everyday sounds": audio_files(DATA / "sounds"),
    }
    phrases = {"phrases": _some([path for path in audio_files(prompts[0]) if "silence" not in path.parts])}
    standard = identify.prepare(MATERIAL)
    large = standard_library(standard)
    libraries = {
        "5.5 hours of music and Czech speech": (large, None, clips | phrases),
        "one recording of those": (large, _some(audio_files(standard / "recordings"))[0], clips | phrases),
        "an hour of Spanish and Russian prompts": (_library("prompts", *prompts), None, clips),
    }
    return {
        name: {kind: _mean([bool(library.search(c, under=under)) for c in some]) for kind, some in kinds.items()}
        for name, (library, under, kinds) in libraries.items()
    }


def retakes() -> dict[str, float]:
    """The share of words that find another take by their voice. The target is 0.9 or more.

    With `one take`, a recording holds each word once, so the clip must find that very take.
    """
    voices = sorted({path.stem.split("_")[1] for path in audio_files(DATA / "words")})
    figures = {}
    for name, takes in [("one take", 1), ("ten takes", 10)]:
        folder = MATERIAL.folder("honesty") / name
        said = {voice: _recite(folder / f"{voice}.wav", voice, takes) for voice in voices}
        library, found, others = _library(f"{name} library", folder), [], []
        for voice, word, take in ((v, w, t) for v in voices for w in range(10) for t in range(10, 14)):
            matches = library.search(DATA / "words" / f"{word}_{voice}_{take}.flac", under=folder / f"{voice}.wav")
            heard = [said[voice][int((match.start + match.end) / 2 * RATE)] for match in matches]
            found.append(word in heard)
            others.append(bool(set(heard) - {word}))
        figures |= {name: _mean(found), f"{name}: another word too": _mean(others)}
    return figures


def _recite(path: Path, voice: str, takes: int) -> np.ndarray:
    """Write a voice's first takes of every word, with pauses, and give the word that each sample belongs to."""
    random = np.random.default_rng(0)
    words = [
        (word, read(DATA / "words" / f"{word}_{voice}_{take}.flac")) for take in range(takes) for word in range(10)
    ]
    pieces = [np.pad(sound * 0.05 / rms(sound), random.integers(RATE // 20, RATE // 5, 2)) for _, sound in words]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, np.concatenate(pieces) + random.normal(0, 3e-4, sum(map(len, pieces))), RATE)
    return np.repeat([word for word, _ in words], [len(piece) for piece in pieces])


@cache
def table_9() -> list[dict]:
    """Precision and recall at the default threshold. The paper's data were pairs from broadcasts, and ours are not."""
    folder = spoken.prepare(MATERIAL)
    library, truth = standard_library(folder), json.loads((folder / "truth.json").read_text())
    counts = {kind: Counter() for kind in ("speech, known voice", "speech, new voice", "everyday sounds")}
    for query, about in truth["queries"].items():
        matches = library.search(folder / "queries" / query, top=100)
        places = [place for place in truth["places"] if place["word"] == about["word"]]
        right = sum(any(_lies_in(match, place) for match in matches) for place in places)
        counts[f"speech, {about['voice']} voice"].update(right=right, given=len(matches), wanted=len(places))
    labels = {row.path("file"): row.text("class") for row in read_table(DATA / "sounds/labels.csv", ("file", "class"))}
    library, sizes = _library("sounds", DATA / "sounds"), Counter(labels.values())
    for path, label in labels.items():
        given = {match.path for match in library.search(path, top=100)} - {path}
        right = sum(labels[other] == label for other in given)
        counts["everyday sounds"].update(right=right, given=len(given), wanted=sizes[label] - 1)
    return [
        {"material": kind, "precision": n["right"] / max(n["given"], 1), "recall": n["right"] / n["wanted"]}
        for kind, n in counts.items()
    ]


def _lies_in(match: earmark.Match, place: dict) -> bool:
    return match.path.name == place["recording"] and place["start"] <= (match.start + match.end) / 2 <= place["end"]


def _mean(flags: list[bool]) -> float:
    return round(float(np.mean(flags)), 3)


if __name__ == "__main__":
    print(json.dumps({"unrelated": unrelated(), "retakes": retakes(), "table_9": table_9()}, indent=1))
