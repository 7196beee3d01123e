"""Hough voting: from a clip's landmarks to the few candidate lines in a part that are worth verifying.

Each index entry that a landmark finds is a vote for a pitch shift, and for the tick at which the middle of the clip
would lie. The votes are packed into integers and sorted, which stands in for a sparse accumulator. A line is then
fitted to each heavy cluster of votes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Flags, Integers
from earmark.compiled import kernel
from earmark.copies.index import LANDMARK, LOW, START, STOP, TICK_SECONDS, Index
from earmark.copies.landmarks import FREQUENCY, MOST_LANDMARKS, Landmarks, Probes
from earmark.copies.pairs import FREQUENCY_BITS, FREQUENCY_CELL

OFFSET, TEMPO, PITCH = range(3)
"""The columns of a *line*, which is a hypothesis of how a clip aligns with a recording. Second `t` of the clip is
second `offset + tempo * t` of the recording, and the clip's frequencies are `pitch` times the recording's."""

# A vote is `(tick * _PITCHES + pitch) * _LANDMARKS + landmark`. Its pitch is in frequency cells, with no shift in the
# middle of the range. That gives ratios of 0.7 to 1.43, which covers the widest sweep and its tolerance.
_LANDMARKS, _PITCHES = MOST_LANDMARKS, 256
_LANDMARK_BITS, _PITCH_BITS = _LANDMARKS.bit_length() - 1, _PITCHES.bit_length() - 1
_TICK_SHIFT = _PITCH_BITS + _LANDMARK_BITS
# A vote's weight is like an inverse document frequency, with rates in index entries per tick. Both are empirical.
_TRUE_RATE = 2e-3  # a landmark that finds entries at about this rate is as likely to vote by chance as for a copy
_LEAST_RATE = 3e-6  # smoothing, so that a key that happens to occur once cannot outweigh a cluster
_CLUSTER_SECONDS = 0.05  # the true votes for one line scatter over this, which is a few times a peak's timing error
_SLOPE_STEP_SECONDS = 0.03  # neighbouring trial tempos part by this at the window's ends, which is within that scatter
# The smoothing of the accumulator, as a true vote often lands beside its cell: two cells off in pitch, one in time.
_FAR_PITCH_WEIGHT, _NEXT_TICK_WEIGHT = 0.6, 0.7
# A linked sweep leaves lines this close to the same pitch to the unchanged sweep, so that they do not crowd out those
# that only it can find. A brief clip keeps them: its cuts displace many of its peaks, and a free tempo may fit better.
_LEAST_RESAMPLING, _BRIEF_REACH_SECONDS = 0.4 * FREQUENCY_CELL, 0.75
_FEW_VOTES = 4096  # among more votes than this, lone ones are too many to verify. A short clip may have nothing else.
_NEIGHBOURS = 6  # on each side in the sorted votes, among which a vote's companion is looked for
_MOST_VOTERS = 512  # the size of a buffer. A cluster with more votes is fitted as well from this many.
_SHORTLIST = 8  # where the tempo is free, this many clusters are fitted for each one that is verified at first
_TICK, _HEIGHT = PITCH + 1, PITCH + 2  # two more columns that `_fit_lines` gives


@dataclass(frozen=True)
class Sweep:
    """One pass over the index: the changes of pitch and tempo that it allows, and its budget."""

    pitch: float
    """The greatest change of pitch either way, as the natural logarithm of a ratio."""
    tempo: float
    """The same for tempo. It is 0 if the sweep is `linked`."""
    linked: bool
    """Whether the tempo follows the pitch, as when a tape runs fast."""
    landmarks: int
    """How many of the clip's landmarks are looked up."""
    votes: int
    """How many index entries are read."""
    candidates: int
    """How many lines are verified in the first batch."""
    always: int = 0
    """How many of the best landmarks are read beyond the budget, however common they are."""
    borderline: bool = False
    """Whether a resampled line that is just under the threshold is also judged by its envelopes."""

    @property
    def changes(self) -> bool:
        """Whether it allows any change of pitch or tempo."""
        return self.pitch > 0 or self.tempo > 0

    def probes(self, landmarks: Landmarks, index: Index) -> Probes:
        """Look up the best landmarks, with tolerances that cover this sweep's changes."""
        return Probes(landmarks.select(slice(self.landmarks)), index, self.pitch, self.tempo, self.linked)


