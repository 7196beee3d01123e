"""Constructed pairs that anchor a model's scale: what chance gives, and what damage does."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

import earmark
from earmark.audio import RATE
from earmark.clips import read_sound
from earmark.features.stretches import Stretches
from earmark.passages.cascade import Search
from earmark.perception import stages
from earmark.perception.examples import Examples, measure_all
from earmark.perception.model import Model
from earmark.perception.recipes import gaps
from earmark.perception.scale import Scale
from earmark.perception.target import Target
from training.perception.material import Corpus, damaged

SECONDS = (0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48)
CLIPS = (100, 150, 300, 300, 200, 100, 80, 60, 60)  # of each length: the short ones vary most


def features(sound: np.ndarray) -> Stretches:
    return read_sound((sound, RATE)).features


def constructed(pairs: Iterable[tuple[Stretches, Stretches]], score: float) -> Examples:
    """Pairs that we made, with the score that they were made to deserve."""
    measured = np.vstack([measure_all(*pair) for pair in pairs])
    count = len(measured)
    return Examples(measured, np.full(count, score), np.zeros(count, int), np.arange(2 * count).reshape(-1, 2))


def joined(groups: list[Examples]) -> Examples:
    return sum(groups[1:], groups[0])


def passage_at(library: earmark.Library, clip: Stretches, model: Model, rank: int) -> Stretches:
    """What a search with no threshold puts at this rank, counted from 1."""
    snapshot = library.store.snapshot()
    found = Search(snapshot.parts(), Target([clip]), model, earmark.Cascade(), max(rank, 10)).run(1, lambda *_: None)
    span = found[rank - 1].span
    whole = Stretches.whole(snapshot.tables(span.recording))
    return Stretches.cut(whole.tables, np.array([span.start]), np.array([span.stop]))


def chance(material: Corpus, model: Model, rank: int) -> list[Examples]:
    """For each length, unrelated clips with the passage of the library that is `rank`-th most like each."""
    clips = ([features(clip) for clip in material.clips(*asked)] for asked in zip(SECONDS, CLIPS, strict=True))
    return [constructed(((c, passage_at(material.library, c, model, rank)) for c in group), 1) for group in clips]


def copies(material: Corpus) -> Examples:
    """Clips of 0.3 to 5 s, each with a damaged copy of itself."""
    clips = [clip for seconds in SECONDS[2:7] for clip in material.clips(seconds, 40)]
    return constructed(((features(c), features(damaged(c, n // 2))) for n, c in enumerate(clips)), 4)


def strangers(material: Corpus) -> Examples:
    """Clips of 0.3 to 5 s, each with any other of its kind and length."""
    groups = ([features(clip) for clip in material.clips(seconds, 40)] for seconds in SECONDS[2:7])
    return constructed((pair for group in groups for pair in zip(group, group[2:], strict=False)), 1)


def fit_scale(
    weights: dict[str, float], mined: list[Examples], damaged: Examples, apart: Examples, false_rate: float
) -> Scale:
    """Chance reaches 2.5 at `false_rate`. 9 in 10 damaged copies reach 3.5, and as many strangers stay under 1.5."""
    tails = [np.quantile(gaps(group, weights), false_rate, method="weibull") for group in mined]
    midpoints = isotonic_regression(tails, weights=CLIPS).x
    limits = np.maximum(np.quantile(gaps(apart, weights), 0.1), 1.2 * midpoints)
    scale = Scale(list(SECONDS), midpoints.tolist(), limits.tolist(), 1)
    ratio = np.quantile(gaps(damaged, weights) / scale.midpoint(damaged.column("seconds")), 0.9)
    return replace(scale, near=float(np.clip(np.log(5) / abs(np.log(ratio)), 1.5, 5)))


def spoken_again(first: np.ndarray, second: np.ndarray, seconds: float) -> tuple[Stretches, Stretches]:
    """The middle `seconds` of one take, and the passage that stage 2 finds for them in the other."""
    margin = max(len(first) - round(seconds * RATE), 0) // 2
    clip, other = features(first[margin : len(first) - margin]), features(second)
    rows = stages.rough_rows(clip.tables, np.arange(len(clip.tables["voice"])), "voice")
    found = stages.locate(rows, other.tables, np.array([0]), np.array([len(other.tables["voice"])]), "voice")
    return clip, Stretches.cut(other.tables, found.starts, found.stops)
