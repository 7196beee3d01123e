"""Does a plain search put a clean or re-encoded excerpt first, at its place? `python -m benchmarks.excerpts`."""

import json

from benchmarks.support import Material, standard_library
from benchmarks.trials import identify

CONDITIONS = ("clean-1s", "mp3-2s", "mp3-5s")


def run(material: Material) -> dict[str, int]:
    """Of the clips, those whose first result scores 3.5 in their recording; and of those, where the true place is."""
    folder = identify.prepare(material)
    library, counts = standard_library(folder), dict.fromkeys(("clips", "first", "at_its_place", "place_listed"), 0)
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        if truth["condition"] in CONDITIONS:
            matches = library.search(folder / "queries" / name)
            right = [match.path.name == truth["recording"] and match.score >= 3.5 for match in matches]
            near = [abs(match.start - match.query_start - truth["start"]) <= 0.1 for match in matches]
            placed = [all(both) for both in zip(right, near, strict=True)]
            for figure, met in zip(counts, (True, any(right[:1]), any(placed[:1]), any(placed)), strict=True):
                counts[figure] += met
    return counts


if __name__ == "__main__":
    print(json.dumps(run(Material())))