def candidates(landmarks: Landmarks, index: Index, sweep: Sweep) -> Iterator[tuple[Integers, Array]]:
    """Yield batches of slots and their lines, most votes first, for as long as the caller goes on asking."""
    times, wanted, (votes, weights) = landmarks.times, index.part.wanted, _votes(landmarks, index, sweep)
    # A cluster is wider by the drift that an unknown tempo causes over the window.
    steepest, linked = math.expm1(sweep.tempo), float(sweep.linked)
    width = round((_CLUSTER_SECONDS + 2 * landmarks.reach * (steepest + FREQUENCY_CELL * linked)) / TICK_SECONDS)
    votes, tallies, places = _clusters(votes, weights, width)
    if not wanted.all():
        last = votes[places]
        kept = wanted[index.slots((last >> _TICK_SHIFT) + times[last % _LANDMARKS] / TICK_SECONDS)]
        tallies, places = tallies[kept], places[kept]

    steps = int(steepest * landmarks.reach / _SLOPE_STEP_SECONDS)
    slopes = np.arange(-math.ceil(steps / (1 + steepest)), steps + 1) * (steepest / max(steps, 1))
    voters, bins, size = np.empty((_MOST_VOTERS, 4)), np.zeros(6 * width + 12), sweep.candidates
    held = np.empty((0, _HEIGHT + 1))
    while len(places):
        # With a free tempo, clusters are wide and held notes fill them. So they are re-ranked by their best line.
        fitted = min(size * (_SHORTLIST if steps else 1), len(places))
        order = (-tallies).argpartition(fitted - 1)
        best, lines = order[:fitted], np.empty((fitted, _HEIGHT + 1))
        _fit_lines(votes, places[best], width, times, weights, slopes, linked, voters, bins, lines)
        lines = lines[(-(lines[:, _HEIGHT] if steps else tallies[best])).argsort()]
        if linked and landmarks.reach > _BRIEF_REACH_SECONDS:
            lines = np.concatenate([held, lines[np.abs(lines[:, PITCH] - 1) > _LEAST_RESAMPLING]])
        if len(lines) >= size or fitted == len(places):
            slots = index.slots(lines[:, _TICK])
            lines[:, OFFSET] -= index.starts[slots] * TICK_SECONDS + landmarks.middle * lines[:, TEMPO]
            kept = wanted[slots]
            slots, batches, lines = slots[kept], lines[kept, :_TICK], lines[:0]
            for first in range(0, len(slots), size):
                yield slots[first : first + size], batches[first : first + size]
            size *= 2
        tallies, places, held = tallies[order[fitted:]], places[order[fitted:]], lines


def _votes(landmarks: Landmarks, index: Index, sweep: Sweep) -> tuple[Integers, Array]:
    """The sorted votes of the landmarks that the budget allows, and the weight of each landmark's votes."""
    probes = sweep.probes(landmarks, index)
    found, sizes = index.narrow(probes.rows, probes.within_budget(sweep.votes, sweep.always))
    votes, changes = np.empty(sizes.sum(), np.int64), (float(sweep.linked), sweep.pitch > 0)
    _cast_votes(found, landmarks.cells, landmarks.times, *changes, index.entries, index.tick_bits, votes)
    votes.sort()
    # A vote weighs more if its landmark is likely to be in the index, and if its posting list is short.
    ratios = landmarks.priors[: len(sizes)] * (_TRUE_RATE * index.ticks) / (sizes + _LEAST_RATE * index.ticks)
    return votes, np.log(1 + ratios)


