"""The paper's scale: 4 almost the same, 3 similar, 2 a little similar, 1 not similar."""

from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array

SIMILAR = 2.5
"""The score from which a pair counts as similar."""
_WORDS = ("not similar", "a little similar", "similar", "almost the same")
_FAR_POWER = 2


def words(score: float) -> str:
    """What the paper's Table I calls the nearest whole score."""
    return _WORDS[int(score - 0.5)]


@dataclass(frozen=True)
class Scale:
    """score = 1 + 3 / (1 + odds), where the odds against a pair are a broken power law of its gap.

    Short sounds come close to each other by chance and long ones do not, so the curve depends on the length of the
    shorter sound. It is given at some lengths, and is a power law between them.
    """

    seconds: list[float]
    midpoints: list[float]
    """The gap that scores 2.5, at each length."""
    limits: list[float]
    """The gap that scores 1.5."""
    near: float
    """The power under the midpoint."""

    def midpoint(self, seconds: Array) -> Array:
        """The gap that scores 2.5 at each of these lengths."""
        return self._between(self.midpoints, seconds)

    def score(self, gaps: Array, seconds: Array) -> Array:
        """4 for a gap of 0, falling towards 1."""
        middle, limit = self.midpoint(seconds), self._between(self.limits, seconds)
        odds = np.minimum(gaps / middle, 1) ** self.near * np.maximum(gaps / limit, 1) ** _FAR_POWER
        odds *= 5 ** (np.log(np.clip(gaps, middle, limit) / middle) / np.log(limit / middle))
        return np.asarray(1 + 3 / (1 + odds))

    def _between(self, gaps: list[float], seconds: Array) -> Array:
        return np.asarray(np.exp(np.interp(np.log(seconds), np.log(self.seconds), np.log(gaps))))
