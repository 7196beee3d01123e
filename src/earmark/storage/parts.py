"""What the store and the engines agree on. An engine sees a library as a few parts made of plain arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from earmark.arrays import Array, Arrays, Flags, Integers


@dataclass(frozen=True)
class Table:
    """The rows of several recordings, end to end. The recording in `slot` owns `offsets[slot]:offsets[slot + 1]`."""

    rows: Array
    offsets: Integers

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, slot: int) -> Array:
        return self.rows[self.offsets[slot] : self.offsets[slot + 1]]


Tables = Mapping[str, Table]


@dataclass(frozen=True)
class Part:
    """An immutable run of recordings, with what each engine derived from them. Stored arrays are read-only maps."""

    ids: Integers
    """The recording in each slot."""
    wanted: Flags
    """False for a slot that was removed, or lies outside the folder that is searched."""
    tables: Tables
    """What the analysis gave, by name."""
    indexes: Mapping[str, Arrays]
    """What each engine's `Indexer.build` gave, by the engine's name."""


@dataclass(frozen=True)
class Indexer:
    """How an engine derives its index. All of it can be rebuilt from the tables, without the audio."""

    name: str
    version: int
    """Raised when the layout or meaning of the arrays changes: an index of another version is rebuilt."""
    build: Callable[[Tables, Arrays, Mapping[str, Any]], Arrays]
    """From one part's tables, the library's fit, and the library's settings for this engine, to that part's index."""
    fit: Callable[[Sequence[Tables]], Arrays] | None = None
    """What adapts to the whole library. Redone, with this engine's indexes, when the library has changed by a tenth."""
