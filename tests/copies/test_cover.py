import numpy as np
import pytest

from earmark.copies.repeats.cover import Cover
from earmark.copies.repeats.timeline import Stretch


def test_a_cover_agrees_with_a_row_of_flags():
    random, cover, flags = np.random.default_rng(0), Cover(), np.zeros(400, bool)
    for _ in range(40):
        start, length, first, size = random.integers(1, [380, 20, 300, 100]).tolist()
        cover.add(Stretch(start, start + length))
        flags[start : start + length] = True
        asked = flags[first : first + size]
        runs = np.flatnonzero(np.diff(~asked, prepend=False, append=False)).reshape(-1, 2) + first
        assert cover.free(Stretch(first, first + size), 3) == [(a, b) for a, b in runs.tolist() if b - a >= 3]
        assert cover.share(Stretch(first, first + size)) == pytest.approx(asked.mean())
        assert (cover.around(first) is not None) == flags[first]
