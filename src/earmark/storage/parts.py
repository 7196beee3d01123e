"""What the store and the engines agree on. An engine sees a library as a few parts made of plain arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

from earmark.arrays import Array, Arrays, Flags, Integers, read_only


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
    """What the extractors gave, by table name. A slot whose analysis is missing or stale has no rows."""
    indexes: Mapping[str, Arrays]
    """What each engine's `Indexer.build` gave, by the engine's name."""
    analysed: Mapping[str, Flags] = field(default_factory=dict)
    """By extractor, the slots that have its current analysis. An extractor that every slot has may be left out."""

    def having(self, *extractors: str) -> Self:
        """The same part, with only those slots wanted that have all of these analyses."""
        wanted = self.wanted
        for name in self.analysed.keys() & extractors:
            wanted = wanted & self.analysed[name]
        return self if wanted is self.wanted else replace(self, wanted=read_only(wanted))

    def lacking(self, *extractors: str) -> Self:
        """The same part, with only those slots wanted that lack any of these analyses."""
        return replace(self, wanted=read_only(self.wanted & ~self.having(*extractors).wanted))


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
    _: KW_ONLY
    needs: tuple[str, ...]
    """The extractors whose tables `build` and `fit` read. Any slot, or every slot, may have no rows in them.

    A part's index is rebuilt when one of them is backfilled or goes stale.
    """
    optional: tuple[str, ...] = ()
    """Further extractors that they read, and without which the rest of the index is still of use.

    A backfill rebuilds the index, but going stale does not. So the engine must use what it derived from their tables
    only for the slots that `Part.having` leaves.
    """
    is_safe: Callable[[Arrays, Tables], bool] = lambda index, tables: True
    """Whether the few numbers of a stored index that size a buffer or bound a loop agree with the part's tables.

    It runs once for each part of a snapshot, and an index that fails is built in memory. The bulk of an index is not
    read for it, so kernels must be safe with any values there.
    """
