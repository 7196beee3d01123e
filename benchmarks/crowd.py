"""What the indexes lose among 1,000 hours: the `events` and `spoken` trials in `benchmarks.scale`'s large library.

    python -m benchmarks.scale hours 50 && python -m benchmarks.scale analyses 1000
    python -m benchmarks.crowd

Each trial's first ten results are scored three times: `alone` with its own recordings, in the `crowd`, and there by a
search that sees `every_place`. `p5` and `new_p10` rank with `--min-score 1`, as the trials do. `precision` and `shown`,
the mean number of results, are at the default threshold.
"""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import earmark
from benchmarks import every_place, scale
from benchmarks.support import Material
from benchmarks.trials import events, spoken
from earmark.library.queries import Example, Query
from earmark.library.search import search
from earmark.perception.scale import SIMILAR
from earmark.storage.parts import Part
from earmark.storage.snapshot import Snapshot

Ask = Callable[[Sequence[Path], float], list[list[dict]]]


class Without:
    """A snapshot less the recordings under one folder. `cut` and `over` hold the same events, so one must go."""

    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        pairs = zip(snapshot.parts(), snapshot.parts(folder), strict=True)
        self._snapshot, self._parts = snapshot, [replace(one, wanted=one.wanted & ~its.wanted) for one, its in pairs]

    def parts(self, under: None = None) -> list[Part]:
        return self._parts

    def __getattr__(self, name: str) -> Any:
        return getattr(self._snapshot, name)


def asked(snapshot: Snapshot, clips: Sequence[Path], min_score: float) -> list[list[dict]]:
    return [[asdict(m) for m in search(snapshot, Query(like=[Example(clip)], min_score=min_score))] for clip in clips]


def searches(recordings: Path, crowd: Snapshot, clips: Sequence[Path], chosen: Sequence[str]) -> Iterator[tuple]:
    """Each search's name, its results with no threshold, and those at the default one."""
    if "alone" in chosen:
        (library := earmark.Library(recordings.parent / f"kept-{recordings.name}")).add(recordings)
        yield "alone", *map(partial(asked, library.store.snapshot(), clips), (1, SIMILAR))
    if "crowd" in chosen:
        yield "crowd", *map(partial(asked, crowd, clips), (1, SIMILAR))
    if "every_place" in chosen:
        with every_place.searching(crowd.parts(), clips):
            ranked = asked(crowd, clips, 1)
        yield "every_place", ranked, [[match for match in found if match["score"] >= SIMILAR] for found in ranked]


def event_figures(crowd: Snapshot, chosen: Sequence[str]) -> Iterator[dict]:
    folder = events.prepare(Material())
    truth = json.loads((folder / "truth.json").read_text())
    clips, kinds = [folder / "queries" / name for name in truth["queries"]], truth["queries"].values()
    for way, other in zip(events.WAYS, events.WAYS[::-1], strict=True):
        for name, *both in searches(folder / way, Without(crowd, scale.UNPLUGGED / other), clips, chosen):
            ranked, shown = (events.score(truth["places"][way], list(zip(kinds, one, strict=True))) for one in both)
            figures = {"p5": ranked["p5"], "precision": shown["precision"], "shown": np.mean(list(map(len, both[1])))}
            yield {"trial": f"events {way}", "search": name, **figures}


def word_figures(crowd: Snapshot, chosen: Sequence[str]) -> Iterator[dict]:
    folder = spoken.prepare(Material())
    queries = json.loads((folder / "truth.json").read_text())["queries"]
    queries = {name: about for name, about in queries.items() if about["voice"] == "new"}
    for name, *both in searches(folder / "recordings", crowd, [folder / "queries" / name for name in queries], chosen):
        ranked, shown = (spoken.score(folder, dict(zip(queries, one, strict=True)), queries) for one in both)
        figures = {"new_p10": ranked["new_p10"], "precision": shown["new_precision"]}
        yield {"trial": "spoken", "search": name, **figures, "shown": np.mean(list(map(len, both[1])))}


def main() -> None:
    trials, kinds = {"events": event_figures, "spoken": word_figures}, ["alone", "crowd", "every_place"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--library", default="analyses-1000", help="its name in $EARMARK_SCALE")
    parser.add_argument("--trials", nargs="+", choices=trials, default=trials)
    parser.add_argument("--searches", nargs="+", choices=kinds, default=kinds)
    arguments = parser.parse_args()
    crowd = earmark.Library(scale.HOME / arguments.library).store.snapshot()
    for trial in arguments.trials:
        for line in trials[trial](crowd, arguments.searches):
            print(json.dumps({k: v if isinstance(v, str) else round(v, 3) for k, v in line.items()}), flush=True)


if __name__ == "__main__":
    main()
