import numpy as np
import pytest

from earmark.pairs.shared import shared_ranges
from tests.sounds import RATE, cut, music

SONG, JINGLE = music(30, seed=1), music(5, seed=3)


def test_two_sounds_share_ranges_at_their_offsets():
    a = np.concatenate([cut(SONG, 20, 26), music(5, seed=8), cut(SONG, 2, 9)])
    found = [
        (one.a_start, one.a_end, one.b_start, one.b_end, one.offset) for one in shared_ranges((a, RATE), (SONG, RATE))
    ]
    assert found == [pytest.approx(edges, abs=0.25) for edges in [(0, 6, 20, 26, 20), (11, 18, 2, 9, -9)]]
    assert shared_ranges((JINGLE, RATE), (SONG, RATE)) == []
    assert shared_ranges((JINGLE, RATE), (np.zeros(100), RATE)) == []
