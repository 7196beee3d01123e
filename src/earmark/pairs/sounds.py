"""The sounds of pairs, read for `compare` and `train`: each once, and on all cores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

import numpy as np

from earmark.arrays import Array
from earmark.clips import Sound, read_sound
from earmark.cores import in_threads
from earmark.errors import AudioError
from earmark.features.stretches import Stretches
from earmark.perception.ratings import FileRange, Pair

_BATCH_FRAMES = 50_000  # every feature of this many frames is about 30 MB


def read_sounds(pairs: Iterable[Pair]) -> dict[FileRange, Sound | AudioError]:
    """Every sound that `pairs` name, or why it cannot be had."""

    def read(excerpt: FileRange) -> Sound | AudioError:
        try:
            return read_sound(excerpt.path, excerpt.start, excerpt.end)
        except AudioError as error:
            return error

    excerpts = list(dict.fromkeys(side for pair in pairs for side in (pair.a, pair.b)))
    with closing(in_threads(read, excerpts)) as results:
        return {excerpt: result() for excerpt, result in zip(excerpts, results, strict=True)}


def measure_pairs(pairs: Sequence[tuple[Sound, Sound]], measure: Callable[[Stretches, Stretches], Array]) -> Array:
    """A row of `measure` for each pair, of which there is at least one. Pairs with one first sound share a call."""
    partners: dict[int, list[int]] = defaultdict(list)
    for number, (first, _) in enumerate(pairs):
        partners[id(first)].append(number)
    batches: list[Array] = []
    for numbers in partners.values():
        loads = np.cumsum([pairs[number][1].features.lengths[0] for number in numbers]) // _BATCH_FRAMES
        batches += np.split(np.array(numbers), np.flatnonzero(np.diff(loads)) + 1)

    def run(batch: Array) -> Array:
        clip = Stretches.joined([pairs[batch[0]][0].features])  # a copy, so that what it decodes is let go
        return measure(clip, Stretches.joined([pairs[number][1].features for number in batch]))

    with closing(in_threads(run, batches)) as results:
        return np.concatenate([result() for result in results])[np.argsort(np.concatenate(batches))]
