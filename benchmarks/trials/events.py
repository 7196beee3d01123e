"""Find the places where a kind of sound is heard, given other sounds of that kind.

No query shares a source with the library, so nothing here is a copy, and no two barks are of one dog. Each event is in
the library in one of two ways: `cut` between speech and music, as in a programme, or `over` the ambience of a forest.
"""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.support import RATE, Material, Product, emptied, pink, read, write
from benchmarks.trials.event_sets import SETS, Sets
from benchmarks.trials.identify import tracks
from training.debian import audio_files, debian
from training.levels import rms

QUERIES = 5  # of each class, but never more than half of its sources
DEPTH = 100
WAYS = ("cut", "over")


def trimmed(path: Path) -> np.ndarray:
    """At most 5 s of a file at an even level, less the quiet at its ends."""
    sound = read(path)
    level = np.sqrt(np.convolve(sound**2, np.ones(220) / 220, "same").clip(0))
    heard = np.flatnonzero(level > level.max() / 30)
    sound = sound[heard[0] : heard[-1] + 1][: 5 * RATE]
    return sound * 0.05 / rms(sound)


def split(rows: list[dict], random: np.random.Generator) -> tuple[list[dict], list[dict]]:
    """Rows for the queries, each from a source of its own, and rows from all other sources for the library."""
    sizes = {source: sum(row["source"] == source for row in rows) for source in {row["source"] for row in rows}}
    queries: list[dict] = []
    for row in sorted((rows[i] for i in random.permutation(len(rows))), key=lambda row: sizes[row["source"]]):
        fresh = all(row["source"] != query["source"] for query in queries)
        room = min(QUERIES, len({other["source"] for other in rows if other["class"] == row["class"]}) // 2)
        if fresh and sum(query["class"] == row["class"] for query in queries) < room:
            queries.append(row)
    return queries, [row for row in rows if row["source"] not in {query["source"] for query in queries}]


def programme(
    events: list[np.ndarray], fillers: list[np.ndarray], random: np.random.Generator
) -> tuple[np.ndarray, list[int]]:
    parts, starts = [], []
    for event in events:
        for i in random.choice(len(fillers), 2):
            parts += [fillers[i] * random.uniform(0.5, 1.5), np.zeros(random.integers(RATE // 20, RATE // 3))]
        starts.append(sum(map(len, parts)))
        parts += [event * random.uniform(0.5, 1.5), np.zeros(random.integers(RATE // 20, RATE // 3))]
    sound = np.concatenate(parts)
    return sound + (noise := pink(len(sound), random)) * 5e-4 / rms(noise), starts


def field(
    events: list[np.ndarray], beds: list[np.ndarray], random: np.random.Generator
) -> tuple[np.ndarray, list[int]]:
    """Each event in a stretch of forest of its own, from 3 to 15 dB above it."""
    parts, starts = [], []
    for event in events:
        bed = beds[random.integers(len(beds))]
        bed, at = bed * 0.01 / rms(bed), int(random.integers(RATE, len(bed) - len(event) - RATE))
        bed[at : at + len(event)] += event / 5 * 10 ** (random.uniform(3, 15) / 20)
        starts.append(sum(map(len, parts)) + at)
        parts.append(bed)
    return np.concatenate(parts), starts


def prepare(material: Material, name: str = "sounds", sets: Sets = SETS) -> Path:
    """Write cut/ and over/ (the recordings), queries/ and truth.json, for one of `sets`."""
    folder = material.folder(f"events-{name}")
    if (folder / "truth.json").exists():
        return folder
    emptied(folder, *WAYS, "queries")
    random = np.random.default_rng(material.seed)
    queries, rows = split(sets[name](material), random)
    rows = [rows[i] for i in random.permutation(len(rows))]
    talk = [p for p in audio_files(debian(material.chatter[0])) if 30_000 < p.stat().st_size < 130_000][:150]
    with ThreadPoolExecutor(2) as pool:
        events = list(pool.map(trimmed, [row["file"] for row in rows]))
        fillers = list(pool.map(trimmed, talk))
        for tune in pool.map(read, tracks(material.absent)[:10]):
            cuts = [tune[at : at + 6 * RATE] for at in random.integers(0, len(tune) - 6 * RATE, 15)]
            fillers += [cut * 0.05 / rms(cut) for cut in cuts]
        beds = list(pool.map(read, audio_files(material.data / "forest")))
    truth: dict = {"queries": {}, "places": {way: [] for way in WAYS}}
    for number, row in enumerate(queries):
        write(folder / "queries" / f"{number:04}.wav", trimmed(row["file"]))
        truth["queries"][f"{number:04}.wav"] = row["class"]
    for number, chosen in enumerate(np.array_split(np.arange(len(rows)), 10)):
        for way, build, others in (("cut", programme, fillers), ("over", field, beds)):
            sound, starts = build([events[i] for i in chosen], others, random)
            write(folder / way / f"{number:02}.wav", sound)
            for i, at in zip(chosen, starts, strict=True):
                times = {"start": at / RATE, "end": (at + len(events[i])) / RATE}
                truth["places"][way].append({"class": rows[i]["class"], "recording": f"{number:02}.wav", **times})
    (folder / "truth.json").write_text(json.dumps(truth, indent=1))
    return folder


def judge(places: list[dict], kind: str, matches: list[dict], slack: float = 0.1) -> tuple[np.ndarray, np.ndarray, int]:
    """Whether each result has its middle in an event of that class, its score, and how many such events there are.

    The middle may lie `slack` seconds outside. A further result in an event that was already found is passed over: it
    is neither wrong nor news.
    """
    wanted = [place for place in places if place["class"] == kind]
    found, hits, scores = set(), [], []
    for match in matches[:DEPTH]:
        middle, recording = (match["start"] + match["end"]) / 2, Path(match["path"]).name
        around = (p for p in wanted if p["recording"] == recording and p["start"] - slack <= middle <= p["end"] + slack)
        event = next(((recording, place["start"]) for place in around), None)
        if event is None or event not in found:
            found.add(event)
            hits.append(event is not None)
            scores.append(match["score"])
    return np.array(hits, float), np.array(scores), len(wanted)


def score(places: list[dict], asked: list[tuple[str, list[dict]]]) -> dict[str, float]:
    """From a class and its results for each query: the ranking's quality, and that of the results of 2.5 or more."""
    figures, right, called, wanted = defaultdict(list), 0.0, 0, 0
    for kind, matches in asked:
        hits, scores, total = judge(places, kind, matches)
        figures["p5"].append(hits[:5].sum() / 5)
        figures["map"].append((hits * hits.cumsum() / np.arange(1, len(hits) + 1)).sum() / total)
        right, called, wanted = right + hits[scores >= 2.5].sum(), called + int((scores >= 2.5).sum()), wanted + total
    means = {name: float(np.mean(values)) for name, values in figures.items()}
    return means | {"precision": float(right / max(called, 1)), "recall": float(right / wanted)}


def run(material: Material, options: list[str], name: str = "sounds", together: bool = False) -> dict[str, float]:
    """With `together`, the five queries of a class are the examples of one search."""
    folder = prepare(material, name)
    truth, figures = json.loads((folder / "truth.json").read_text()), {}
    deep = ["--top", DEPTH, "--min-score", 1, *options]
    for way in WAYS:
        product = Product(folder / "library")
        product.index(folder / way)
        if together:
            asked = []
            for kind in sorted(set(truth["queries"].values())):
                examples = [folder / "queries" / query for query, its in truth["queries"].items() if its == kind]
                lines = product.call("search", *examples, "--together", "--library", product.library, "--json", *deep)
                asked.append((kind, [json.loads(line) for line in lines.splitlines()]))
        else:
            results = product.ask("search", audio_files(folder / "queries"), *deep)
            asked = [(kind, results[query]) for query, kind in truth["queries"].items()]
        figures |= {f"{way}_{figure}": value for figure, value in score(truth["places"][way], asked).items()}
    return figures
