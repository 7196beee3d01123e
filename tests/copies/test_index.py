import itertools

import numpy as np
import pytest

from earmark.copies import index, pairs
from earmark.copies.chance import likelihood_ratios
from earmark.copies.index import HIGH, LANDMARK, LOW, START, STOP, Index
from earmark.copies.landmarks import Landmarks, Probes
from earmark.copies.peaks import SECONDS
from tests.copies.parts import part_of
from tests.copies.synthetic import landmarks_in, random_peaks, tables
from tests.sounds import RATE, music, noise


def test_pairs_are_those_of_the_plain_rule():
    peaks, expected = random_peaks(4), {}
    for (i, one), (j, other) in itertools.combinations(enumerate(peaks), 2):
        ratio, delay = max(one[1], other[1]) / min(one[1], other[1]), other[0] - one[0]
        cost = (one[2] + 8) * (other[2] + 8) * (delay + 0.12) * (ratio + 1) / 600
        if cost < 1 and delay <= 1 and 1.02 < ratio < 4.5:
            expected[(i, j) if one[1] < other[1] else (j, i)] = pytest.approx(cost)
    lower, higher, costs = pairs.pair_up(peaks, 1.0, 1000)
    assert dict(zip(zip(lower, higher, strict=True), costs, strict=True)) == expected


@pytest.mark.parametrize("late_hours", [0, 300])
@pytest.mark.parametrize("lengths", [[0], [0.3], [0, 5, 0, 0.1, 40], [900, 300]])
def test_looking_up_equals_bisecting_the_whole_numbers(lengths, late_hours):
    """In a very long timeline the ticks leave an entry few bits for its key."""
    late = np.array([late_hours * 3600, 0, 0]) * (np.arange(len(lengths)) == len(lengths) - 1)[:, None]
    held = Index(part_of(*(tables(random_peaks(seconds, seed) + late[seed]) for seed, seconds in enumerate(lengths))))
    landmarks, random = landmarks_in(held), np.random.default_rng(0)
    assert (np.diff(landmarks) >= 0).all()
    present, ends = landmarks[::7] >> held.tick_bits, [0, 2**pairs.KEY_BITS - 1]
    lows = np.concatenate([present, present + 1, present - 1, random.integers(2**pairs.KEY_BITS, size=99), ends])
    highs = np.minimum(lows + random.choice([1, 3, 200], len(lows)), (lows >> held.page_bits) + 1 << held.page_bits)
    probes = np.column_stack([np.arange(len(lows)), lows, highs, lows, lows]).astype(np.int32)
    estimates, chosen = held.locate(probes, len(lows)), np.arange(len(lows)) % 5 > 0
    found, sizes = held.narrow(probes, chosen)

    starts, stops = (landmarks.searchsorted(keys << held.tick_bits) for keys in (lows, highs))
    expected = np.column_stack([np.arange(len(lows)), lows, highs, starts, stops])[chosen & (starts < stops)]
    np.testing.assert_array_equal(found[:, [LANDMARK, LOW, HIGH, START, STOP]], expected)
    np.testing.assert_array_equal(sizes, (stops - starts) * chosen)
    assert (sizes <= estimates + 20).all()


def test_the_estimates_of_wide_probes_add_up_to_what_they_find():
    held = Index(part_of(tables(random_peaks(1200))))
    probes = Probes(Landmarks.of(random_peaks(10, seed=1)), held, 0.1, 0.1)
    _, sizes = held.narrow(probes.rows, np.ones(len(probes.sizes), bool))
    assert probes.sizes.sum() == pytest.approx(sizes.sum(), rel=0.3)


def test_each_landmark_lies_in_its_own_recording_and_none_spans_two():
    recordings = [random_peaks(seconds, seed) for seed, seconds in enumerate([1, 0, 2, 0.5])]
    held = Index(part_of(*map(tables, recordings)))
    slots = held.slots(landmarks_in(held) % 2**held.tick_bits)
    alone = [len(Index(part_of(tables(peaks))).entries) for peaks in recordings]
    assert np.bincount(slots).tolist() == alone


def test_chunks_lose_no_landmark(monkeypatch):
    monkeypatch.setattr(index, "_LANDMARKS_PER_PEAK", 12)
    recording = tables(random_peaks(60))
    whole = landmarks_in(Index(part_of(recording)))
    monkeypatch.setattr(index, "_CHUNK_PEAKS", 500)
    np.testing.assert_array_equal(landmarks_in(Index(part_of(recording))), whole)


@pytest.mark.parametrize("crowded", [False, True])
def test_an_hour_takes_little_over_three_megabytes(crowded):
    peaks = random_peaks(3600, rate=35)
    if crowded:  # all at onsets, where pairs are cheapest
        peaks[:, SECONDS] = np.floor(peaks[:, SECONDS] * 3) / 3
    part = part_of(tables(peaks))
    assert part.tables["peaks"].rows.nbytes + sum(array.nbytes for array in part.indexes["copies"].values()) < 3.2e6


def test_the_work_stays_within_its_budget_and_spares_the_commonest_keys():
    common, rare = random_peaks(2, seed=1), random_peaks(2, seed=2) + np.array([3, 0, 0])
    flood = np.concatenate([common + np.array([4 * n, 0, 0]) for n in range(500)])
    held, landmarks = Index(part_of(tables(flood), tables(rare))), Landmarks.of(np.concatenate([common, rare]))
    probes = Probes(landmarks, held, 0.0, 0.0)
    chosen = probes.within_budget(400)
    assert probes.sizes.sum() > 50_000
    _, sizes = held.narrow(probes.rows, chosen)
    assert 100 < probes.sizes[chosen].sum() <= 400
    assert 200 < np.count_nonzero(sizes) <= sizes.sum() < 1000


def test_a_held_note_and_an_onset_are_less_surprising_than_a_lone_peak():
    held = [(seconds, 440, 10) for seconds in np.arange(0, 3, 0.2)]
    onset = [(4, hertz, 10) for hertz in range(500, 3000, 170)]
    odds = likelihood_ratios(np.array([*held, *onset, (5, 1234, 10), (6, 2345, 200)], float))
    assert odds[7] < odds[-2] / 4
    assert odds[20] < odds[-2] / 2
    assert odds[-1] < odds[-2] / 10


def test_real_analyses_make_an_index_whatever_they_hold():
    part = part_of(np.zeros(RATE, np.float32), music(2), noise(0.01), noise(1))
    assert np.diff(part.tables["peaks"].offsets)[0] == 0
    assert set(Index(part).slots(landmarks_in(Index(part)) % 2 ** Index(part).tick_bits)) >= {1, 3}
