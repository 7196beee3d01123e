"""The control of the false discovery rate among spoken words, which keeps the threshold true as a library grows.

Hours of talk hold a scrap like any short word, and hundreds of hours hold a closer one. So the gaps of one search are
all stretched by one factor, until chance explains only a small share of the passages that pass. Gaps here are relative:
1 is the model's midpoint, which scores 2.5.
"""

from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array

MIDPOINTS_AN_HOUR = 4
"""The most passages in an hour of unrelated talk that are within a usual clip's midpoint. Training sets it so."""
_FALSE_SHARE = 0.05  # of the results; where the word is never said, this is the chance of any result
_COMMONEST = 10  # a clip of very common sounds has this many times the usual chance matches
_POWERS = ([0.16, 0.32, 0.64, 1.28, 2.56, 5.12], [5, 7, 9, 15, 22, 32])  # by seconds of clip, as measured on talk
_MOST_RANK = 200  # far enough down the list to be chance, and near enough to lie in its tail


@dataclass(frozen=True)
class NullModel:
    """Chance gives `count * gap ** power` passages within a gap."""

    count: float
    power: float

    @classmethod
    def at_most(cls, clip_seconds: float, hours: float) -> "NullModel":
        """For a clip of common sounds, in so many hours of nothing but talk."""
        power = float(np.exp(np.interp(np.log(clip_seconds), *np.log(_POWERS))))
        return cls(_COMMONEST * MIDPOINTS_AN_HOUR * hours, power)

    def fitted(self, gaps: Array) -> "NullModel":
        """Lowered to what the gaps of a search's finalists show.

        The middle of that list tells how near chance comes to this clip in this library, however much of it is talk.
        It cannot raise the count, since a word may be said so often that it fills the list.
        """
        rank = min(len(gaps) // 2, _MOST_RANK)
        seen = (rank + 1) / max(float(np.partition(gaps, rank)[rank]), 0.01) ** self.power
        return NullModel(min(seen, self.count), self.power)

    def stretch(self, gaps: Array) -> float:
        """The factor, of 1 or more, that puts Benjamini and Hochberg's cut-off for these gaps at 1."""
        passing = self.count * np.sort(gaps) ** self.power <= _FALSE_SHARE * np.arange(1, len(gaps) + 1)
        results = np.flatnonzero(passing).max(initial=0) + 1
        return max(float(self.count / (_FALSE_SHARE * results)) ** (1 / self.power), 1)
