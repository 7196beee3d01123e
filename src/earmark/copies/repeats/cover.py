"""A union of stretches."""

from bisect import bisect_left, bisect_right
from collections import defaultdict

from earmark.copies.repeats.timeline import Stretch, origin


class Cover:
    """Stretches that touch or overlap are merged."""

    def __init__(self) -> None:
        self._edges: defaultdict[int, list[int]] = defaultdict(list)  # by recording: starts and ends in turn

    def add(self, stretch: Stretch) -> None:
        edges = self._edges[origin(stretch.start)]
        first, last = bisect_left(edges, stretch.start), bisect_right(edges, stretch.end)
        edges[first:last] = [stretch.start] * (first % 2 == 0) + [stretch.end] * (last % 2 == 0)

    def free(self, stretch: Stretch, least_length: int) -> list[Stretch]:
        """The pieces of a stretch that are not covered, and have at least that length."""
        edges = self._edges[origin(stretch.start)]
        first, last = bisect_right(edges, stretch.start), bisect_left(edges, stretch.end)
        cuts = [stretch.start] * (first % 2 == 0) + edges[first:last] + [stretch.end] * (last % 2 == 0)
        return [Stretch(a, b) for a, b in zip(cuts[::2], cuts[1::2], strict=False) if b - a >= least_length]

    def share(self, stretch: Stretch) -> float:
        """How much of a stretch is covered, from 0 to 1."""
        return 1 - sum(piece.length for piece in self.free(stretch, 0)) / max(stretch.length, 1)

    def around(self, position: int) -> Stretch | None:
        """The merged stretch that holds a position."""
        edges = self._edges[origin(position)]
        after = bisect_right(edges, position)
        return Stretch(edges[after - 1], edges[after]) if after % 2 else None
