"""Algorithm 1 of the perceptual-similarity paper: sequential floating forward selection (SFFS)."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from earmark.errors import ModelError
from earmark.perception.distances import DISTANCES
from earmark.perception.profiles import PROPERTIES

Features = tuple[str, ...]


def _numbered(*numbers: int) -> Features:
    return tuple(DISTANCES[number - 1] for number in numbers)


STARTS = {"U1": _numbered(10, 11), "U2": _numbered(14, 15), "U3": _numbered(16, 17)}
"""Where the paper starts from (Table III): LSP, MFCC and PLP, each with its delta."""
NAMED = {
    **STARTS,
    "S1": _numbered(5, 9, 10, 12, 16, 21, 23),
    "S2": _numbered(2, 8, 9, 14, 15),
    "general": ("chroma", "loudness", "mfcc", *PROPERTIES, "embedding"),
    "frames": ("chroma", "loudness", "mfcc", *PROPERTIES),
    "speech": ("mfcc_liftered", "words"),
}
"""The paper's sets, and those of the shipped models."""


def parse_features(features: str | Sequence[str]) -> Features:
    """From distances by name or by the paper's number, and sets by name. A string has commas between them."""
    known = {name.lower(): chosen for name, chosen in NAMED.items()}
    known |= {key: (name,) for number, name in enumerate(DISTANCES, 1) for key in (name, str(number))}
    asked = [str(word).strip() for word in (features.split(",") if isinstance(features, str) else features)] or [""]
    if unknown := [word for word in asked if word.lower() not in known]:
        raise ModelError(f"no feature is called {unknown[0]!r}. Choose among {', '.join([*NAMED, *DISTANCES])}.")
    return _ordered(name for word in asked for name in known[word.lower()])


def select(start: Features, pool: Features, accuracy: Callable[[Features], float]) -> Features:
    """Add the best feature while that helps, then drop the worst while that helps, until nothing changes."""
    judge = cache(accuracy)

    def climb(chosen: Features, moves: Callable[[Features], list[Features]]) -> Features:
        while judge(best := max(moves(chosen), key=judge, default=chosen)) > judge(chosen):
            chosen = best
        return chosen

    def additions(chosen: Features) -> list[Features]:
        return [_ordered([*chosen, name]) for name in pool if name not in chosen]

    def exclusions(chosen: Features) -> list[Features]:
        return [_ordered(set(chosen) - {name}) for name in chosen if len(chosen) > 1]

    chosen = _ordered(start)
    while (moved := climb(climb(chosen, additions), exclusions)) != chosen:
        chosen = moved
    return chosen


def _ordered(names: Iterable[str]) -> Features:
    return tuple(sorted(set(names), key=DISTANCES.index))
