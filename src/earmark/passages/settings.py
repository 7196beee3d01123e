"""The parameters of the passage search. `None` leaves one to the size of the library, the clip or the model."""

from dataclasses import dataclass
from typing import Literal

from earmark.errors import EarmarkError

MOST_LIBRARY_LABELS = 4  # a posting has two bits for its rank


def _require(name: str, value: float | None, low: float, high: float = float("inf"), *, whole: bool = False) -> None:
    if value is not None and not (isinstance(value, int if whole else int | float) and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        span = f"from {low} to {high}" if high < float("inf") else f"of at least {low}"
        raise EarmarkError(f"{name} must be {kind} {span}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class IndexSettings:
    """How the inverted index is built. The paper has 64 classes and `nbest` 3."""

    classes: int | None = None
    """nCluster: how many classes ISODATA aims for."""
    nbest: int = 2
    """nbestD: under how many classes each unit of a recording is listed."""

    def __post_init__(self) -> None:
        _require("classes", self.classes, 1, 16_384, whole=True)
        _require("nbest", self.nbest, 1, MOST_LIBRARY_LABELS, whole=True)


@dataclass(frozen=True, kw_only=True)
class Cascade:
    """How a clip is searched for. The paper has `nbest` 2 and `shift` 1."""

    nbest: int | None = None
    """nbestQ: how many classes are looked up for each unit of the clip."""
    shift: int | None = None
    """NT: by how many units of 80 ms a match may be early or late."""
    radial: float = 0.5
    """The test C1: the largest difference between two units' distances from a centre that they share."""
    score: Literal["s1", "s2"] = "s2"
    """Whether a pair of units gets one vote for sharing any class, or a vote for each, by its rank."""
    min_votes: float = 0.0
    """Tsim: the least mean vote, from 0 to 1, that passes stage 0."""
    max_means: float | None = None
    """The largest distance that passes stage 1."""
    max_rough: float | None = None
    """The largest distance that passes stage 2."""
    candidates: int | None = None
    """The most windows that leave stage 0, besides recordings that are under half as long as the clip."""
    finalists: int | None = None
    """The most passages that leave stage 2."""
    encoder: float | None = None
    """The share of the library's encoder in an event's distance. With 0, no model is loaded."""

    def __post_init__(self) -> None:
        _require("nbest", self.nbest, 1, 256, whole=True)
        _require("shift", self.shift, 0, 64, whole=True)
        for name in ("min_votes", "encoder"):
            _require(name, getattr(self, name), 0, 1)
        for name in ("radial", "max_means", "max_rough"):
            _require(name, getattr(self, name), 0)
        for name in ("candidates", "finalists"):
            _require(name, getattr(self, name), 1, whole=True)
        if self.score not in ("s1", "s2"):
            raise EarmarkError(f"score must be s1 or s2, not {self.score!r}")


@dataclass(frozen=True)
class Stage:
    """What one stage of a search did. Where it has no candidates to count, they are `None`."""

    name: str
    candidates_in: int | None
    candidates_out: int | None
    seconds: float
