"""The voting kernels against plain twins, which work on unpacked votes."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pytest

from earmark.copies import votes as voting
from earmark.copies.index import HIGH, LANDMARK, LOW, TICK_SECONDS, Index
from earmark.copies.landmarks import FREQUENCY, Landmarks
from earmark.copies.pairs import FREQUENCY_BITS, FREQUENCY_CELL
from earmark.copies.sweeps import INDEPENDENT, RESAMPLED, UNCHANGED
from tests.copies.parts import part_of
from tests.copies.synthetic import landmarks_in, random_peaks, seen_through, tables

RECORDINGS = [random_peaks(seconds, seed) for seed, seconds in enumerate([40, 0, 60, 25])]
SWEEPS = UNCHANGED, RESAMPLED, INDEPENDENT
LINES = [(20, 1, 1), (31, 1.07, 1.07), (8, 0.94, 1.09)]  # one for each sweep
UNSHIFTED = 128


class Vote(NamedTuple):
    tick: int
    pitch: int
    landmark: int


def packed(votes):
    return np.array([(vote.tick * 256 + vote.pitch) * 2**12 + vote.landmark for vote in votes], np.int64)


@pytest.fixture
def part():
    return part_of(*map(tables, RECORDINGS))


def clip_on(line):
    return Landmarks.of(seen_through(RECORDINGS[2], line, 0, 10, survival=0.7, error=0.2, clutter=20))


def plain_votes(landmarks, index, sweep):
    keys, ticks = np.divmod(landmarks_in(index), 2**index.tick_bits)
    for landmark, low, high in sweep.probes(landmarks, index).rows[:, [LANDMARK, LOW, HIGH]]:
        for entry in np.flatnonzero((low <= keys) & (keys < high)):
            shift = int(landmarks.cells[landmark, FREQUENCY]) - keys[entry] % 2**FREQUENCY_BITS if sweep.pitch else 0
            change = shift * FREQUENCY_CELL * sweep.linked
            since_middle = landmarks.times[landmark] / TICK_SECONDS * (1 + change + change**2 / 2 + change**3 / 6)
            yield Vote(ticks[entry] - round(since_middle), UNSHIFTED + shift, landmark)


@pytest.mark.parametrize(("sweep", "line"), list(zip(SWEEPS, LINES, strict=True)))
def test_each_entry_that_is_looked_up_casts_the_plain_vote(part, sweep, line):
    landmarks, index = clip_on(line), Index(part)
    votes, _ = voting._votes(landmarks, index, sweep)
    assert len(votes) > 50
    np.testing.assert_array_equal(votes, packed(sorted(plain_votes(landmarks, index, sweep))))


def test_a_range_of_keys_may_cross_the_small_pages_of_a_very_long_part():
    long = part_of(*map(tables, [*RECORDINGS, random_peaks(1) + np.array([300 * 3600, 0, 0])]))
    landmarks, index = clip_on(LINES[2]), Index(part_of(*map(tables, [*RECORDINGS, random_peaks(1)])))
    assert Index(long).page_bits < 6
    votes, others = (voting._votes(landmarks, one, INDEPENDENT)[0] for one in (Index(long), index))
    before_the_last = (index.starts[-2] - 400) * 256 * 2**12
    np.testing.assert_array_equal(votes[votes < before_the_last], others[others < before_the_last])


def random_votes(count, ticks, pitches):
    """Sorted votes from many landmarks, and the landmarks' weights. Some ticks are negative."""
    random = np.random.default_rng(count)
    places = zip(
        random.integers(-50, ticks, count), random.choice(pitches, count), np.arange(count) % 4096, strict=True
    )
    return sorted(Vote(*map(int, place)) for place in places), random.uniform(0.5, 3, count)


def plain_clusters(votes, weights, width):
    """The weight and the last vote of each cluster."""
    ticks, pitches, landmarks = np.array(votes).T
    clusters, latest = [], {}
    for newest, vote in enumerate(votes):
        window = np.flatnonzero(ticks[: newest + 1] >= vote.tick - width)
        smoothing = np.interp(np.abs(pitches[window] - vote.pitch), [1, 2, 3], [1, 0.6, 0])
        if len(votes) > 4096 and np.count_nonzero(smoothing) == 1:
            continue
        tally, group = smoothing @ weights[landmarks[window]], vote.pitch // 4
        near = [latest[g] for g in (group - 1, group, group + 1) if g in latest and clusters[latest[g]][1] in window]
        if not near:
            latest[group] = len(clusters)
            clusters.append((tally, newest))
        elif tally > clusters[near[-1]][0]:
            latest[group] = near[-1]
            clusters[near[-1]] = tally, newest
    return clusters


