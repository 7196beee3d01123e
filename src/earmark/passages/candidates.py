"""Stretches of a library that are still in the running."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from earmark.arrays import Array, Arrays, Integers
from earmark.cores import search_threads
from earmark.features.blocks import STEP_FRAMES, STEP_SECONDS
from earmark.features.stretches import TABLES, Stretches
from earmark.features.windows.inputs import WINDOW_STEPS
from earmark.features.windows.stored import at_steps
from earmark.storage.parts import Part, Table, Tables

# `start` and `stop` are steps of the part's tables, and `clip_start` and `clip_stop` steps of the clip.
CANDIDATE = np.dtype(
    [(name, np.int64) for name in ("part", "recording", "origin", "end", "start", "stop", "clip_start", "clip_stop")]
    + [("before", np.int64), ("after", np.int64)]
    + [("distance", np.float64), ("handicap", np.float64)]
)
"""`origin` and `end` bound the recording. A result also has the steps of its event `before` and `after` those."""
_MOST_OVERLAP = 0.25


class Span(NamedTuple):
    """Steps of a recording."""

    recording: int
    start: int
    stop: int


def in_slots(parts: Sequence[Part], number: int, slots: Integers, clip_steps: int) -> Array:
    """A candidate for each of these whole recordings of part `number`."""
    found, offsets = np.zeros(len(slots), CANDIDATE), step_offsets(parts[number].tables)
    found["part"], found["recording"], found["clip_stop"] = number, parts[number].ids[slots], clip_steps
    found["origin"] = found["start"] = offsets[slots]
    found["end"] = found["stop"] = offsets[slots + 1]
    return found


def step_offsets(tables: Tables) -> Integers:
    """The steps that bound each slot."""
    return tables["frames"].offsets // STEP_FRAMES


def hours_of(parts: Sequence[Part]) -> float:
    """How long the recordings are that a search may look in."""
    return float(sum(np.diff(step_offsets(part.tables))[part.wanted].sum() for part in parts) * STEP_SECONDS / 3600)


def threads_for(parts: Sequence[Part]) -> int:
    """`search_threads` for these parts."""
    return search_threads(hours_of(parts)) if len(parts) > 1 else 0


class _GappedRows:
    """Stands in for the rows of a table that some slots lack, so that it is read by the same steps as `frames`.

    A slot that lacks it reads as zeros. Padding the table itself would copy up to 140 MB for each part.
    """

    def __init__(self, table: Table, offsets: Integers) -> None:
        self._table, self._offsets = table, offsets

    def take(self, steps: Integers, axis: int) -> Array:
        rows, slots = self._table.rows, self._offsets.searchsorted(steps, "right") - 1
        own = self._table.offsets[slots] + steps - self._offsets[slots]
        present, taken = own < self._table.offsets[slots + 1], np.zeros((len(steps), *rows.shape[1:]), rows.dtype)
        taken[present] = rows.take(own[present], axis)
        return taken


class WindowRows:
    """Stands in for a table with a row of `windows.stored.at_steps` for each step. A slot that lacks it is not read."""

    def __init__(self, table: Table, offsets: Integers) -> None:
        self._table, self._offsets = table, offsets

    def take(self, steps: Integers, axis: int) -> Array:
        slots = self._offsets.searchsorted(steps, "right") - 1
        return at_steps(self._table.rows, self._table.offsets[slots] * WINDOW_STEPS + steps - self._offsets[slots])


def rows_of(tables: Tables, *, embedding: bool = False) -> Arrays:
    """A part's frame tables as plain rows, in which a step has the same number in each."""
    rows, voice = {name: tables[name].rows for name in TABLES}, tables["voice"]
    if not np.array_equal(voice.offsets, tables["chroma"].offsets):
        rows["voice"] = cast(Array, _GappedRows(voice, step_offsets(tables)))
    if embedding:
        rows["embedding"] = cast(Array, WindowRows(tables["windows"], step_offsets(tables)))
    return rows


def by_part(parts: Sequence[Part], found: Array, *, embedding: bool = False) -> Iterator[tuple[Arrays, Integers]]:
    """Each part's rows, with the numbers of the candidates in it."""
    for number in np.flatnonzero(np.bincount(found["part"])).tolist():
        yield rows_of(parts[number].tables, embedding=embedding), np.flatnonzero(found["part"] == number)


def stretches(parts: Sequence[Part], found: Array, *, embedding: bool = False) -> Stretches:
    """The features of candidates that are in order of part."""
    by_parts = by_part(parts, found, embedding=embedding)
    groups = [Stretches.cut(rows, found["start"][own], found["stop"][own]) for rows, own in by_parts]
    return groups[0] if len(groups) == 1 else Stretches.joined(groups)


def separated(found: Array, taken: Iterable[Span], most: int) -> Array:
    """The `most` nearest candidates that overlap neither `taken` nor a nearer one. A slight overlap is cut off."""
    claimed = defaultdict(list)
    for span in taken:
        claimed[span.recording].append((span.start, span.stop))
    order = np.argsort(found["distance"], kind="stable")
    origins = found["origin"][order]
    places = (order, found["recording"][order], found["start"][order] - origins, found["stop"][order] - origins)
    kept: list[tuple[int, int, int]] = []
    for number, recording, start, stop in zip(*(column.tolist() for column in places), strict=True):
        least = (1 - _MOST_OVERLAP) * (stop - start)
        for low, high in claimed[recording]:
            if low < stop and start < high:
                start, stop = (high, stop) if stop - high > low - start else (start, low)
        if stop - start >= least:
            claimed[recording].append((start, stop))
            kept.append((number, start, stop))
            if len(kept) == most:
                break
    numbers, starts, stops = np.array(sorted(kept), np.int64).reshape(-1, 3).T
    result = found[numbers]
    result["start"], result["stop"] = result["origin"] + starts, result["origin"] + stops
    return result
