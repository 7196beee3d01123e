"""Stages 0 and 1 for what a sound is made of: the events whose embeddings are near the target's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Flags, Integers, ranges
from earmark.features.blocks import STEP_FRAMES
from earmark.features.windows.inputs import WINDOW_STEPS
from earmark.features.windows.stored import embeddings
from earmark.passages.candidates import CANDIDATE, Span, hours_of, in_slots, rows_of, step_offsets, threads_for
from earmark.passages.context import Handicaps, background_handicaps, brevity_handicaps
from earmark.passages.encoded_target import EncodedTarget, encoded_embeddings
from earmark.passages.events import PAUSE_WINDOWS, EventFinder
from earmark.passages.window_index import INDEXER, WindowShelf, seeds
from earmark.perception.target import Target
from earmark.storage.parts import Part

_UNITS, _HOURS = 60_000, 8  # that stage 0 compares in a library of up to so many hours: all, in a few milliseconds
_DEPTH_POWER, _MOST_DEPTH = 0.25, 4
_WHOLE_STEPS = 150  # an event of up to 6 s is scored whole; of a longer one, the part that the clip led to
_LEAST_PART_STEPS = 50  # which is as long as the clip, but at least 2 s
_SLACK_STEPS = 2 * WINDOW_STEPS  # alignment places an edge better than windows do, unless they differ by more
_MOST_WIDENING_STEPS = 100  # a phrase in the middle of a piece stays a phrase, and does not become the piece


def search_depth(parts: Sequence[Part]) -> float:
    """By how much each shortlist of events grows with the library, since more of it is taken by chance matches."""
    return float(np.clip((hours_of(parts) / _HOURS) ** _DEPTH_POWER, 1, _MOST_DEPTH))


@dataclass(frozen=True)
class EventProposer:
    """Only the slots that are wanted in `parts` are searched."""

    parts: Sequence[Part]
    target: Target
    taken: Sequence[Span]
    encoded: EncodedTarget | None = None
    depth: float = 1
    """See `search_depth`."""

    def propose(self, aligned: Array, count: int) -> tuple[Array, Array]:
        """The `aligned` candidates, each widened to its event, and up to `count` other events with their distances.

        None overlaps another, or the sound that a taken span lies in.
        """
        aligned, finders, shelves, handicaps = aligned.copy(), {}, {}, {}
        for number, part in enumerate(self.parts):
            if np.diff((table := part.tables["windows"]).offsets)[part.wanted].any():
                finders[number], own, index = EventFinder(table), aligned["part"] == number, part.indexes[INDEXER.name]
                if own.any() or self.taken:
                    aligned[own] = self._widened(part, finders[number], aligned[own])
                handicaps[number] = Handicaps.of(index, self.target.probes[0])
                shelves[number] = WindowShelf(table, index, part.wanted, handicaps[number].music)
        found = [np.zeros(0, CANDIDATE)]
        if shelves:
            units = round(_UNITS * self.depth)
            windows = seeds(shelves, self.target.probes, units, threads_for(self.parts))
            if self.encoded:
                windows = self.encoded.with_seeds(windows, self.parts, shelves, units)
            grown = _grown(finders, windows, min(count, len(windows)))
            found += [self._candidates(number, events, handicaps[number]) for number, events in grown if len(events)]
        return aligned, self._joined(np.concatenate(found))

    def _joined(self, events: Array) -> Array:
        if self.encoded:
            own, vectors = events["distance"] - events["handicap"], encoded_embeddings(self.parts, events)
            events["distance"] = self.encoded.distances(own, vectors) + events["handicap"]
        return events

    def _widened(self, part: Part, finder: EventFinder, aligned: Array) -> Array:
        """Also claims what is taken, with the rest of its sound but not what follows a pause: that is another take."""
        own = np.column_stack(
            [aligned["recording"], *(aligned[edge] - aligned["origin"] for edge in ("start", "stop"))]
        )
        places = np.vstack([np.array(self.taken, np.int64).reshape(-1, 3), own])
        spans, here = window_spans(part, places)
        pauses = PAUSE_WINDOWS * (np.arange(len(places)) >= len(self.taken))
        events, ended = finder.around(spans[here], pauses[here])
        first = len(events) - len(aligned)
        more = (events[first:] - spans[here][first:]) * [-1, 1]
        more[:, 1] = np.minimum(more[:, 1], aligned["end"] - aligned["stop"])
        more *= (more > _SLACK_STEPS) & (ended[first:] & (more.sum(axis=1) <= _MOST_WIDENING_STEPS))[:, None]
        aligned["before"], aligned["after"] = more.T
        return aligned

    def _candidates(self, number: int, events: Integers, handicaps: Handicaps) -> Array:
        table = self.parts[number].tables["windows"]
        slots = table.offsets.searchsorted(events[:, 0] // WINDOW_STEPS, "right") - 1
        found = in_slots(self.parts, number, slots, int(self.target.like[0].lengths[0]) // STEP_FRAMES)
        shift = found["origin"] - table.offsets[slots] * WINDOW_STEPS
        onsets, ends, middles = (events + shift[:, None]).T
        ends = np.minimum(ends, found["end"])
        lengths = ends - onsets
        lengths[lengths > max(_WHOLE_STEPS, 1.5 * self.target.steps)] = max(self.target.steps, _LEAST_PART_STEPS)
        found["start"] = np.clip(middles - lengths // 2, onsets, ends - lengths)
        found["stop"] = found["start"] + lengths
        found["before"], found["after"] = found["start"] - onsets, ends - found["stop"]
        found, slots = found[lengths > 0], slots[lengths > 0]
        if len(found):
            steps, offsets = ranges(found["start"], found["stop"])
            rows = rows_of(self.parts[number].tables, embedding=True)
            codes, voice = (rows[name].take(steps, axis=0) for name in ("embedding", "voice"))
            own = embeddings(codes, offsets[:-1])
            spans = np.column_stack([found["start"], found["stop"] + WINDOW_STEPS - 1]) - found["origin"][:, None]
            found["handicap"] = handicaps.for_events(slots, voice, offsets[:-1])
            found["handicap"] += background_handicaps(
                table, slots, table.offsets[slots, None] + spans // WINDOW_STEPS, own
            )
            found["handicap"] += brevity_handicaps(np.diff(offsets), self.target.steps)
            found["distance"] = self.target.distances(own) + found["handicap"]
        return np.asarray(found)


def _grown(finders: Mapping[int, EventFinder], windows: Integers, count: int) -> Iterator[tuple[int, Integers]]:
    """By part, the first `count` events that grow from those (part, window), as (start, stop, step that it grew from).

    Many seeds lie in one event, so ever longer runs of them are tried until there are enough.
    """
    events, begin = np.zeros((0, 5), np.int64), 0
    while (missing := count - len(events)) > 0 and begin < len(windows):
        run, more = windows[begin : (end := max(2 * begin, count))], []
        for number in np.unique(run[:, 0]).tolist():
            ranks = np.flatnonzero(run[:, 0] == number)
            own = finders[number].from_seeds(run[ranks, 1], min(missing, len(ranks)))
            more.append(np.column_stack([ranks[own[:, 3]], np.full(len(own), number), own[:, :3]]))
        found = np.vstack(more)
        events, begin = np.vstack([events, found[np.argsort(found[:, 0])[:missing]]]), end
    return ((number, events[events[:, 1] == number, 2:]) for number in finders)


def window_spans(part: Part, places: Integers) -> tuple[Integers, Flags]:
    """Each (recording, start, stop) as steps of the part's `windows`, and whether it lies in a wanted slot of it."""
    origins, lengths = part.tables["windows"].offsets * WINDOW_STEPS, np.diff(step_offsets(part.tables))
    slots = part.ids.searchsorted(places[:, 0]).clip(max=len(part.ids) - 1)
    spans = np.minimum(places[:, 1:], lengths[slots, None])
    here = (part.ids[slots] == places[:, 0]) & part.wanted[slots] & (spans[:, 0] < spans[:, 1])
    return spans + origins[slots, None], here