@pytest.mark.parametrize(
    ("count", "ticks", "pitches", "width"),
    [(1, 10, [64], 3), (300, 900, [64], 3), (900, 600, range(256), 4), (5000, 9000, range(20, 108), 30)],
    ids=["one vote", "one pitch", "every pitch", "too many for lone votes"],
)
def test_clusters_equal_the_plain_ones(count, ticks, pitches, width):
    votes, weights = random_votes(count, ticks, pitches)
    kept, tallies, places = voting._clusters(packed(votes), weights, width)
    expected_tallies, expected_places = zip(*plain_clusters(votes, weights, width), strict=True)
    np.testing.assert_array_equal(kept[places], packed(votes)[list(expected_places)])
    np.testing.assert_allclose(tallies, expected_tallies)


@pytest.mark.parametrize(("width", "most_lone"), [(20, 20), (200, 4000)])
def test_every_vote_with_another_nearby_is_kept_and_few_others_where_votes_are_sparse(width, most_lone):
    votes, weights = random_votes(5000, 200_000, range(100, 140))
    ticks, pitches, _ = np.array(votes).T
    nearby = (np.abs(ticks - ticks[:, None]) <= width) & (np.abs(pitches - pitches[:, None]) <= 2)
    kept, wanted = voting._clusters(packed(votes), weights, width)[0], packed(votes)[nearby.sum(axis=1) > 1]
    assert np.isin(wanted, kept).all()
    assert 300 < len(wanted) <= len(kept) <= len(wanted) + most_lone


def plain_line(votes, last, width, times, weights, slopes, linked, most_voters):
    end = votes[last]
    voters = [v for v in votes[last::-1] if v.tick >= end.tick - width and abs(v.pitch - end.pitch) <= 2][:most_voters]
    ticks, pitches, landmarks = np.array(voters).T
    times, weights, peaks = times[landmarks] / TICK_SECONDS, weights[landmarks], []
    for slope in slopes:
        offsets = ticks - slope * times
        histogram = defaultdict(float)
        for offset, weight in zip(np.rint(offsets), weights, strict=True):
            histogram[offset] += weight
        for at in np.rint(offsets):
            peaks.append((histogram[at] + 0.7 * (histogram[at - 1] + histogram[at + 1]), slope, at, offsets))
    height, slope, at, offsets = max(peaks, key=lambda peak: round(peak[0], 9))
    inliers = np.abs(np.rint(offsets) - at) <= 1
    offset, pitch = (np.average(values[inliers], weights=weights[inliers]) for values in (offsets, pitches))
    ratio = math.exp((pitch - UNSHIFTED) * FREQUENCY_CELL)
    tempo = 1 + slope + linked * (ratio - 1)
    return offset * TICK_SECONDS, tempo, ratio, offset + tempo * times[inliers][-1], height


@pytest.mark.parametrize("most_voters", [5, 512])
@pytest.mark.parametrize(
    ("width", "slopes", "linked"), [(3, [0.0], 0.0), (5, [0.0], 1.0), (74, np.linspace(-0.11, 0.11, 37), 0.0)]
)
def test_lines_equal_the_plain_ones(width, slopes, linked, most_voters):
    votes, weights = random_votes(2000, 300, range(134, 146))
    times, places = np.random.default_rng(0).uniform(-5, 5, 2000), np.arange(0, 2000, 97)
    scratch, lines = (np.empty((most_voters, 4)), np.zeros(6 * width + 12)), np.empty((len(places), 5))
    voting._fit_lines(packed(votes), places, width, times, weights, np.array(slopes), linked, *scratch, lines)
    expected = [plain_line(votes, place, width, times, weights, slopes, linked, most_voters) for place in places]
    np.testing.assert_allclose(lines, expected, atol=1e-9)


@pytest.mark.parametrize(("sweep", "line"), list(zip(SWEEPS, LINES, strict=True)))
def test_the_first_candidate_is_the_true_line(part, sweep, line):
    slots, lines = next(voting.candidates(clip_on(line), Index(part), sweep))
    assert slots[0] == 2
    assert (np.abs(lines[0] - line) < [0.05, 0.007, 0.003]).all()


def test_a_linked_sweep_leaves_the_unchanged_line_out(part):
    batches = list(voting.candidates(clip_on(LINES[0]), Index(part), RESAMPLED))
    assert len(batches[0][0]) == RESAMPLED.candidates
    assert all((np.abs(lines[:, voting.PITCH] - 1) > 0.001).all() for _, lines in batches)


def test_no_candidate_lies_in_an_unwanted_recording(part):
    part.wanted[2] = False
    batches = voting.candidates(clip_on(LINES[2]), Index(part), SWEEPS[2])
    assert set(np.concatenate([slots for slots, _ in batches])) == {0, 3}
