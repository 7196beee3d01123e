"""Stages 0 to 2 for a sound's course: the passages whose frames align with the clip's.

A recording that is under half as long as the clip cannot hold a passage like all of it. There the roles turn round,
and the whole recording is matched with the best part of the clip.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, Integers, ranges
from earmark.cores import cached_property, pipelined
from earmark.features.blocks import STEP_FRAMES
from earmark.features.stretches import Stretches
from earmark.passages import votes
from earmark.passages.candidates import CANDIDATE, Span, by_part, in_slots, separated, step_offsets, threads_for
from earmark.passages.index import INDEXER
from earmark.passages.settings import Cascade
from earmark.perception import stages
from earmark.perception.model import Model
from earmark.storage.parts import Part

# The default numbers of candidates are what fits in about 50 ms of work on one core, so they fall as the clip grows.
WINDOW_STEPS = 60_000  # steps that stage 2 aligns
_FINALIST_STEPS = {"voice": 10_000, "mfcc": 20_000}  # steps for stage 3; MFCC DTW foretells a model's order less well
_OVERHEAD_STEPS = 8  # what each candidate costs besides its length
_LEAST_WINDOWS = 40  # a clip of minutes may take longer
_INNER_CELLS = 20_000_000  # of DTW, for placing short recordings in the clip
_SHORT_RECORDINGS = 24  # of those, at least this many are tried
_VOTER_UNITS = 1_000_000_000  # voters times units of the library: beyond 85 hours, fewer of a clip's units vote
_LEAST_VOTERS = 16  # about a word's worth
_SAVING_BESIDE_EVENTS = 4  # then only close matches are kept, which get many votes from few voters
_COURSE = 0.6  # of the distance between a passage's own steps at random; two takes of steady noise come to about 0.9
_SHARE_POWER = 0.7  # under 1, so that a small part with many good places is not starved by a large one with none
_LEAST_SHARE = 0.05  # of the windows: the hour that was added last may hold every take of a word


@dataclass(frozen=True)
class Aligner:
    """One clip's way through those stages. Each stage takes and gives an array of `CANDIDATE`, in order of part."""

    parts: Sequence[Part]
    clip: Stretches
    model: Model
    cascade: Cascade
    top: int
    taken: Sequence[Span] = ()
    """What no result may overlap."""
    examples: int = 1
    """How many clips go this way in the same search. In a large library they share the voters."""

    @cached_property
    def _steps(self) -> int:
        return int(self.clip.offsets[-1]) // STEP_FRAMES

    @cached_property
    def _wanted(self) -> list[Flags]:
        """Each part's wanted slots that have what the model needs, less those that are taken from end to end."""
        wanted = [part.having(*self.model.needs).wanted.copy() for part in self.parts]
        for part, flags in zip(self.parts, wanted, strict=True):
            for span in (span for span in self.taken if span.start == 0):
                for slot in np.flatnonzero(part.ids == span.recording).tolist():
                    flags[slot] &= span.stop < len(part.tables["chroma"][slot])
        return wanted

    @cached_property
    def units(self) -> list[int]:
        """How many units of each part are searched."""
        counts = (np.diff(part.indexes[INDEXER.name]["units"]) for part in self.parts)
        return [int(count[wanted].sum()) for count, wanted in zip(counts, self._wanted, strict=True)]

    @cached_property
    def _rows(self) -> Floats:
        return stages.rough_rows(self.clip.tables, np.arange(self._steps), self.model.rough)

    @cached_property
    def _threads(self) -> int:
        return threads_for(self.parts)

    def _settings(self, index: Arrays) -> Cascade:
        """The cascade's settings, with the model's own where none is given."""
        if (lookup := self.model.lookup) is None:
            return self.cascade
        nbest = self.cascade.nbest or round(np.clip(lookup.share * len(index[f"{self.model.rough}_centres"]), 1, 256))
        shift = round(lookup.shift) if self.cascade.shift is None else self.cascade.shift
        return replace(self.cascade, nbest=nbest, shift=shift)

    def is_short(self, lengths: Array) -> Array:
        """Whether recordings of so many steps are under half as long as the clip."""
        return 2 * lengths < self._steps

    def windows(self) -> Array:
        """Stage 0. Votes cannot be compared between codebooks, so each part has a quota by its size."""
        voters, total = votes.Voters.of(self.clip, self.model.rough), sum(self.units)
        saving = _SAVING_BESIDE_EVENTS if self.model.finds_events else 1
        most_voters = max(_VOTER_UNITS // max(total, 1), _LEAST_VOTERS) // (saving * self.examples)
        few = voters.thinned(int(np.clip(most_voters, 1, votes.MOST_VOTERS)))
        budget = WINDOW_STEPS // saving
        windows = self.cascade.candidates or max(
            budget // (self._steps + _OVERHEAD_STEPS), _LEAST_WINDOWS, 3 * self._most_finalists
        )

        def in_part(number: int) -> Array:
            part, wanted, found = self.parts[number], self._wanted[number], [np.zeros(0, CANDIDATE)]
            index, lengths = part.indexes[INDEXER.name], np.diff(step_offsets(part.tables))
            share, short = (self.units[number] / total) ** _SHARE_POWER, self.is_short(lengths)
            quota = min(int(np.ceil(windows * max(share, _LEAST_SHARE))) + len(self.taken), self.units[number])
            if (wanted & ~short).any():
                slots, steps = votes.propose(index, wanted & ~short, few, self._settings(index), quota)
                found.append(placed := in_slots(self.parts, number, slots, self._steps))
                placed["start"] += steps.clip(0, np.maximum(lengths[slots] - self._steps, 0))
                placed["stop"] = np.minimum(placed["start"] + self._steps, placed["end"])
            if len(slots := np.flatnonzero(wanted & short)):
                slots = slots[np.argsort(-votes.shared_classes(index, voters)[slots], kind="stable")]
                slots = slots[: int(np.ceil(max(2 * self.top, _SHORT_RECORDINGS) * share))]
                affordable = np.searchsorted(lengths[slots].cumsum() * self._steps, _INNER_CELLS * share)
                found.append(in_slots(self.parts, number, slots[: affordable + 1], self._steps))
            return np.concatenate(found)

        each = pipelined(in_part, np.flatnonzero(self.units).tolist(), self._threads)
        return np.concatenate([np.zeros(0, CANDIDATE), *each])

    def by_means(self, windows: Array, limit: float) -> Array:
        """Stage 1. Short recordings pass, since their part of the clip is not yet known."""
        if limit == np.inf:
            return windows
        own = stages.means(self.clip.tables, np.array([0]), np.array([self._steps]))
        passed = np.empty(len(windows), bool)
        for rows, numbers in by_part(self.parts, windows):
            means = stages.means(rows, windows["start"][numbers], windows["stop"][numbers])
            passed[numbers] = np.linalg.norm(means - own, axis=1) <= limit
        return windows[passed | self.is_short(windows["end"] - windows["origin"])]

    def aligned(self, windows: Array) -> Array:
        """Stage 2's alignment: the best passage in each window, and its distance."""
        found, slack, rough = windows.copy(), stages.slack_steps(self._steps), self.model.rough
        short = self.is_short(found["end"] - found["origin"])
        starts = np.maximum(found["start"] - slack, found["origin"])
        stops = np.minimum(found["stop"] + slack, found["end"])

        def align(in_part: tuple[Arrays, Integers]) -> None:
            rows, numbers = in_part
            long = numbers[~short[numbers]]
            for batch in np.array_split(long, 1 + len(long) * self._steps // WINDOW_STEPS):
                located = stages.locate(self._rows, rows, starts[batch], stops[batch], rough)
                found["distance"][batch], found["start"][batch], found["stop"][batch] = located
            for one in numbers[short[numbers]]:
                inner = stages.rough_rows(rows, np.arange(starts[one], stops[one]), rough)
                located = stages.locate(inner, self.clip.tables, np.array([0]), np.array([self._steps]), rough)
                found["distance"][one], found["clip_start"][one], found["clip_stop"][one] = (c[0] for c in located)

        list(pipelined(align, by_part(self.parts, found), self._threads))
        return found

    @cached_property
    def _most_finalists(self) -> int:
        budget = 0 if self.model.finds_events else _FINALIST_STEPS[self.model.rough]  # beside events, few will stay
        return self.cascade.finalists or max(budget // (self._steps + _OVERHEAD_STEPS), 2 * self.top)

    def finalists(self, aligned: Array, limit: float) -> Array:
        """Stage 2's choice. Short recordings match by chance more easily, so they compete only with each other."""
        aligned = aligned[aligned["distance"] <= limit]
        short = self.is_short(aligned["end"] - aligned["origin"])
        groups = [(aligned[~short], self._most_finalists), (aligned[short], self.top)]
        found = np.concatenate([separated(group, self.taken, most) for group, most in groups])
        return found[np.argsort(found["part"], kind="stable")]

    def follows_course(self, finalists: Array) -> Flags:
        """Which finalists align with the clip far better than their steps would at random.

        Another take of a tune does, and so does a stereotyped call. Two rains or two barks do not.
        """
        follows = np.zeros(len(finalists), bool)
        for rows, numbers in by_part(self.parts, finalists):
            steps, offsets = ranges(finalists["start"][numbers], finalists["stop"][numbers])
            theirs, counts = stages.rough_rows(rows, steps, self.model.rough), np.diff(offsets)
            means = np.add.reduceat(theirs, offsets[:-1]) / counts[:, None]
            spreads = np.add.reduceat(np.vecdot(theirs, theirs), offsets[:-1]) / counts - np.vecdot(means, means)
            follows[numbers] = finalists["distance"][numbers] ** 2 < _COURSE**2 * 2 * spreads
        return follows
