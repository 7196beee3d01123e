"""What a search looks for: one clip, or several examples of a sound and some of what it is not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Array, Floats, unit
from earmark.features.blocks import STEP_FRAMES
from earmark.features.stretches import Stretches
from earmark.perception.distances import embedding_distances, measure, weighed
from earmark.perception.model import Model

_MOST_ALIGNED = 5  # examples whose frames are compared: each costs as much as a search of its own
_MOST_TYPICAL = 3  # the same beside embeddings, where the other distances weigh less
_MOST_PROBES = 8  # vectors that stage 0 looks for
_NEAREST = 0.3  # the nearest example's share in a distance; the centroid, which averages out their quirks, has the rest
_ALONE = 0.2  # an example that is unlike the others still finds its own kind, at this much more distance
_MORE_CHANCES = 0.45  # a centroid lies nearer to everything than one clip does, so its distances are stretched by this
_CONTRAST = 2  # twice as far from the examples as from a counter-example counts as four times as far
_SAME_TAKE = 0.02  # about the distance of a copy, which keeps a ratio of tiny distances in bounds


@dataclass(frozen=True)
class Target:
    """Each example is a single stretch. With one and no counter-example, a score is that of `compare`."""

    like: Sequence[Stretches]
    unlike: Sequence[Stretches] = ()

    @cached_property
    def probes(self) -> Floats:
        """The embeddings that stage 0 looks for: the examples' centroid, then those that it stands for least well."""
        probes, vectors = self._centroid[None], self._vectors[0]
        for _ in range(min(len(vectors), _MOST_PROBES - 1) if len(vectors) > 1 else 0):
            probes = np.vstack([probes, vectors[(vectors @ probes.T).max(axis=1).argmin()]])
        return probes

    @cached_property
    def aligned(self) -> list[Stretches]:
        """The examples whose frames are compared."""
        return _spread(self.like, _MOST_ALIGNED)

    def distances(self, embeddings: Floats) -> Floats:
        """The `embedding` distance of each of these from the sound that the examples stand for."""
        like, unlike = self._vectors
        nearest = embedding_distances((embeddings @ like.T).max(axis=1))
        typical = (1 - _NEAREST) * embedding_distances(embeddings @ self._centroid) + _NEAREST * nearest
        distances = np.minimum(typical, nearest + _ALONE) * np.float32(1 + _MORE_CHANCES * (1 - 1 / len(like)))
        if len(unlike):
            distances *= _rivalry(nearest, embedding_distances((embeddings @ unlike.T).max(axis=1)))
        return np.asarray(distances)

    def gaps(self, model: Model, passages: Stretches) -> Array:
        """The model's weighted sum of distances for each passage."""
        names = list(model.weights)
        taught = self.distances(passages.embeddings) if model.finds_events else None

        def each(examples: Sequence[Stretches]) -> Array:
            measured = np.array([measure(one, passages, names) for one in examples])
            if taught is not None:
                measured[:, :, names.index("embedding")] = taught
            return np.array([weighed(distances, model.weights) for distances in measured])

        if model.finds_events:
            typical = np.argsort(-self._vectors[0] @ self._centroid)[:_MOST_TYPICAL]
            return np.asarray(each([self.like[number] for number in typical]).min(axis=0))
        like = np.sort(each(self.aligned), axis=0)
        gaps = like[: -(-len(like) // 2)].mean(axis=0)  # a word need only be near the nearer half: voices differ
        if self.unlike:
            gaps *= _rivalry(like[0], each(_spread(self.unlike, 2 * _MOST_ALIGNED)).min(axis=0))
        return np.asarray(gaps)

    @cached_property
    def steps(self) -> int:
        """How long the sound is: the median of the examples."""
        return int(np.median([one.lengths[0] for one in self.like])) // STEP_FRAMES

    @cached_property
    def _vectors(self) -> tuple[Floats, Floats]:
        like, unlike = (np.array([one.embeddings[0] for one in side], np.float32) for side in (self.like, self.unlike))
        return like, unlike

    @cached_property
    def _centroid(self) -> Floats:
        return unit(self._vectors[0].sum(axis=0))


def _rivalry(like: Array, unlike: Array) -> Array:
    """By how much a distance grows where a counter-example is nearer than any example. It never shrinks."""
    return np.asarray(np.maximum((like + _SAME_TAKE) / (unlike + _SAME_TAKE), 1) ** _CONTRAST)


def _spread(examples: Sequence[Stretches], most: int) -> list[Stretches]:
    return [examples[round(number)] for number in np.linspace(0, len(examples) - 1, min(most, len(examples)))]
