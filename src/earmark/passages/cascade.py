"""The multi-stage search: each stage is slower and surer than the one before, and sees fewer candidates.

A recording that is under half as long as the clip cannot hold a passage like all of it. There the roles turn round,
and the whole recording is matched with the best part of the clip.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Flags, Floats
from earmark.features.blocks import HOP_SECONDS, STEP_FRAMES
from earmark.features.stretches import Stretches
from earmark.passages import votes
from earmark.passages.candidates import CANDIDATE, Span, by_part, in_slots, rows_of, separated, step_offsets, stretches
from earmark.passages.corroboration import corroborated
from earmark.passages.index import INDEXER
from earmark.passages.settings import Cascade
from earmark.perception import stages
from earmark.perception.model import Model, fallback_model
from earmark.perception.scale import SIMILAR
from earmark.storage.parts import Part

# The default numbers of candidates are what fits in a fixed amount of work, counted in steps that are compared.
_WINDOW_STEPS = 60_000
_FINALIST_STEPS = {"voice": 10_000, "mfcc": 20_000}  # MFCC DTW foretells its model's order less well
_INNER_CELLS = 20_000_000
_VOTER_UNITS = 1_000_000_000  # voters times units of the library


class Passage(NamedTuple):
    """Steps of a recording that sound like steps of the clip."""

    span: Span
    clip_start: int
    clip_stop: int
    score: float


@dataclass(frozen=True)
class Search:
    """One clip's way through the cascade. Each stage takes and gives an array of `CANDIDATE`, in order of part."""

    parts: Sequence[Part]
    clip: Stretches
    model: Model
    cascade: Cascade
    top: int
    taken: Sequence[Span] = ()
    """What no result may overlap."""

    def run(self, min_score: float, report: Callable[[str, int | None, int], None]) -> list[Passage]:
        """The best passages, best first. `report` hears of each stage's candidates, in and out, as it ends."""
        limits = self.model.thresholds
        lifted = min_score < SIMILAR  # a model's thresholds only promise to keep what passes the default score
        max_means, max_rough = (
            given if given is not None else np.inf if lifted else default
            for given, default in [(self.cascade.max_means, limits.means), (self.cascade.max_rough, limits.rough)]
        )
        windows = self.windows()
        report("0 index", sum(self._units), len(windows))
        alike = self.by_means(windows, max_means)
        report("1 means", len(windows), len(alike))
        finalists = self.finalists(self.aligned(alike), max_rough)
        report("2 DTW", len(alike), len(finalists))
        passages = [passage for passage in self.scored(finalists) if passage.score >= min_score]
        report("3 model", len(finalists), len(passages))
        return passages[: self.top]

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
    def _units(self) -> list[int]:
        counts = (np.diff(part.indexes[INDEXER.name]["units"]) for part in self.parts)
        return [int(count[wanted].sum()) for count, wanted in zip(counts, self._wanted, strict=True)]

    @cached_property
    def _rows(self) -> Floats:
        return stages.rough_rows(self.clip.tables, np.arange(self._steps), self.model.rough)

    def _is_short(self, lengths: Array) -> Array:
        return 2 * lengths < self._steps

    def windows(self) -> Array:
        """Stage 0. Votes cannot be compared between codebooks, so each part has a quota by its size."""
        voters, total = votes.Voters.of(self.clip, self.model.rough), sum(self._units)
        few = voters.thinned(int(np.clip(_VOTER_UNITS // max(total, 1), 16, votes.MOST_VOTERS)))
        windows = self.cascade.candidates or max(_WINDOW_STEPS // (self._steps + 8), 40, 3 * self._most_finalists)
        found = [np.zeros(0, CANDIDATE)]
        for number, (part, wanted) in enumerate(zip(self.parts, self._wanted, strict=True)):
            if not self._units[number]:
                continue
            index, lengths = part.indexes[INDEXER.name], np.diff(step_offsets(part.tables))
            share, short = (self._units[number] / total) ** 0.7, self._is_short(lengths)
            quota = min(int(np.ceil(windows * share)) + len(self.taken), self._units[number])
            if (wanted & ~short).any():
                slots, steps = votes.propose(index, wanted & ~short, few, self.cascade, quota)
                found.append(placed := in_slots(self.parts, number, slots, self._steps))
                placed["start"] += steps.clip(0, np.maximum(lengths[slots] - self._steps, 0))
                placed["stop"] = np.minimum(placed["start"] + self._steps, placed["end"])
            if len(slots := np.flatnonzero(wanted & short)):
                slots = slots[np.argsort(-votes.shared_classes(index, voters)[slots], kind="stable")]
                slots = slots[: int(np.ceil(max(2 * self.top, 24) * share))]
                affordable = np.searchsorted(lengths[slots].cumsum() * self._steps, _INNER_CELLS * share)
                found.append(in_slots(self.parts, number, slots[: affordable + 1], self._steps))
        return np.concatenate(found)

    def by_means(self, windows: Array, limit: float) -> Array:
        """Stage 1. Short recordings pass, since their part of the clip is not yet known."""
        if limit == np.inf:
            return windows
        own = stages.means(self.clip.tables, np.array([0]), np.array([self._steps]))
        passed = np.empty(len(windows), bool)
        for rows, numbers in by_part(self.parts, windows):
            means = stages.means(rows, windows["start"][numbers], windows["stop"][numbers])
            passed[numbers] = np.linalg.norm(means - own, axis=1) <= limit
        return windows[passed | self._is_short(windows["end"] - windows["origin"])]

    def aligned(self, windows: Array) -> Array:
        """Stage 2's alignment: the best passage in each window, and its distance."""
        found, slack, rough = windows.copy(), stages.slack_steps(self._steps), self.model.rough
        short = self._is_short(found["end"] - found["origin"])
        starts = np.maximum(found["start"] - slack, found["origin"])
        stops = np.minimum(found["stop"] + slack, found["end"])
        for rows, numbers in by_part(self.parts, found):
            long = numbers[~short[numbers]]
            for batch in np.array_split(long, 1 + len(long) * self._steps // _WINDOW_STEPS):
                located = stages.locate(self._rows, rows, starts[batch], stops[batch], rough)
                found["distance"][batch], found["start"][batch], found["stop"][batch] = located
            for one in numbers[short[numbers]]:
                inner = stages.rough_rows(rows, np.arange(starts[one], stops[one]), rough)
                located = stages.locate(inner, self.clip.tables, np.array([0]), np.array([self._steps]), rough)
                found["distance"][one], found["clip_start"][one], found["clip_stop"][one] = (c[0] for c in located)
        return found

    @cached_property
    def _most_finalists(self) -> int:
        return self.cascade.finalists or max(_FINALIST_STEPS[self.model.rough] // (self._steps + 8), 2 * self.top)

    def finalists(self, aligned: Array, limit: float) -> Array:
        """Stage 2's choice. Short recordings match by chance more easily, so they compete only with each other."""
        aligned = aligned[aligned["distance"] <= limit]
        short = self._is_short(aligned["end"] - aligned["origin"])
        groups = [(aligned[~short], self._most_finalists), (aligned[short], self.top)]
        found = np.concatenate([separated(group, self.taken, most) for group, most in groups])
        return found[np.argsort(found["part"], kind="stable")]

    def scored(self, finalists: Array) -> list[Passage]:
        """Stage 3: the model's score for each, best first."""
        scores, short = np.empty(len(finalists)), self._is_short(finalists["end"] - finalists["origin"])
        long = np.flatnonzero(~short)
        for batch in np.array_split(long, 1 + len(long) * self._steps // _WINDOW_STEPS) if len(long) else []:
            passages = stretches(self.parts, finalists[batch])
            scores[batch] = self.model.score(self.clip, passages)
            if self.model.rough == "voice":
                scores[batch] = corroborated(scores[batch], passages, self.model)
        for number in np.flatnonzero(short):
            one = finalists[number : number + 1]
            inner = Stretches.cut(rows_of(self.parts[one["part"][0]].tables), one["start"], one["stop"])
            score = self.model.score(inner, Stretches.cut(self.clip.tables, one["clip_start"], one["clip_stop"]))[0]
            scores[number] = 1 + (score - 1) * _partial_credit(inner.lengths[0], self.clip.lengths[0])
        order = np.argsort(-scores, kind="stable")
        return [
            Passage(Span(recording, start - origin, stop - origin), clip_start, clip_stop, score)
            for (_, recording, origin, _, start, stop, clip_start, clip_stop, _), score in zip(
                finalists[order].tolist(), scores[order].tolist(), strict=True
            )
        ]


def with_fallback(search: Search, min_score: float, report: Callable[[str, int | None, int], None]) -> list[Passage]:
    """As `search.run`, and the recordings that lack what its model needs are searched with one that needs less."""
    passages = search.run(min_score, report)
    if any(part.analysed for part in search.parts):
        model = fallback_model()
        parts = [part.lacking(*search.model.needs).having(*model.needs) for part in search.parts]
        if any(part.wanted.any() for part in parts):
            passages += replace(search, parts=parts, model=model).run(min_score, report)
    return sorted(passages, key=lambda passage: -passage.score)[: search.top]


def _partial_credit(frames: int, clip_frames: int) -> float:
    """What is left of a score when only `frames` of the clip are matched: all at half, and little for a mere tick."""
    return float((2 * frames / clip_frames) ** (0.1 + 0.1 / (frames * HOP_SECONDS)))
