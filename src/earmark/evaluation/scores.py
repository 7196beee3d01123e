"""Precision, recall and average precision of ranked lists (formulas 10 and 11 of the WMFCC paper).

A hit is a result of the query's class. Every figure is a mean over queries. A query that could have no hit is left out.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Integers

DEPTHS = (3, 5, 10)


@dataclass(frozen=True)
class Scores:
    """The figures of some queries."""

    queries: int
    precision: Mapping[int, float]
    """At each of `DEPTHS`. Places that a short list cannot fill count as misses."""
    recall: Sequence[float]
    """`recall[n - 1]` is the share of the possible hits that lie among the first n results."""
    mean_average_precision: float
    retrieved: Mapping[str, float]
    """Each class's share of the first `DEPTHS[0]` results: a row of the confusion matrix."""


def score(
    rankings: Iterable[tuple[int, Integers]], names: Sequence[str], longest: int
) -> tuple[Scores, dict[str, Scores]]:
    """The figures of all queries, and those of each class that has any.

    A ranking is the query's class and the classes of all its results, best first: at most `longest`, as numbers into
    `names`. At least one ranking has a hit.
    """
    sums = np.zeros((len(names), 2 + len(DEPTHS) + len(names) + longest))
    for own, found in rankings:
        ranks = np.flatnonzero(found == own) + 1
        if len(ranks):
            first = found[: DEPTHS[0]]
            sums[own] += np.hstack(
                [
                    1,
                    np.mean(np.arange(1, len(ranks) + 1) / ranks),
                    np.searchsorted(ranks, DEPTHS, side="right") / DEPTHS,
                    np.bincount(first, minlength=len(names)) / len(first),
                    np.bincount(ranks - 1, minlength=longest).cumsum() / len(ranks),
                ]
            )
    classes = {name: _means(row, names) for name, row in zip(names, sums, strict=True) if row[0]}
    return _means(sums.sum(axis=0), names), classes


def _means(sums: Array, names: Sequence[str]) -> Scores:
    average, precision, retrieved, recall = np.split(sums[1:] / sums[0], np.cumsum([1, len(DEPTHS), len(names)]))
    return Scores(
        queries=int(sums[0]),
        precision=dict(zip(DEPTHS, precision.tolist(), strict=True)),
        recall=recall.tolist(),
        mean_average_precision=float(average[0]),
        retrieved=dict(zip(names, retrieved.tolist(), strict=True)),
    )
