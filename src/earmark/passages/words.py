"""Stage 3 for spoken words: what a search knows of a passage besides its likeness to the clip.

It knows whether the passage is a whole word, whether it resembles the surest results, and how near chance comes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, ranges
from earmark.features.blocks import STEP_SECONDS
from earmark.features.stretches import Stretches
from earmark.features.voice import PAUSE_VECTOR, voice_vectors
from earmark.passages.candidates import by_part, hours_of, stretches
from earmark.passages.chance import NullModel
from earmark.perception import dtw, stages
from earmark.perception.distances import words_apart
from earmark.perception.model import Model
from earmark.perception.target import Target
from earmark.storage.parts import Part

_LONGEST_STEPS = 60  # a phrase of this length is not matched by chance, so it needs neither pauses nor witnesses
_PAUSE_STEPS = 2  # on each side of a word: more than the closure of most consonants
_PAUSE_WEIGHTS: dtw.Weights = (1.3, 1.0, 0.5)
# These are costs of aligning the pauses too. Each step of pause that meets speech costs about 2.
_MOST_COST = 8
_ALONE_COSTS = (2.5, 4.5)  # a passage stands alone under the first, and has speech on both sides over the second
_ALONE_SHARES = (0.4, 0.8)  # of the best passages: from here the handicap counts, and from here in full
_FIRST_LOOK = 0.3  # of the handicap counts in choosing those passages
_BEST_PASSAGES = 8  # show whether the word is said alone
_POOL, _POOL_STEPS = 120, 2000  # the most passages that are compared with each other, and their steps in all
_TWIN = 0.7  # of a passage's gap: another that is nearer to it than this is probably the same word
_OWN_SHARE = 0.25
_WITNESSES = 10  # results that serve as further queries; those after them are too often wrong
_WITNESS_GAPS = (1.2, 1.5)  # over the threshold: a witness counts in full under the first, and not over the second


@dataclass(frozen=True)
class WordScorer:
    """For `finalists` that are in order of part, and matched with all of the clip."""

    parts: Sequence[Part]
    finalists: Array
    target: Target
    model: Model

    def scores(self, gaps: Array, seconds: Array) -> Array:
        """From the model's gaps, and the shorter length of each pair."""
        midpoints, is_short = self.model.scale.midpoint(seconds), self.target.steps <= _LONGEST_STEPS
        handicaps = self._fragment_handicaps(gaps) if is_short else np.zeros(len(gaps))
        relative = (gaps + handicaps) / midpoints
        null = NullModel.at_most(self.target.steps * STEP_SECONDS, hours_of(self.parts)).fitted(relative)
        if is_short and not self.target.unlike:  # a witness could speak for what the user has turned down
            stretch = null.stretch(relative)
            relative = self._corroborated(self._smoothed(relative, midpoints), stretch, handicaps, midpoints)
        return self.model.scale.score(relative * null.stretch(relative) * midpoints, seconds)

    def _fragment_handicaps(self, gaps: Array) -> Array:
        """For passages that run on into other speech, if the best ones show that the word is said alone.

        Most chance matches are scraps of longer words. But in running speech the true ones have no pauses either.
        """
        costs = np.mean([self._pause_costs(clip) for clip in self.target.aligned], axis=0).clip(0, _MOST_COST)
        handicaps = costs / (self.target.steps + 2 * _PAUSE_STEPS)
        best = np.argsort(gaps + _FIRST_LOOK * handicaps, kind="stable")[:_BEST_PASSAGES]
        alone = np.interp(costs[best], _ALONE_COSTS, (1, 0)).mean()
        # The best passage sets the level, so a pause that is a little noisy costs nothing.
        return np.asarray(np.interp(alone, _ALONE_SHARES, (0, 1)) * np.maximum(handicaps - handicaps[best].min(), 0))

    def _pause_costs(self, clip: Stretches) -> Array:
        """How much more it costs to align the clip with each passage when it has a pause at both ends."""
        word, found = voice_vectors(clip.tables["voice"]), self.finalists
        pause, slack = np.tile(PAUSE_VECTOR, (_PAUSE_STEPS, 1)), stages.slack_steps(len(word)) + _PAUSE_STEPS
        steps, offsets = ranges(found["start"] - slack, found["stop"] + slack)
        inside = steps.clip(*(np.repeat(ends, np.diff(offsets)) for ends in (found["origin"], found["end"] - 1)))
        codes = [
            tables["voice"].take(inside[offsets[own[0]] : offsets[own[-1] + 1]], axis=0)
            for tables, own in by_part(self.parts, found)
        ]
        rows = voice_vectors(np.concatenate(codes))
        rows[steps != inside] = PAUSE_VECTOR
        bare, framed = (
            len(one) * dtw.locate(one, rows, offsets, slack=slack, weights=_PAUSE_WEIGHTS, squared=True).distances
            for one in (word, np.vstack([pause, word, pause]))
        )
        return np.asarray(framed - bare, np.float64)

    def _smoothed(self, gaps: Array, midpoints: Array) -> Array:
        """Passages that are far nearer to each other than to the clip share their gaps, which averages out luck."""
        pool = np.sort(np.argsort(gaps, kind="stable")[: min(_POOL, _POOL_STEPS // self.target.steps)])
        links = words_apart(stretches(self.parts, self.finalists[pool])) / midpoints[pool]
        weights, smoothed = np.maximum(1 - links / (_TWIN * gaps[pool, None] + 1e-9), 0), gaps.copy()
        smoothed[pool] = _OWN_SHARE * gaps[pool] + (1 - _OWN_SHARE) * (weights @ gaps[pool]) / weights.sum(axis=1)
        return smoothed

    def _corroborated(self, gaps: Array, stretch: float, handicaps: Array, midpoints: Array) -> Array:
        """Query expansion: a take may be far from the clip, and near to a take that is not.

        A link through a witness is only as strong as the weaker of its two steps, and no gap grows. So a word that was
        said only once is not outvoted by chance matches that resemble each other.
        """
        best = np.argsort(gaps, kind="stable")[:_WITNESSES]
        best = best[gaps[best] * stretch < _WITNESS_GAPS[1]]
        weights = np.interp(gaps[best] * stretch, _WITNESS_GAPS, (1, 0))
        passages, total = stretches(self.parts, self.finalists), gaps.copy()
        for witness, weight in zip(best, weights, strict=True):
            links = (Target([passages.select(witness[None])]).gaps(self.model, passages) + handicaps) / midpoints
            total += weight * np.maximum(links, gaps[witness])
        return np.asarray(np.minimum(gaps, total / (1 + weights.sum())))
