"""Which parts to merge next. Every part costs each query a little, and every merge builds its indexes again."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Protocol, TypeVar

PART_SECONDS = 64 * 3600  # the most that a merge makes: its indexes must be built in well under a gigabyte
SETTLE_SECONDS = 8 * 3600  # the most that a run leaves without an index, which a search would have to build
_SMALL_SECONDS = 900  # a part this short is rebuilt in about a tenth of a second
_GROWTH = 3  # a recording is merged again only into a part this many times the size of its last
_WASTE = 0.1  # the share of a part that removed recordings may hold


class PartSizes(Protocol):
    """The fields of a `StoredPart` that decide whether it is merged."""

    @property
    def settled(self) -> bool: ...
    @property
    def seconds(self) -> float: ...
    @property
    def stored_seconds(self) -> float: ...
    @property
    def recordings(self) -> int: ...
    @property
    def slots(self) -> int: ...


AnyPart = TypeVar("AnyPart", bound=PartSizes)


def next_merge(parts: Iterable[AnyPart], *, finishing: bool) -> list[AnyPart]:
    """The parts to rewrite as one, if any: size-tiered compaction, as in a log-structured merge tree.

    During a run, only its new parts are merged, with older ones if that makes a full part. When it is `finishing`, the
    smallest older parts are taken in too if the result is much larger than each, or is quick to build.
    """
    parts = list(parts)
    fresh = _fitting([part for part in parts if not part.settled])
    growing = [part for part in parts if part.settled and part.seconds <= PART_SECONDS / 2]
    growing.sort(key=lambda part: part.seconds)
    if not finishing:
        filled = _fitting([*fresh, *growing])
        if _seconds(fresh) < SETTLE_SECONDS and len(fresh) == sum(not part.settled for part in parts):
            return []
        return filled if _seconds(filled) > PART_SECONDS - SETTLE_SECONDS else fresh
    candidates = _fitting([*fresh, *growing])
    for count in range(len(candidates), max(len(fresh), 1), -1):
        total, largest = _seconds(candidates[:count]), candidates[count - 1].seconds
        if (
            total <= _SMALL_SECONDS
            or total >= min(_GROWTH * largest, 0.75 * PART_SECONDS)
            or _seconds(fresh) >= largest
        ):
            return candidates[:count]
    return fresh or [part for part in parts if _is_wasteful(part)][:1]


def _is_wasteful(part: PartSizes) -> bool:
    worthwhile = part.seconds <= max(_SMALL_SECONDS, (1 - _WASTE) * part.stored_seconds)
    return part.recordings < part.slots and worthwhile


def _fitting(parts: list[AnyPart]) -> list[AnyPart]:
    """As many of the first as one part holds, and at least one."""
    totals = accumulate(part.seconds for part in parts)
    return parts[: max(sum(total <= PART_SECONDS for total in totals), 1)]


def _seconds(parts: Iterable[PartSizes]) -> float:
    return sum(part.seconds for part in parts)
