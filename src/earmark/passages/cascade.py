"""The multi-stage search: each stage is slower and surer than the one before, and sees fewer candidates.

Candidates come two ways. `alignment` finds the passages that align with the clip by DTW, and `proposals` the events
whose embeddings are near its own. One model scores them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Floats
from earmark.features.blocks import HOP_SECONDS, STEP_FRAMES, STEP_SECONDS
from earmark.features.stretches import Stretches
from earmark.features.windows.stored import DIMENSIONS
from earmark.passages.alignment import WINDOW_STEPS, Aligner
from earmark.passages.candidates import CANDIDATE, Span, hours_of, separated, stretches
from earmark.passages.chance import NullModel
from earmark.passages.corroboration import expanded
from earmark.passages.encoded_target import POOL, EncodedTarget, encoded_embeddings
from earmark.passages.proposals import EventProposer, search_depth
from earmark.passages.settings import Cascade
from earmark.passages.words import WordScorer
from earmark.perception.model import Model, fallback_model, shorter_seconds
from earmark.perception.scale import SIMILAR
from earmark.perception.target import Target, evenly_chosen
from earmark.storage.parts import Part

Report = Callable[[str, int | None, int], None]

# The embedding has most of a model's weight, so stage 3 changes the order of events little.
_SPARE_EVENTS = 20  # that it sees, beyond those that are asked for
_PROPOSED_A_FINALIST = 4  # a window foretells its whole event less well
_PROPOSED_STEPS = 130_000  # bounds the further events of a large library: a thousand for a clip of 5 s
# Examples that propose places, times the library's hours. Among 1,000 hours, two find as much as five do.
_EXAMPLE_HOURS, _LEAST_EXAMPLES = 1000, 2


class Passage(NamedTuple):
    """Steps of a recording that sound like steps of the clip."""

    span: Span
    clip_start: int
    clip_stop: int
    score: float


@dataclass(frozen=True)
class Search:
    """One target's way through the cascade. Each stage takes and gives arrays of `CANDIDATE`, in order of part."""

    parts: Sequence[Part]
    target: Target
    model: Model
    cascade: Cascade
    top: int
    """How many results are wanted. More are scored."""
    taken: Sequence[Span] = ()
    """What no result may overlap."""
    encoded: Callable[[], EncodedTarget | None] = lambda: None
    """The target by the library's encoder. It may load a model, so it is called only where events are scored."""

    def run(self, min_score: float, report: Report) -> list[Passage]:
        """Every finalist, best first. `report` hears of each stage's candidates, in and out, as it ends.

        Recordings that lack an analysis that the model needs are searched with a model that needs less.
        """
        passages = self._run(min_score, report)
        if any(part.analysed for part in self.parts):
            model = fallback_model()
            parts = [part.lacking(*self.model.needs).having(*model.needs) for part in self.parts]
            if any(part.wanted.any() for part in parts):
                passages += replace(self, parts=parts, model=model)._run(min_score, report)
        return sorted(passages, key=lambda passage: -passage.score)

    def _run(self, min_score: float, report: Report) -> list[Passage]:
        limits = self.model.thresholds
        if self.model.rough == "voice":  # stage 1 would read a table that stage 2 does not, and cost more than it saves
            limits = replace(limits, means=np.inf)
        lifted = min_score < SIMILAR  # a model's thresholds only promise to keep what passes the default score
        max_means, max_rough = (
            given if given is not None else np.inf if lifted else default
            for given, default in [(self.cascade.max_means, limits.means), (self.cascade.max_rough, limits.rough)]
        )
        # Several examples stand for a kind of sound, which has no one course.
        clips = [] if self.model.finds_events and len(self.target.like) > 1 else self.target.aligned
        clips = evenly_chosen(clips, max(int(_EXAMPLE_HOURS / max(hours_of(self.parts), 1)), _LEAST_EXAMPLES))
        aligners = [replace(self.aligner(clip), examples=len(clips)) for clip in clips]
        finalists = self._aligned(aligners, max_means, max_rough, report) if aligners else np.zeros(0, CANDIDATE)
        if self.model.finds_events and self.cascade.max_rough is None:  # an event has no DTW distance to hold to it
            followers = finalists[aligners[0].follows_course(finalists)] if aligners else finalists
            finalists = self._with_events(followers, report)
        passages = self.scored(finalists)
        report("3 model", len(finalists), sum(passage.score >= min_score for passage in passages))
        return passages

    def events(self) -> Stretches | None:
        """The features of the `top` nearest events that pass by their embeddings alone. None if there is none."""
        parts = [part.having(*self.model.needs) for part in self.parts]
        events = EventProposer(parts, self.target, self.taken).propose(
            np.zeros(0, CANDIDATE), _PROPOSED_A_FINALIST * self.top
        )[1]
        events = events[np.argsort(events["distance"], kind="stable")[: self.top]]
        events = events[self.model.scale.score(events["distance"], np.ones(len(events))) >= SIMILAR]
        return stretches(self.parts, _in_order(events), embedding=True) if len(events) else None

    def aligner(self, clip: Stretches) -> Aligner:
        """Stages 0 to 2 for one example."""
        return Aligner(self.parts, clip, self.model, self.cascade, self.top, self.taken)

    def _aligned(self, aligners: Sequence[Aligner], max_means: float, max_rough: float, report: Report) -> Array:
        windows = [aligner.windows() for aligner in aligners]
        report("0 index", sum(aligners[0].units), sum(map(len, windows)))
        alike = [aligner.by_means(found, max_means) for aligner, found in zip(aligners, windows, strict=True)]
        report("1 means", sum(map(len, windows)), sum(map(len, alike)))
        each = [one.finalists(one.aligned(found), max_rough) for one, found in zip(aligners, alike, strict=True)]
        finalists = each[0]
        if len(each) > 1:
            finalists = _in_order(separated(np.concatenate(each), (), 2 * max(map(len, each))))
            finalists["clip_start"], finalists["clip_stop"] = 0, self.target.like[0].lengths[0] // STEP_FRAMES
        report("2 DTW", sum(map(len, alike)), len(finalists))
        return finalists

    def _with_events(self, followers: Array, report: Report) -> Array:
        parts, encoded = [part.having(*self.model.needs) for part in self.parts], self.encoded()
        depth = search_depth(parts)
        most = self.cascade.finalists or max(self.top + round(_SPARE_EVENTS * depth), POOL if encoded else 0)
        least = _PROPOSED_A_FINALIST * most
        count = self.cascade.candidates or max(min(round(least * depth), _PROPOSED_STEPS // self.target.steps), least)
        proposer = EventProposer(parts, self.target, self.taken, encoded, depth)
        followers, events = proposer.propose(followers, count)
        best = events[np.argsort(events["distance"], kind="stable")[:most]]
        best = best if self.cascade.max_means is None else best[best["distance"] <= self.cascade.max_means]
        report("events", len(events), len(best))
        return _in_order(np.concatenate([followers, best]))

    def scored(self, finalists: Array) -> list[Passage]:
        """Stage 3: the model's score for each."""
        clip, scores = self.target.like[0], np.empty(len(finalists))
        inner = (finalists["clip_stop"] - finalists["clip_start"]) * STEP_FRAMES < clip.lengths[0]
        if not inner.all():
            scores[~inner] = self._whole_scores(finalists[~inner])
        for number in np.flatnonzero(inner):
            one = finalists[number : number + 1]
            part = Target([Stretches.cut(clip.tables, one["clip_start"], one["clip_stop"])], self.target.unlike)
            recording = stretches(self.parts, one, embedding=self.model.finds_events)
            gaps, seconds = part.gaps(self.model, recording), shorter_seconds(part.like[0], recording)
            if self.model.rough == "voice":
                gaps *= NullModel.at_most(seconds[0], hours_of(self.parts)).stretch(gaps[:0])
            score = self.model.scale.score(gaps, seconds)
            scores[number] = 1 + (score[0] - 1) * _partial_credit(recording.lengths[0], clip.lengths[0])
        starts = finalists["start"] - finalists["before"] - finalists["origin"]
        stops = finalists["stop"] + finalists["after"] - finalists["origin"]
        columns = finalists["recording"], starts, stops, finalists["clip_start"], finalists["clip_stop"], scores
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [Passage(Span(*row[:3]), *row[3:]) for row in rows]

    def _whole_scores(self, finalists: Array) -> Array:
        """Of finalists that are matched with all of the clip. They are read in batches, to bound memory."""
        model, target, count = self.model, self.target, len(finalists)
        gaps, embeddings = np.empty(count), np.empty((count, DIMENSIONS), np.float32)
        seconds = np.minimum(finalists["stop"] - finalists["start"], target.steps) * STEP_SECONDS
        for batch in np.array_split(np.arange(count), min(1 + count * target.steps // WINDOW_STEPS, count)):
            passages = stretches(self.parts, finalists[batch], embedding=model.finds_events)
            gaps[batch] = (
                target.gaps(model, passages) + model.weights.get("embedding", 0) * finalists["handicap"][batch]
            )
            if model.finds_events:
                embeddings[batch] = passages.embeddings
        if model.finds_events:
            return self._event_scores(finalists, gaps, seconds, embeddings)
        if model.rough == "voice":
            return WordScorer(self.parts, finalists, target, model).scores(gaps, seconds)
        return model.scale.score(gaps, seconds)

    def _event_scores(self, finalists: Array, gaps: Array, seconds: Array, embeddings: Floats) -> Array:
        """The `embedding` distance in each gap is joined with an encoder's, and revised by query expansion."""
        weight, scale, encoded = self.model.weights["embedding"], self.model.scale, self.encoded()
        distances = own = self.target.distances(embeddings)
        if encoded:
            distances = encoded.distances(own, vectors := encoded_embeddings(self.parts, finalists))
        if len(self.target.like) == 1 and not self.target.unlike:  # given examples need no guessed ones
            distances = expanded(distances, scale.score(gaps + weight * (distances - own), seconds), embeddings)
        scores = scale.score(gaps + weight * (distances - own), seconds)
        return encoded.reordered(scores, gaps / weight - own, embeddings, vectors) if encoded and weight else scores


def _in_order(found: Array) -> Array:
    return found[np.argsort(found["part"], kind="stable")]


def _partial_credit(frames: int, clip_frames: int) -> float:
    """What is left of a score when only `frames` of the clip are matched: all at half, and little for a mere tick.

    The power is small for a recording of seconds, and grows as it gets too short to be told from chance.
    """
    return float(min(2 * frames / clip_frames, 1) ** (0.1 + 0.1 / (frames * HOP_SECONDS)))
