"""The neighbours' index: the place of each recording in the space that was fitted to its library."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from earmark.arrays import Array, Arrays, Integers
from earmark.neighbours.layout import STATISTICS
from earmark.neighbours.space import fit_space, place
from earmark.storage.parts import Indexer, Tables

NAME = "neighbours"
SAMPLE = 4096  # recordings that the space is fitted to, and that are kept as anchors to estimate local density


def _sample(sizes: Sequence[int]) -> list[Integers]:
    """Row numbers for each of several tables: all of their rows, or always the same `SAMPLE` at random."""
    offsets = np.cumsum([0, *sizes])
    chosen = np.sort(np.random.default_rng(0).choice(offsets[-1], min(offsets[-1], SAMPLE), replace=False))
    return [chosen[(chosen >= first) & (chosen < stop)] - first for first, stop in pairwise(offsets)]


def fit(parts: Sequence[Tables]) -> Arrays:
    """The space, from a sample of the recordings."""
    chosen = _sample([len(tables["summary"].rows) for tables in parts])

    def gathered(name: str) -> Array:
        pieces = [tables[name].rows[rows] for tables, rows in zip(parts, chosen, strict=True)]
        return np.vstack([np.empty((0, STATISTICS), np.float32), *pieces])

    return fit_space(gathered("summary"), gathered("drift"))


def build(tables: Tables, space: Arrays, settings: Mapping[str, Any]) -> Arrays:
    """The slots that are not silent, and their places."""
    vectors, scales = place(tables["summary"].rows, space)
    return {"slots": _audible_slots(tables), "vectors": vectors, "scales": scales}


def is_safe(index: Arrays, tables: Tables) -> bool:
    """See `Indexer.is_safe`. A wrong slot would give one recording another's place."""
    return np.array_equal(index["slots"], _audible_slots(tables))


def _audible_slots(tables: Tables) -> Integers:
    return np.flatnonzero(np.diff(tables["summary"].offsets))


INDEXER = Indexer(NAME, 1, build, fit, needs=("neighbours",), is_safe=is_safe)
