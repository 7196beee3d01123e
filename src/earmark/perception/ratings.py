"""Tables of pairs, and of what listeners said of them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from earmark.audio import PathName
from earmark.csv_tables import Row, read_table

_TIMES = ("a_start", "a_end", "b_start", "b_end")


@dataclass(frozen=True)
class FileRange:
    """A file, or its seconds from `start` to `end`."""

    path: Path
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class Pair:
    """Two sounds, and the row that first names them."""

    a: FileRange
    b: FileRange
    row: Row


@dataclass(frozen=True)
class MeanOpinion:
    """A pair's mean opinion score, from 1 to 4. Scores are comparable only within one `set`."""

    pair: Pair
    score: float
    set: str


def read_pairs(table: PathName) -> list[Pair]:
    """Every row of a table with columns `a` and `b`, in order."""
    return [_pair(row) for row in read_table(table, ("a", "b"), _TIMES)]


def read_ratings(tables: Iterable[PathName]) -> list[MeanOpinion]:
    """One rating for each pair in each set, whichever way round it was given and however often.

    A listener who rated a pair twice counts once. Rows that name no listener count once each.
    """
    pairs: dict[tuple[str, frozenset[FileRange]], Pair] = {}
    opinions: dict[object, dict[object, list[float]]] = defaultdict(lambda: defaultdict(list))
    for table in tables:
        for row in read_table(table, ("a", "b", "score"), ("set", "listener", *_TIMES)):
            pair, score = _pair(row), row.number("score")
            if not 1 <= score <= 4:
                raise row.error(f"score is {row.text('score')}, but the scale runs from 1 (not similar) to 4")
            key = row.name("set"), frozenset([pair.a, pair.b])
            pairs.setdefault(key, pair)
            opinions[key][row.name("listener") or (row.table, row.line)].append(score)
    return [MeanOpinion(pair, fmean(map(fmean, opinions[key].values())), key[0]) for key, pair in pairs.items()]


def _pair(row: Row) -> Pair:
    return Pair(_excerpt(row, "a"), _excerpt(row, "b"), row)


def _excerpt(row: Row, side: str) -> FileRange:
    start, end = row.seconds(f"{side}_start") or None, row.seconds(f"{side}_end")
    if start is not None and start < 0:
        raise row.error(f"{side}_start is {start:g}, which is before the file begins")
    if end is not None and end <= (start or 0):
        raise row.error(f"{side}_end is {end:g}, which is not after the start, {start or 0:g}")
    return FileRange(Path(os.path.realpath(row.path(side))), start, end)
