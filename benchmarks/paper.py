"""The experiments of the perceptual-similarity paper on our data, as Markdown tables: `python -m benchmarks.paper`."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks import listeners
from benchmarks.cascade import clip_of
from benchmarks.support import Material, excerpts, standard_library
from benchmarks.trials import identify, spoken
from earmark import Cascade
from earmark.features.blocks import STEP_SECONDS
from earmark.passages import index
from earmark.passages import votes as voting
from earmark.passages.settings import IndexSettings, Stage
from training.debian import audio_files

MISS_RATES = (0.02, 0.05, 0.08, 0.10)
UNIT_SECONDS = index.UNIT_STEPS * STEP_SECONDS
CLIP_SECONDS = (2, 3.25, 9, 17, 27, 135)


def print_markdown(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def _cell(value: object) -> object:
    return f"{value:.3f}" if isinstance(value, float) else ", ".join(value) if isinstance(value, tuple) else value


def listening_tables(tables: Mapping[str, Callable[[], list[dict]]]) -> None:
    for number, table in tables.items():
        rows = table()
        print_markdown(f"Table {number}", list(rows[0]), (list(map(_cell, row.values())) for row in rows))


class IndexTrial:
    """Stage 0 alone on `spoken`. Each place of a clip's word should pass; each other stretch as long should not."""

    def __init__(self, folder: Path) -> None:
        truth, snapshot = json.loads((folder / "truth.json").read_text()), standard_library(folder).store.snapshot()
        self.parts = snapshot.parts()
        self.clips = [
            (truth["queries"][path.name]["word"], voting.Voters.of(clip_of(path), "voice"))
            for path in audio_files(folder / "queries")
        ]
        names = {number: one.path.name for part in self.parts for number, one in snapshot.recordings(part.ids).items()}
        self.middles: list[dict[str, list[int]]] = [defaultdict(list) for _ in self.parts]
        for part, middles in zip(self.parts, self.middles, strict=True):
            origins = dict(zip(map(names.get, part.ids.tolist()), part.indexes["passages"]["units"], strict=False))
            for place in (place for place in truth["places"] if place["recording"] in origins):
                unit = round((place["start"] + place["end"]) / 2 / UNIT_SECONDS)
                middles[place["word"]].append(origins[place["recording"]] + unit)

    def row(self, settings: IndexSettings, cascade: Cascade) -> list[str]:
        """False alarms at each miss rate, the area under that curve, and the time for a clip."""
        wanted, unwanted, seconds = [], [], 0.0
        for part, middles in zip(self.parts, self.middles, strict=True):
            built = index.build(part.tables, {}, asdict(settings))
            for word, voters in self.clips:
                began = time.process_time()
                votes = voting.votes(built, voters, cascade)[voters.span - voters.span // 2 :] / len(voters.numbers)
                seconds += time.process_time() - began
                around = (np.array(middles[word], int)[:, None] + np.arange(-3, 4)).clip(0, len(votes) - 1)
                wanted.append(votes[around].max(axis=1))
                others = np.delete(votes, around.ravel())
                unwanted.append(np.maximum.reduceat(others, np.arange(0, len(others), around.shape[1])))
        hits, others = np.sort(np.concatenate(wanted)), np.sort(np.concatenate(unwanted))
        alarms = 1 - np.searchsorted(others, hits) / len(others)  # when the threshold lets each hit just pass
        rates = [f"{100 * alarms[int(miss * len(hits))]:.1f}" for miss in MISS_RATES]
        return [*rates, f"{alarms.mean():.4f}", f"{1000 * seconds / len(self.clips):.2f}"]


def index_tables(material: Material) -> None:
    trial = IndexTrial(spoken.prepare(material))
    figures = [*(f"False alarms (%) at {miss:.0%} missed" for miss in MISS_RATES), "Area", "ms"]
    pairs = [(2, 2), (2, 3), (3, 2), (3, 3)]
    rows = ([d, q, *trial.row(IndexSettings(classes=64, nbest=d), Cascade(nbest=q, shift=1))] for d, q in pairs)
    print_markdown("Table VI: n-best labels, with 64 classes and NT 1", ["nbestD", "nbestQ", *figures], rows)
    sizes = [(classes, shift) for classes in (64, 128) for shift in range(4)]
    table = [[c, s, *trial.row(IndexSettings(classes=c, nbest=3), Cascade(nbest=2, shift=s))] for c, s in sizes]
    table.append(["defaults", "", *trial.row(IndexSettings(), Cascade())])
    table.append(["defaults, s1", "", *trial.row(IndexSettings(), Cascade(score="s1"))])
    print_markdown("Table VII: classes and shift, with nbestD 3 and nbestQ 2", ["nCluster", "NT", *figures], table)


def time_table(material: Material) -> None:
    folder = identify.prepare(material)
    library, rows = standard_library(folder), []
    for seconds in CLIP_SECONDS:
        runs: list[list[Stage]] = []
        for clip in excerpts(folder / "recordings", seconds, 9):
            runs.append([])
            library.search(clip, explain=runs[-1].append)
        whole = [run for run in runs if len(run) == max(map(len, runs))]
        times = np.median([[1000 * stage.seconds for stage in run] for run in whole], axis=0)
        rows.append([seconds, *(f"{value:.1f}" for value in (*times, times.sum()))])
    print_markdown("Table X: milliseconds by stage", ["Clip (s)", *(stage.name for stage in whole[0]), "all"], rows)


if __name__ == "__main__":
    listening_tables({"II": listeners.table_2, "III": listeners.table_3, "IV": listeners.table_4})
    index_tables(Material())
    listening_tables({"VIII": listeners.table_8})
    time_table(Material())
