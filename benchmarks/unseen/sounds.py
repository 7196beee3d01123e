"""Find sounds of a clip's kind inside long recordings, as in the `events` trial, beside YAMNet."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.support import Material, Product
from benchmarks.trials import events
from benchmarks.unseen.material import UNSEEN, game_sounds
from benchmarks.unseen.peers import yamnet
from training.debian import audio_files

SLACK = 0.5  # half of YAMNet's window, within which it cannot place a short sound
FIRST = 5
LISTED = 10


def score(places: list[dict], asked: list[tuple[str, list[dict]]]) -> dict[str, float]:
    """`found` is the right results among the first five, as a share of five, or of all where there are fewer."""
    judged = [events.judge(places, kind, matches, SLACK) for kind, matches in asked]
    return {
        "clips": len(asked),
        "found": np.mean([hits[:FIRST].sum() / min(total, FIRST) for hits, _, total in judged]),
        "precision": np.concatenate([hits[:LISTED] for hits, _, _ in judged]).mean(),
        "some_found": np.mean([hits[:LISTED].any() for hits, _, _ in judged]),
        "no_result": np.mean([not matches for _, matches in asked]),
    }


def measure(folder: Path) -> dict[str, dict[str, float]]:
    """Each tool's figures, as the mean of `cut` and `over`."""
    truth, clips = json.loads((folder / "truth.json").read_text()), audio_files(folder / "queries")
    product, scored = Product(folder / "unseen-library"), defaultdict(list)
    for way in events.WAYS:
        product.index(folder / way)
        tools = {
            "earmark": product.ask("search", clips),
            "earmark --min-score 1": product.ask("search", clips, "--min-score", 1),
            "YAMNet": yamnet.search(clips, audio_files(folder / way), top=LISTED),
        }
        for tool, results in tools.items():
            asked = [(kind, results[clip]) for clip, kind in truth["queries"].items()]
            scored[tool].append(score(truth["places"][way], asked))
    return {tool: {name: np.mean([way[name] for way in ways]) for name in ways[0]} for tool, ways in scored.items()}


def run() -> Iterator[tuple[str, str, dict[str, float]]]:
    for tool, figures in measure(events.prepare(UNSEEN, "games", {"games": game_sounds})).items():
        yield "game sounds", tool, figures
    for tool, figures in measure(events.prepare(Material())).items():
        yield "ESC-10, which earmark was tuned on", tool, figures