def _clusters(votes: Integers, weights: Array, width: int) -> tuple[Integers, Array, Integers]:
    """The votes that can be part of a cluster, and each cluster's weight and the place of its last vote among those."""
    if many := len(votes) > _FEW_VOTES:
        votes = votes[: _drop_lone_votes(votes, width, np.ones(len(votes), bool))]
    tallies, places = np.empty(len(votes)), np.empty(len(votes), np.int64)
    scratch = np.zeros(_PITCHES + 4), np.empty(_PITCHES // 4 + 3, np.int64)
    count = _find_clusters(votes, weights, width, many, *scratch, tallies, places)
    return votes, tallies[:count], places[:count]


@kernel
def _cast_votes(
    probes: Array,
    cells: Array,
    times: Array,
    linked: float,
    transposed: bool,
    entries: Array,
    tick_bits: int,
    votes: Integers,
) -> None:
    """Write a vote for each entry in the runs of the probes."""
    count, shifts = np.uint64(0), (_PITCHES - 1) * transposed
    for probe in probes:
        landmark, low = np.uint64(probe[LANDMARK]), np.int64(probe[LOW])
        ticks = times[landmark] / TICK_SECONDS
        first_shift = int(cells[landmark, FREQUENCY]) - (low & (1 << FREQUENCY_BITS) - 1)
        start, size = np.uint64(probe[START]), np.uint64(probe[STOP] - probe[START])
        for entry in range(size):
            past_low = entries[start + entry] - (low << tick_bits) & 0xFFFFFFFF
            pitch = (first_shift - (past_low >> tick_bits) & shifts) ^ _PITCHES // 2
            change = (pitch - _PITCHES // 2) * (linked * FREQUENCY_CELL)
            tempo = 1 + change * (1 + change * (1 / 2 + change * (1 / 6)))  # the exponential, to third order
            offset = (past_low & (1 << tick_bits) - 1) - math.floor(ticks * tempo + 0.5)
            votes[count + entry] = offset << _TICK_SHIFT | pitch << _LANDMARK_BITS | np.int64(landmark)
        count += size


@kernel
def _drop_lone_votes(votes: Integers, width: int, kept: Flags) -> int:
    """Keep the sorted votes that may have another within `width` ticks and two cells of pitch, and count them.

    Most have none, and this vectorised test takes a fraction of the time that `_find_clusters` would give them. It
    sees only the nearest `_NEIGHBOURS`, so a vote is also kept if there are more within `width`, or it is at an end.
    """
    for first in range(len(votes) - 2 * _NEIGHBOURS):
        middle, is_kept = np.uint64(first + _NEIGHBOURS), False
        tick, pitch = votes[middle] >> _TICK_SHIFT, votes[middle] >> _LANDMARK_BITS & _PITCHES - 1
        for step in range(1, _NEIGHBOURS + 1):
            early, late = votes[middle - np.uint64(step)], votes[middle + np.uint64(step)]
            below = np.uint64((early >> _LANDMARK_BITS & _PITCHES - 1) - pitch + 2) <= 4
            above = np.uint64((late >> _LANDMARK_BITS & _PITCHES - 1) - pitch + 2) <= 4
            is_kept |= (tick - (early >> _TICK_SHIFT) <= width) & (below | (step == _NEIGHBOURS))
            is_kept |= ((late >> _TICK_SHIFT) - tick <= width) & (above | (step == _NEIGHBOURS))
        kept[middle] = is_kept
    count = np.uint64(0)
    for place in range(len(votes)):
        votes[count] = votes[place]
        count += np.uint64(kept[place])
    return int(count)


@kernel
def _find_clusters(
    votes: Integers,
    weights: Array,
    width: int,
    needs_two: bool,
    sums: Array,
    latest: Integers,
    tallies: Array,
    places: Integers,
) -> int:
    """Find the local maxima of the votes, and return how many there are.

    A window of `width` ticks slides over the sorted votes, and `sums` holds its weight at each pitch. Non-maximum
    suppression keeps one cluster among those that are within a window in time and in adjacent groups of four pitch
    cells. `latest` is each group's most recent cluster. A cluster's weight goes to `tallies`, and its last vote to
    `places`. With `needs_two`, one vote alone is no cluster.
    """
    count, oldest = 0, 0
    for group in range(len(latest)):
        latest[group] = -1
    for newest in range(len(votes)):
        vote = votes[newest]
        horizon = (vote >> _TICK_SHIFT) - width << _TICK_SHIFT
        while votes[oldest] < horizon:
            sums[(votes[oldest] >> _LANDMARK_BITS & _PITCHES - 1) + 2] -= weights[votes[oldest] & _LANDMARKS - 1]
            oldest += 1
        pitch, weight = vote >> _LANDMARK_BITS & _PITCHES - 1, weights[vote & _LANDMARKS - 1]
        sums[pitch + 2] += weight
        tally = (
            sums[pitch + 1] + sums[pitch + 2] + sums[pitch + 3] + _FAR_PITCH_WEIGHT * (sums[pitch] + sums[pitch + 4])
        )
        if tally < weight + 1e-3 and needs_two:
            continue
        place = count
        for group in range(pitch >> 2, (pitch >> 2) + 3):
            if latest[group] >= 0 and places[latest[group]] >= oldest:
                place = latest[group]
        if place == count or tally > tallies[place]:
            tallies[place], places[place] = tally, newest
            latest[(pitch >> 2) + 1] = place
            count += place == count
    return count


@kernel
def _fit_lines(
    votes: Integers,
    places: Integers,
    width: int,
    times: Array,
    weights: Array,
    slopes: Array,
    linked: float,
    voters: Array,
    bins: Array,
    lines: Array,
) -> None:
    """Fit a line to each cluster: take the slope whose histogram of offsets has the highest peak, and average there.

    A row of `voters` is a vote's time in the clip and its offset, both in ticks, then its pitch and its weight. A line
    has its offset on the part's timeline and for the clip's middle. `_TICK` is the tick of one of its votes, which
    tells the recording, and `_HEIGHT` is the height of the peak.
    """
    for number in range(len(places)):
        last, count = votes[places[number]] >> _LANDMARK_BITS, 0
        for place in range(places[number], -1, -1):
            cell, pair = votes[place] >> _LANDMARK_BITS, votes[place] & _LANDMARKS - 1
            early = (cell >> _PITCH_BITS) - (last >> _PITCH_BITS)
            if count == len(voters) or early < -width:
                break
            if -2 <= (cell & _PITCHES - 1) - (last & _PITCHES - 1) <= 2:
                voters[count, 0], voters[count, 1] = times[pair] / TICK_SECONDS, early
                voters[count, 2], voters[count, 3] = (cell & _PITCHES - 1) - _PITCHES // 2, weights[pair]
                count += 1
        most, slope, centre, zero = 0.0, 0.0, 0, len(bins) * 2 // 3 + 0.5
        for tried in slopes:
            for voter in range(count):
                place = int(voters[voter, 1] - tried * voters[voter, 0] + zero)
                bins[place] += voters[voter, 3]
            for voter in range(count):
                place = int(voters[voter, 1] - tried * voters[voter, 0] + zero)
                height = bins[place] + _NEXT_TICK_WEIGHT * (bins[place - 1] + bins[place + 1])
                if height > most:
                    most, slope, centre = height, tried, place
            for voter in range(count):
                bins[int(voters[voter, 1] - tried * voters[voter, 0] + zero)] = 0
        total = offset = pitch = time = 0.0
        for voter in range(count):
            early = voters[voter, 1] - slope * voters[voter, 0]
            if -1 <= int(early + zero) - centre <= 1:
                total += voters[voter, 3]
                offset += voters[voter, 3] * early
                pitch += voters[voter, 3] * voters[voter, 2]
                time = voters[voter, 0]
        offset, ratio = (last >> _PITCH_BITS) + offset / total, math.exp(pitch / total * FREQUENCY_CELL)
        tempo = 1 + slope + linked * (ratio - 1)
        lines[number, OFFSET], lines[number, TEMPO], lines[number, PITCH] = offset * TICK_SECONDS, tempo, ratio
        lines[number, _TICK], lines[number, _HEIGHT] = offset + tempo * time, most
