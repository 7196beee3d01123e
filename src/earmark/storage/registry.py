"""What the store knows of the extractors and indexers in use. Importing this loads no NumPy."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from earmark.arrays import Arrays
    from earmark.storage.parts import Indexer


class TableMaker(Protocol):
    """An extractor, as far as the store is concerned."""

    @property
    def name(self) -> str: ...
    @property
    def version(self) -> str: ...
    @property
    def layout(self) -> Mapping[str, DTypeLike]: ...


@dataclass(frozen=True)
class Extracted:
    """The tables that one version of one extractor made of one sound."""

    version: str
    tables: Arrays


@dataclass(frozen=True)
class Registry:
    """Stored tables of any other extractor or version are kept, and are hidden from the engines."""

    extractors: Sequence[TableMaker]
    indexers: Callable[[], Sequence[Indexer]]
    """Called when an index is first read or built, because the engines take time to import."""
    chosen: Callable[[sqlite3.Connection], Registry | None] = lambda catalogue: None
    """The further extractors and indexers that a library has chosen for itself, as its catalogue tells."""

    def of(self, catalogue: sqlite3.Connection) -> Registry:
        """All that this one library uses."""
        if (own := self.chosen(catalogue)) is None:
            return Registry(self.extractors, self.indexers)
        return Registry([*self.extractors, *own.extractors], lambda: [*self.indexers(), *own.indexers()])

    @property
    def versions(self) -> dict[str, str]:
        return versions_of(self.extractors)

    def read_by(self, indexer: Indexer) -> list[TableMaker]:
        """The extractors whose tables `indexer` is given."""
        return [extractor for extractor in self.extractors if extractor.name in (*indexer.needs, *indexer.optional)]


def versions_of(extractors: Sequence[TableMaker]) -> dict[str, str]:
    return {extractor.name: extractor.version for extractor in extractors}
