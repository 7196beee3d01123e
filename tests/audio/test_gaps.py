import io

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.audio.decoder import Decoder, read
from earmark.audio.gaps import Gaps
from earmark.features.blocks import blocks
from tests.audio.files import piece, place_of, with_gaps
from tests.sounds import cut, tone

SOUNDS = {0: piece(0, RATE, 3), 20: piece(1, RATE, 3), 3000: piece(2, RATE, 3), 18_000: piece(3, RATE, 3)}


@pytest.fixture(params=[{}, {"live": "1"}], ids=["stated length", "live"])
def file(request):
    return io.BytesIO(with_gaps(SOUNDS, **request.param))


def test_a_start_after_a_gap_is_a_players_time(file):
    for seconds, sound in SOUNDS.items():
        assert np.allclose(read(file, start=seconds + 1, end=seconds + 2), cut(sound, 1, 2), atol=1e-4)
    assert not read(file, start=9000, end=9001).any()
    assert np.allclose(cut(read(file, start=17_999), 1, 4), SOUNDS[18_000], atol=1e-4)


def test_long_gaps_are_left_out_and_each_time_maps_both_ways(file):
    decoder = Decoder(file, shorten_gaps=True)
    sound, gaps = np.concatenate(list(decoder)), Gaps.from_json(decoder.gaps)
    assert len(sound) / RATE == pytest.approx(23 + 2 * 13, abs=0.1)
    assert gaps.played(len(sound) / RATE) == pytest.approx(18_003)
    for seconds, part in SOUNDS.items():
        stored = gaps.stored(seconds + 1)
        assert gaps.played(stored) == pytest.approx(seconds + 1)
        assert place_of(cut(part, 1, 2), cut(sound, stored - 1, stored + 2))[0] == pytest.approx(1, abs=0.001)
    assert gaps.stored(9000) == gaps.places[1]


def test_many_short_gaps_cost_little_too():
    decoder = Decoder(io.BytesIO(with_gaps({25 * n: tone(440, 0.01) for n in range(1000)})), shorten_gaps=True)
    seconds = sum(map(len, decoder)) / RATE
    assert seconds < 150
    assert seconds + decoder.left_out_seconds == pytest.approx(25 * 999, abs=0.1)


def test_treble_lines_up_with_the_shortened_sound():
    file = io.BytesIO(with_gaps({0: tone(440, 1, 48000), 1000: tone(13_000, 1, 48000)}, 48000))
    decoder = Decoder(file, treble=True, shorten_gaps=True)
    rows = np.concatenate([block.treble[block.core] for block in blocks(decoder, treble=decoder.treble)])
    first = round(Gaps.from_json(decoder.gaps).stored(1000) * 50)
    assert np.flatnonzero(rows[:, 4] > rows[:, 4].max() / 2).tolist() == list(range(first, first + 50))
