"""Does a model that is trained on rated results search better than the shipped one, and never much worse?

    python -m benchmarks.rated_results [--seeds 10] [TASTE...]

For each seed, 15 clips are drawn from a library, and a script rates their ten best results from the data set's labels:
4 where the label is the clip's, and otherwise 1. `earmark.train` learns from those. Both models then search with the
test clips, which are never among the 15. A clip's own recording, and others cut from its source, do not count.
"""

import argparse
import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import earmark
from earmark.library.results import Match
from training.folders import DATA

RATED_CLIPS = 15
TEST_CLIPS = 60
PAGE = 10
TASTES = {"word": "words", "speaker": "words", "class": "sounds"}
"""The label that the ratings follow, and the data set that has it."""


@dataclass(frozen=True, eq=False)
class LabelledLibrary:
    """An indexed data set, with each file's labels and source."""

    library: earmark.Library
    labels: dict[Path, dict[str, str]]

    def page(self, clip: Path, model: Path | None = None) -> list[Match]:
        """The best passage of each of the ten best recordings from other sources."""
        kin = {path for path, labels in self.labels.items() if labels["source"] == self.labels[clip]["source"]}
        best: dict[Path, Match] = {}
        for match in self.library.search(clip, top=2 * PAGE + len(kin), min_score=1, model=model):
            if match.path not in kin:
                best.setdefault(match.path, match)
        return list(best.values())[:PAGE]

    def is_right(self, clip: Path, match: Match, taste: str) -> bool:
        return self.labels[clip][taste] == self.labels[match.path][taste]


def labelled(name: str) -> dict[Path, dict[str, str]]:
    """300 spoken digits (five takes of each by six speakers), or the 240 sounds."""
    folder = (DATA / name).resolve()
    if name == "sounds":
        with next(folder.glob("*.csv")).open(encoding="utf-8") as table:
            return {folder / row["file"]: row for row in csv.DictReader(table)}
    parts = {path: path.stem.split("_") for path in sorted(folder.glob("*_[0-4].flac"))}
    return {path: {"word": word, "speaker": who, "source": path.stem} for path, (word, who, _) in parts.items()}


@cache
def indexed(name: str, scratch: Path) -> LabelledLibrary:
    library, labels = earmark.Library(scratch / name), labelled(name)
    library.add(*labels, jobs=1)
    return LabelledLibrary(library, labels)


@cache
def shipped_page(data: LabelledLibrary, clip: Path) -> list[Match]:
    return data.page(clip)


def figures(data: LabelledLibrary, pages: dict[Path, list[Match]], taste: str) -> dict[str, float]:
    """Precision at 10, and how many wrong results are called almost the same."""
    judged = [(data.is_right(clip, match, taste), match.score) for clip, page in pages.items() for match in page]
    return {
        "precision": round(sum(right for right, _ in judged) / (PAGE * len(pages)), 3),
        "wrong from 3.5": sum(not right and score >= 3.5 for right, score in judged),
    }


def write_ratings(table: Path, data: LabelledLibrary, clips: list[Path], taste: str) -> None:
    with table.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["a", "b", "score", "b_start", "b_end"])
        for clip in clips:
            for match in shipped_page(data, clip):
                rows.writerow([clip, match.path, 4 if data.is_right(clip, match, taste) else 1, match.start, match.end])


def runs(taste: str, seeds: range, scratch: Path) -> Iterator[dict]:
    """The shipped model's figures, then those of the model that each seed's ratings give, advised or not."""
    data = indexed(TASTES[taste], scratch)
    shuffled = list(np.random.default_rng(0).permutation(list(data.labels)))
    tests, others = shuffled[:TEST_CLIPS], shuffled[TEST_CLIPS:]
    yield {"model": "shipped", **figures(data, {clip: shipped_page(data, clip) for clip in tests}, taste)}
    for seed in seeds:
        table, model = scratch / "ratings.csv", scratch / f"{taste}-{seed}.json"
        write_ratings(table, data, list(np.random.default_rng(seed).choice(others, RATED_CLIPS, replace=False)), taste)
        try:
            training = earmark.train(table, output=model)
        except earmark.EarmarkError as error:  # nearly every result was right
            yield {"seed": seed, "refused": str(error)}
            continue
        found = figures(data, {clip: data.page(clip, model) for clip in tests}, taste)
        yield {"seed": seed, **found, "learned": training.learned, "advised": training.advised}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tastes", nargs="*", metavar="TASTE", help=", ".join(TASTES))
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for taste in options.tastes or TASTES:
            for run in runs(taste, range(options.seeds), Path(scratch)):
                print(json.dumps({"taste": taste, **run}), flush=True)


if __name__ == "__main__":
    main()
