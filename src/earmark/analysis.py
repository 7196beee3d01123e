"""The registry of extractors and indexers, and the pass that turns one sound into tables.

Recordings and clips go through the same pass. Importing this module loads neither NumPy nor Numba, so that
`earmark info` can compare versions without waiting for them.
"""

from __future__ import annotations

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from earmark.audio import RATE
from earmark.encoders import ENCODER, remembered
from earmark.errors import EarmarkError
from earmark.storage.registry import Extracted, Registry, TableMaker

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from earmark.arrays import Array, Arrays, Floats
    from earmark.audio.treble import Treble
    from earmark.features.blocks import Block
    from earmark.features.measured import Measured
    from earmark.storage.parts import Indexer

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""A function that does what `map` does."""


@dataclass(frozen=True)
class Extractor:
    """Turns a sound into named tables. Its code is in `module`, which is imported at first use and defines:

    - `rows(measured)`: the rows that one block adds to each table.
    - `finish(tables)`, optionally: from the rows of all blocks, joined, to the tables that are kept.
    - `LAYOUT`, if a library stores it: the dtype of one row of each table. No two extractors share a table's name.
    """

    name: str
    revision: int
    """Raised whenever the code or a setting changes what is stored."""
    module: str
    weights: Path | None = None

    @cached_property
    def version(self) -> str:
        """The revision, and a digest of the weights. Tables of two versions are never compared."""
        if self.weights is None:
            return str(self.revision)
        with self.weights.open("rb") as file:
            return f"{self.revision}-{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"

    @cached_property
    def code(self) -> ModuleType:
        return import_module(self.module)

    @property
    def layout(self) -> Mapping[str, DTypeLike]:
        return dict(self.code.LAYOUT)


_FEATURES = Path(__file__).parent / "features"
FRAMES = Extractor("frames", 1, "earmark.features.stored")
VOICE = Extractor("voice", 2, "earmark.features.voice", _FEATURES / "voice.npz")
PEAKS = Extractor("peaks", 1, "earmark.copies.stored")
NEIGHBOURS = Extractor("neighbours", 1, "earmark.neighbours.stored")
WINDOWS = Extractor("windows", 1, "earmark.features.windows.stored", _FEATURES / "windows" / "network.npz")
EXTRACTORS: tuple[Extractor, ...] = (FRAMES, VOICE, PEAKS, NEIGHBOURS, WINDOWS)
"""What a library keeps of each recording."""


def indexers() -> Sequence[Indexer]:
    """How each engine indexes the tables."""
    from earmark.copies import index as copies
    from earmark.neighbours import index as neighbours
    from earmark.passages import index as passages
    from earmark.passages import window_index

    return passages.INDEXER, window_index.INDEXER, copies.INDEXER, neighbours.INDEXER


def registry() -> Registry:
    """The extractors and indexers, for the store, which lies below them and cannot import them."""
    return Registry(EXTRACTORS, indexers, _encoder_registry)


def _encoder_registry(catalogue: sqlite3.Connection) -> Registry | None:
    """A library's encoder is one more extractor. It listens to the decoder at its own rate, and so takes no blocks."""
    if (spec := remembered(catalogue)) is None:
        return None

    def encoder_indexers() -> Sequence[Indexer]:
        from earmark.passages.encoded_index import indexer

        return [indexer(spec)]

    return Registry([spec], encoder_indexers)


def extractors_of(versions: Mapping[str, str]) -> list[Extractor]:
    """The built-in extractors that a worker is asked to run. Its installation must have exactly those versions."""
    known = {extractor.name: extractor for extractor in EXTRACTORS}
    versions = {name: version for name, version in versions.items() if name != ENCODER}
    for name, version in versions.items():
        if name not in known or known[name].version != version:
            found = f"version {known[name].version}" if name in known else "no version"
            raise EarmarkError(
                f"A worker has {found} of the {name} analysis, and version {version} is needed. "
                "Install the same earmark on every machine."
            )
    return [known[name] for name in versions]


@dataclass(frozen=True)
class Analysis:
    """All that is known of a sound."""

    seconds: float
    tables: Arrays


def analyse(
    chunks: Iterable[Floats],
    extractors: Sequence[Extractor] | None = None,
    treble: Treble | None = None,
    *,
    spread: Spread = map,
) -> Analysis:
    """Run `extractors`, by default all, over a sound that arrives in chunks of 16 kHz samples, and is not empty.

    `spread` may have the blocks analysed elsewhere while this thread decodes. The tables are the same.
    """
    import numpy as np

    from earmark.features.blocks import blocks

    modules = [extractor.code for extractor in (EXTRACTORS if extractors is None else extractors)]
    pieces: list[dict[str, list[Array]]] = [defaultdict(list) for _ in modules]
    work, samples = partial(_rows_of, [module.rows for module in modules]), 0
    for sound_samples, found in spread(work, blocks(chunks, treble=treble)):
        samples = sound_samples
        for rows_by_name, gathered in zip(found, pieces, strict=True):
            for name, rows in rows_by_name.items():
                gathered[name].append(rows)
    tables: dict[str, Array] = {}
    for module, gathered in zip(modules, pieces, strict=True):
        tables |= getattr(module, "finish", dict)({name: np.concatenate(rows) for name, rows in gathered.items()})
    return Analysis(samples / RATE, tables)


def _rows_of(makers: Sequence[Callable[[Measured], Arrays]], block: Block) -> tuple[int, list[Arrays]]:
    from earmark.features.measured import Measured

    measured = Measured(block)
    return block.sound_samples, [rows(measured) for rows in makers]


def by_extractor(tables: Arrays, extractors: Iterable[TableMaker]) -> dict[str, Extracted]:
    """A sound's tables as a library stores them: under the name and version of the extractor that made each."""
    return {one.name: Extracted(one.version, {name: tables[name] for name in one.layout}) for one in extractors}
