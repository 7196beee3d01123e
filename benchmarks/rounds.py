"""Does a search learn from its own results? `python -m benchmarks.rounds [sounds|drums|effects]`

Each query of the `events` trial is asked four times. After each of the first three, its ten best new results are marked
right or wrong by the labels and join the examples. The figure is the mean average precision on what is not yet marked,
beside that of the clip alone on the very same places.
"""

import json
import sys

import numpy as np

import earmark
from benchmarks.support import Material
from benchmarks.trials import events

ROUNDS, REVIEWED = 3, 10


def _holds(place: dict, match: earmark.Match) -> bool:
    middle = (match.start + match.end) / 2
    return place["recording"] == match.path.name and place["start"] - 0.1 <= middle <= place["end"] + 0.1


def _average_precision(places: list[dict], kind: str, matches: list[earmark.Match], seen: list[earmark.Match]) -> float:
    marked = [{"recording": match.path.name, "start": match.start, "end": match.end} for match in seen]
    marked += [place for place in places if any(_holds(place, match) for match in seen)]
    left = [place for place in places if place not in marked and place["class"] == kind]
    new = [vars(match) for match in matches if not any(_holds(place, match) for place in marked)]
    return events.score(left, [(kind, new)])["map"] if left else np.nan


def run(material: Material, name: str) -> dict[str, list[float]]:
    folder, figures = events.prepare(material, name), {}
    truth, deep = json.loads((folder / "truth.json").read_text()), {"top": events.DEPTH, "min_score": 1}
    for way in events.WAYS:
        library, places, rows = earmark.Library(folder / f"kept-{way}"), truth["places"][way], []
        library.add(folder / way)
        for query, kind in truth["queries"].items():
            clip, right, wrong = folder / "queries" / query, [], []
            alone = taught = library.search(clip, top=events.DEPTH + ROUNDS * REVIEWED, min_score=1)
            for _ in range(ROUNDS):
                for match in taught[:REVIEWED]:
                    is_right = any(place["class"] == kind and _holds(place, match) for place in places)
                    (right if is_right else wrong).append(match)
                taught = library.search(clip, *right, unlike=wrong, **deep)
                rows.append([_average_precision(places, kind, found, right + wrong) for found in (alone, taught)])
        means = np.nanmean(np.reshape(rows, (-1, ROUNDS, 2)), axis=0).round(3)
        figures |= {f"{way}_alone": means[:, 0].tolist(), f"{way}_taught": means[:, 1].tolist()}
    return figures


if __name__ == "__main__":
    print(json.dumps(run(Material(), sys.argv[1] if sys.argv[1:] else "sounds")))
