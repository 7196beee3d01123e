"""The distance from a sound that examples and counter-examples stand for, in any space of unit vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.arrays import Array, Floats, unit
from earmark.perception.distances import embedding_distances

_MOST_PROBES = 8  # vectors that stage 0 looks for
_NEAREST = 0.3  # the nearest example's share in a distance; the centroid, which averages out their quirks, has the rest
_ALONE = 0.2  # an example that is unlike the others still finds its own kind, at this much more distance
_MORE_CHANCES = 0.45  # a centroid lies nearer to everything than one clip does, so its distances are stretched by this
_CONTRAST = 2  # twice as far from the examples as from a counter-example counts as four times as far
_SAME_TAKE = 0.02  # about the distance of a copy, which keeps a ratio of tiny distances in bounds


@dataclass(frozen=True)
class ExampleVectors:
    """Both are (examples, dimensions), and `unlike` may have no rows."""

    like: Floats
    unlike: Floats

    @cached_property
    def centroid(self) -> Floats:
        return unit(self.like.sum(axis=0))

    @cached_property
    def probes(self) -> Floats:
        """The vectors that stage 0 looks for: the examples' centroid, then those that it stands for least well."""
        probes, vectors = self.centroid[None], self.like
        for _ in range(min(len(vectors), _MOST_PROBES - 1) if len(vectors) > 1 else 0):
            probes = np.vstack([probes, vectors[(vectors @ probes.T).max(axis=1).argmin()]])
        return probes

    def distances(self, vectors: Floats) -> Floats:
        """The `embedding` distance of each of these."""
        nearest = embedding_distances((vectors @ self.like.T).max(axis=1))
        typical = (1 - _NEAREST) * embedding_distances(vectors @ self.centroid) + _NEAREST * nearest
        distances = np.minimum(typical, nearest + _ALONE) * np.float32(1 + _MORE_CHANCES * (1 - 1 / len(self.like)))
        if len(self.unlike):
            distances *= rivalry(nearest, embedding_distances((vectors @ self.unlike.T).max(axis=1)))
        return np.asarray(distances)


def rivalry(like: Array, unlike: Array) -> Array:
    """By how much a distance grows where a counter-example is nearer than any example. It never shrinks."""
    return np.asarray(np.maximum((like + _SAME_TAKE) / (unlike + _SAME_TAKE), 1) ** _CONTRAST)
