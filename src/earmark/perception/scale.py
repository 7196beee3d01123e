"""The paper's scale: 4 almost the same, 3 similar, 2 a little similar, 1 not similar."""

from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array

SIMILAR = 2.5
"""The score from which a pair counts as similar."""
_WORDS = ("not similar", "a little similar", "similar", "almost the same")


def words(score: float) -> str:
    """What the paper's Table I calls the nearest whole score."""
    return _WORDS[int(score - 0.5)]


@dataclass(frozen=True)
class Scale:
    """score = 1 + 3 / (1 + (gap / midpoint) ** power), where the power is `near` under the midpoint and `far` over it.

    Short sounds come close to each other by chance and long ones do not, so the midpoint, the gap that scores 2.5,
    depends on the length of the shorter sound. It is given at some lengths, and is a power law between them.
    """

    seconds: list[float]
    midpoints: list[float]
    near: float
    far: float

    def midpoint(self, seconds: Array) -> Array:
        """The gap that scores 2.5 at each of these lengths."""
        return np.asarray(np.exp(np.interp(np.log(seconds), np.log(self.seconds), np.log(self.midpoints))))

    def score(self, gaps: Array, seconds: Array) -> Array:
        """4 for a gap of 0, falling towards 1."""
        ratios = gaps / self.midpoint(seconds)
        return np.asarray(1 + 3 / (1 + ratios ** np.where(ratios < 1, self.near, self.far)))
