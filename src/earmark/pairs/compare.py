"""How alike two sounds are, and in what."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earmark.audio import Clip, PathName
from earmark.clips import Sound, read_sound
from earmark.copies.ranges import SharedRange
from earmark.errors import AudioError
from earmark.pairs.shared import shared_ranges
from earmark.pairs.sounds import measure_pairs, read_sounds
from earmark.perception.distances import measure
from earmark.perception.model import Model, default_model, load_model, shorter_seconds
from earmark.perception.ratings import read_pairs
from earmark.perception.scale import words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AGREEMENT = 0.5


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The fields are those of `earmark compare --json`."""

    a: str
    b: str
    score: float
    """4 almost the same, 3 similar, 2 a little similar, 1 not similar."""
    words: str
    model: str
    distances: dict[str, float]
    """What the model weighs: 0 for the same sound, and about 1 for two notes of different instruments."""
    agree: list[str]
    """The features whose distance is under a half, or small enough for a similar pair, nearest first."""
    differ: list[str]
    """The rest, furthest first."""


@dataclass(frozen=True, kw_only=True)
class UnscoredPair:
    """Stands in for a row of a table that has a silent or unreadable sound."""

    a: str
    b: str
    error: str


class SoundPair:
    """Two clips and all that `earmark compare` reports of them. `model` is as for `compare`."""

    def __init__(self, a: Clip, b: Clip, *, model: PathName | None = None) -> None:
        chosen = None if model is None else load_model(model)
        self._clips, self._sounds = (a, b), (read_sound(a), read_sound(b))
        self._model = chosen or default_model(*(sound.features for sound in self._sounds))
        self.comparison = _compare_sounds([self._sounds], self._model)[0]

    def shared_ranges(self) -> list[SharedRange]:
        """The ranges that are the same recorded sound, in A's order.

        This decodes both clips again, so there are none if either is a pipe or an open file.
        """
        return shared_ranges(*self._clips) if all(map(_can_be_read_again, self._clips)) else []

    def figure(self, labels: tuple[str, str] = ("a", "b")) -> "Figure":
        """A Matplotlib figure of how the two sounds align, and of their distances."""
        from earmark.perception.plots import alignment_figure

        (a, b), result = self._sounds, self.comparison
        title = f"{result.score:.2f}  {result.words}"
        features, starts = (a.features, b.features), (a.start, b.start)
        return alignment_figure(features, starts, labels, self._model, result.distances, title)


def _can_be_read_again(clip: Clip) -> bool:
    return Path(clip).is_file() if isinstance(clip, str | PathLike) else isinstance(clip, tuple)


def compare(a: Clip, b: Clip, *, model: PathName | None = None) -> Comparison:
    """Score two clips against each other, each as a whole. Neither their order nor their gain matters.

    `model` is 'speech', 'general' or a file from `train`. By default it is 'speech' when both clips are speech.

    >>> note = np.sin(np.arange(8000) * 0.2) * np.exp(np.arange(8000) / -2000)
    >>> compare((note, 16000), (note / 10, 16000)).words
    'almost the same'
    """
    return SoundPair(a, b, model=model).comparison


def compare_table(table: PathName, *, model: PathName | None = None) -> list[Comparison | UnscoredPair]:
    """One result for each row of a table with columns `a` and `b`, in order."""
    chosen, pairs = None if model is None else load_model(model), read_pairs(table)
    sounds = read_sounds(pairs)
    sides = [(sounds[pair.a], sounds[pair.b]) for pair in pairs]
    readable = [(a, b) for a, b in sides if isinstance(a, Sound) and isinstance(b, Sound)]
    compared = iter(_compare_sounds(readable, chosen))
    results: list[Comparison | UnscoredPair] = []
    for pair, both in zip(pairs, sides, strict=True):
        errors = [str(pair.row.error(str(side))) for side in both if isinstance(side, AudioError)]
        results.append(
            UnscoredPair(a=str(pair.a.path), b=str(pair.b.path), error=errors[0]) if errors else next(compared)
        )
    return results


def _compare_sounds(pairs: Sequence[tuple[Sound, Sound]], model: Model | None) -> list[Comparison]:
    """Compare sounds that are already read, by `model` or by the one that suits each pair."""
    models = [model or default_model(a.features, b.features) for a, b in pairs]
    results: dict[int, Comparison] = {}
    for used in {used.name: used for used in models}.values():
        numbers = [number for number, suited in enumerate(models) if suited.name == used.name]
        rows = measure_pairs([pairs[number] for number in numbers], partial(measure, names=list(used.weights)))
        results |= {n: _comparison(*pairs[n], used, row.tolist()) for n, row in zip(numbers, rows, strict=True)}
    return [results[number] for number in range(len(pairs))]


def _comparison(a: Sound, b: Sound, model: Model, measured: list[float]) -> Comparison:
    seconds = shorter_seconds(a.features, b.features)
    score = float(model.score_distances(np.array([measured]), seconds)[0])
    limit = max(_AGREEMENT, model.scale.midpoint(seconds)[0])
    distances = dict(zip(model.weights, measured, strict=True))
    nearest = sorted(distances, key=distances.__getitem__)
    return Comparison(
        a=a.name,
        b=b.name,
        score=score,
        words=words(score),
        model=model.name,
        distances=distances,
        agree=[name for name in nearest if distances[name] <= limit],
        differ=[name for name in reversed(nearest) if distances[name] > limit],
    )
