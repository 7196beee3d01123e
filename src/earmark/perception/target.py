"""What a search looks for: one clip, or several examples of a sound and some of what it is not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Floats
from earmark.cores import cached_property
from earmark.features.blocks import STEP_FRAMES
from earmark.features.stretches import Stretches
from earmark.features.windows.stored import DIMENSIONS
from earmark.perception.distances import measure, weighed
from earmark.perception.example_vectors import ExampleVectors, rivalry
from earmark.perception.model import Model

_MOST_ALIGNED = 5  # examples whose frames are compared: each costs as much as a search of its own
_MOST_TYPICAL = 3  # the same beside embeddings, where the other distances weigh less


@dataclass(frozen=True)
class Target:
    """Each example is a single stretch. With one and no counter-example, a score is that of `compare`."""

    like: Sequence[Stretches]
    unlike: Sequence[Stretches] = ()

    @cached_property
    def vectors(self) -> ExampleVectors:
        """The examples' embeddings."""
        sides = (np.array([one.embeddings[0] for one in side], np.float32) for side in (self.like, self.unlike))
        return ExampleVectors(*(side.reshape(-1, DIMENSIONS) for side in sides))

    @property
    def probes(self) -> Floats:
        """The embeddings that stage 0 looks for."""
        return self.vectors.probes

    @cached_property
    def aligned(self) -> list[Stretches]:
        """The examples whose frames are compared."""
        return evenly_chosen(self.like, _MOST_ALIGNED)

    def distances(self, embeddings: Floats) -> Floats:
        """The `embedding` distance of each of these from the sound that the examples stand for."""
        return self.vectors.distances(embeddings)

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
            typical = np.argsort(-self.vectors.like @ self.vectors.centroid)[:_MOST_TYPICAL]
            return np.asarray(each([self.like[number] for number in typical]).min(axis=0))
        like = np.sort(each(self.aligned), axis=0)
        gaps = like[: -(-len(like) // 2)].mean(axis=0)  # a word need only be near the nearer half: voices differ
        if self.unlike:
            gaps *= rivalry(like[0], each(evenly_chosen(self.unlike, 2 * _MOST_ALIGNED)).min(axis=0))
        return np.asarray(gaps)

    @cached_property
    def steps(self) -> int:
        """How long the sound is: the median of the examples."""
        return int(np.median([one.lengths[0] for one in self.like])) // STEP_FRAMES


def evenly_chosen(examples: Sequence[Stretches], most: int) -> list[Stretches]:
    """At most so many, from the first to the last."""
    return [examples[round(number)] for number in np.linspace(0, len(examples) - 1, min(most, len(examples)))]
