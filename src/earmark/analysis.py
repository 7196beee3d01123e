"""One sound in, plain arrays out. Recordings and clips go through the same pass, and a worker process runs it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Arrays, Floats
from earmark.audio import RATE
from earmark.copies import index as copies_index
from earmark.copies import stored as copies_stored
from earmark.features.blocks import blocks
from earmark.features.measured import Measured
from earmark.features.stored import stored_rows
from earmark.neighbours import index as neighbours_index
from earmark.neighbours import stored as neighbours_stored
from earmark.passages import index as passages_index
from earmark.storage.parts import Indexer


@dataclass(frozen=True)
class Extractor:
    """Turns each block into rows of named tables."""

    rows: Callable[[Measured], Arrays]
    finish: Callable[[Arrays], Arrays] = dict
    """From the rows of all blocks, joined, to the tables that are kept."""


@dataclass(frozen=True)
class Analysis:
    """All that is known of a sound."""

    seconds: float
    tables: Arrays


FRAMES = Extractor(stored_rows)
PEAKS = Extractor(copies_stored.rows)
NEIGHBOURS = Extractor(neighbours_stored.rows, neighbours_stored.finish)
RECORDING: tuple[Extractor, ...] = (FRAMES, PEAKS, NEIGHBOURS)
INDEXERS: tuple[Indexer, ...] = (passages_index.INDEXER, copies_index.INDEXER, neighbours_index.INDEXER)


def analyse(chunks: Iterable[Floats], extractors: Sequence[Extractor] = RECORDING) -> Analysis:
    """Run `extractors` over a sound that arrives in chunks of 16 kHz samples. It must have at least one sample."""
    pieces: list[dict[str, list[Array]]] = [defaultdict(list) for _ in extractors]
    samples = 0
    for block in blocks(chunks):
        measured, samples = Measured(block), block.sound_samples
        for extractor, gathered in zip(extractors, pieces, strict=True):
            for name, rows in extractor.rows(measured).items():
                gathered[name].append(rows)
    tables: dict[str, Array] = {}
    for extractor, gathered in zip(extractors, pieces, strict=True):
        tables |= extractor.finish({name: np.concatenate(rows) for name, rows in gathered.items()})
    return Analysis(samples / RATE, tables)
