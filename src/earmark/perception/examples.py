"""Rated pairs with every distance measured, and the ways of parting them that share no sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from earmark.arrays import Array, Flags, Floats, Integers
from earmark.features.stretches import Stretches
from earmark.perception.distances import DISTANCES, measure
from earmark.perception.model import shorter_seconds
from earmark.perception.scale import SIMILAR
from earmark.perception.stages import mean_distances, rough_distances

COLUMNS = (*DISTANCES, "seconds", "stage_1", "stage_2_mfcc", "stage_2_voice")
FOLDS = 5
HELD_OUT_FOLDS = 2  # the paper trains on 60% and tests on 40%
UNRATED = -1
"""The set of random pairs that nobody rated, which are taken to be unlike."""
_BORROWED_PAIRS = 5


def measure_all(clip: Stretches, others: Stretches) -> Floats:
    """All that training needs to know of `clip` and each of `others`: (others, `COLUMNS`)."""
    stages = [
        mean_distances(clip, others),
        rough_distances(clip, others, "mfcc"),
        rough_distances(clip, others, "voice"),
    ]
    return np.column_stack([measure(clip, others, DISTANCES), shorter_seconds(clip, others), *stages])


@dataclass(frozen=True)
class Examples:
    """Every array has a row for each pair."""

    measured: Array
    """(pairs, `COLUMNS`)."""
    scores: Array
    sets: Integers
    sounds: Integers
    """(pairs, 2): a number for each side. Sides that have any audio in common have the same number."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(self.measured[chosen], self.scores[chosen], self.sets[chosen], self.sounds[chosen])

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def rated(self) -> Self:
        """The pairs that have a rating."""
        return self[self.sets != UNRATED]

    @property
    def unrated(self) -> Self:
        """The others."""
        return self[self.sets == UNRATED]

    def columns(self, names: Sequence[str]) -> Array:
        """(pairs, names)."""
        return self.measured[:, [COLUMNS.index(name) for name in names]].astype(np.float64)

    def column(self, name: str) -> Array:
        """(pairs,)."""
        return self.columns([name])[:, 0]

    @property
    def similar(self) -> Flags:
        """The class of each pair."""
        return np.asarray(self.scores >= SIMILAR)

    @property
    def has_both_classes(self) -> bool:
        """Whether some pairs are similar and some are not."""
        return bool(self.similar.any() and not self.similar.all())

    def relative(self) -> Self:
        """With each distance as a share of its mean in its set, since listeners rate a pair against the rest of a test.

        No rating is used. The mean of all sets counts as a few more pairs in each, for the sake of very small sets.
        """
        _, inverse, counts = np.unique(self.sets, return_inverse=True, return_counts=True)
        sums = np.tile(_BORROWED_PAIRS * self.measured.mean(axis=0, dtype=np.float64) + 1e-6, (len(counts), 1))
        np.add.at(sums, inverse, self.measured)
        return replace(self, measured=self.measured / (sums / (counts[:, None] + _BORROWED_PAIRS))[inverse])

    def folds(self) -> Iterator[tuple[Self, Self]]:
        """Pairs to train on and pairs to test on, up to `FOLDS` times. A pair that straddles them is in neither."""
        dealt = _deal(self.sounds)
        for fold in range(FOLDS):
            training, test = self._parted(dealt == fold)
            if training.has_both_classes and len(test):
                yield training, test

    def held_out(self) -> tuple[Self, Self]:
        """Pairs to train on, and pairs among the other two fifths of the sounds."""
        return self._parted(np.isin(_deal(self.sounds), np.arange(HELD_OUT_FOLDS) * 2 + 1))

    def _parted(self, tested: Flags) -> tuple[Self, Self]:
        return self[~tested[:, 0] & ~tested[:, 1]], self[tested[:, 0] & tested[:, 1]]


def _deal(sounds: Integers) -> Integers:
    """The fold of each side of each pair. As few pairs as may be have their sides in two folds."""
    numbers, inverse = np.unique(sounds, return_inverse=True)
    sides, count = inverse.reshape(-1, 2), len(numbers)
    _, groups = connected_components(coo_array((np.ones(len(sides)), sides.T), (count, count)), directed=False)

    # Connected sounds stay together, unless they would overfill a fold. A sound in one pair stays with its partner.
    large = (np.bincount(groups[sides[:, 0]]) > len(sides) / FOLDS)[groups]
    leaders, pairs = np.arange(count), np.bincount(sides.ravel())
    for ours, theirs in (sides.T, sides.T[::-1]):
        leaders[ours[pairs[ours] == 1]] = leaders[theirs[pairs[ours] == 1]]
    hands = np.where(large, count + leaders, groups)[sides]

    sizes, folds, filled = np.bincount(hands.ravel()), np.zeros(2 * count, np.int64), np.zeros(FOLDS)
    shuffled = np.random.default_rng(0).permutation(np.unique(hands))
    for hand in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        folds[hand] = filled.argmin()
        filled[folds[hand]] += sizes[hand]
    return np.asarray(folds[hands])
