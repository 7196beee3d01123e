"""From a clip's landmarks to the few places in a part that are worth a closer look.

Each entry that a landmark finds votes for a pitch, and for the tick at which it puts the middle of the clip. The votes
are sorted, and a line is drawn through each heavy cluster.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Integers
from earmark.compiled import kernel
from earmark.copies.index import TICK_SECONDS, Index
from earmark.copies.landmarks import FREQUENCY, MOST_LANDMARKS, Landmarks, Probes
from earmark.copies.pairs import FREQUENCY_BITS, FREQUENCY_CELL

OFFSET, TEMPO, PITCH = range(3)
"""The columns of a *line*: a clip's second `t` is the recording's `offset + tempo * t`, and `pitch` times as high."""

_PAIRS, _PITCHES = MOST_LANDMARKS, 128  # a vote is `(tick * _PITCHES + pitch) * _PAIRS + landmark`
_PAIR_BITS, _PITCH_BITS = _PAIRS.bit_length() - 1, _PITCHES.bit_length() - 1
_VOTE_ODDS, _RARE = 2e-3, 3e-6  # in entries for each tick: the rate at which a vote tells little, and a floor to it
_CLUSTER_SECONDS, _STEP_SECONDS = 0.05, 0.03  # how far true votes scatter, and how far apart the tried lines end
_FEW_VOTES = 4096  # among more than this, a vote on its own is no candidate
_MOST_VOTERS, _OVERDRAW = 512, 8
_TICK, _HEIGHT = PITCH + 1, PITCH + 2


@dataclass(frozen=True)
class Sweep:
    """One family of hypotheses, and the work that may go into it."""

    pitch: float
    """The greatest change of pitch either way, as a natural logarithm."""
    tempo: float
    """The same for tempo, beyond what `linked` gives."""
    linked: bool
    """Whether the tempo follows the pitch, as when a tape runs fast."""
    landmarks: int
    votes: int
    candidates: int

    def probes(self, landmarks: Landmarks, index: Index) -> Probes:
        stretch = self.tempo + self.pitch * self.linked
        return Probes(landmarks.select(slice(self.landmarks)), index, self.pitch, stretch)


def candidates(landmarks: Landmarks, index: Index, sweep: Sweep) -> Iterator[tuple[Integers, Array]]:
    """Batches of wanted slots and their lines, the most voted for first."""
    probes, times, linked = sweep.probes(landmarks, index), landmarks.times, float(sweep.linked)
    chosen = probes.affordable(sweep.votes)
    votes = np.empty(probes.sizes[chosen].sum(), np.int64)
    held = index.entries, index.directory, index.tick_bits, index.shift
    _cast(
        chosen, probes.keys, probes.runs, probes.bounds, landmarks.cells, times, linked, sweep.pitch > 0, *held, votes
    )
    votes.sort()

    # A vote counts for more the likelier its landmark is to be true, and the fewer votes that landmark has.
    weights = np.log1p(landmarks.promise[: sweep.landmarks] * _VOTE_ODDS / (probes.sizes / index.ticks + _RARE))
    width = round((_CLUSTER_SECONDS + 2 * landmarks.reach * (sweep.tempo + FREQUENCY_CELL * linked)) / TICK_SECONDS)
    tallies, places = np.empty(len(votes)), np.empty(len(votes), np.int64)
    count = _tally(votes, weights, width, np.zeros(_PITCHES + 4), np.full(_PITCHES // 4 + 3, -1), tallies, places)
    tallies, places, wanted = -tallies[:count], places[:count], index.part.wanted
    if not wanted.all():
        last = votes[places]
        kept = wanted[index.slots(last // (_PITCHES * _PAIRS) + times[last % _PAIRS] / TICK_SECONDS)]
        tallies, places = tallies[kept], places[kept]

    steps = int(sweep.tempo * landmarks.reach / _STEP_SECONDS)
    slopes = np.arange(-steps, steps + 1) * (sweep.tempo / max(steps, 1))
    voters, bins, size = np.empty((_MOST_VOTERS, 4)), np.zeros(6 * width + 12), sweep.candidates
    while len(places):
        # While the tempo is open a cluster is broad, and held notes fill it. The weight on one line says more.
        drawn = min(size * (_OVERDRAW if steps else 1), len(places))
        order = np.argpartition(tallies, drawn - 1)
        lines = np.empty((drawn, _HEIGHT + 1))
        _draw(votes, places[order[:drawn]], width, times, weights, slopes, linked, voters, bins, lines)
        lines = lines[np.argsort(-lines[:, _HEIGHT] if steps else tallies[order[:drawn]])]
        slots = index.slots(lines[:, _TICK])
        lines[:, OFFSET] -= index.starts[slots] * TICK_SECONDS + landmarks.middle * lines[:, TEMPO]
        slots, lines = slots[wanted[slots]], lines[wanted[slots], :_TICK]
        for first in range(0, len(slots), size):
            yield slots[first : first + size], lines[first : first + size]
        tallies, places, size = tallies[order[drawn:]], places[order[drawn:]], 2 * size


@kernel
def _cast(
    chosen: Integers,
    keys: Integers,
    runs: Integers,
    bounds: Integers,
    cells: Array,
    times: Array,
    linked: float,
    transposed: bool,
    entries: Array,
    directory: Array,
    tick_bits: int,
    shift: int,
    votes: Integers,
) -> None:
    """One vote for each entry: the tick for the clip's middle, and by how many cells the clip is higher."""
    count = 0
    for pair in chosen:
        ticks, frequency = times[pair] / TICK_SECONDS, int(cells[pair, FREQUENCY]) + _PITCHES // 2
        for run in range(bounds[pair], bounds[pair + 1]):
            bucket = keys[run, 0] << tick_bits >> shift
            for entry in range(runs[run, 0], runs[run, 1]):
                while directory[bucket + 1] <= entry:
                    bucket += 1
                landmark = bucket << shift | np.int64(entries[entry])
                higher = frequency - (landmark >> tick_bits & (1 << FREQUENCY_BITS) - 1)
                pitch = higher & _PITCHES - 1 if transposed else _PITCHES // 2
                tempo = 1 + linked * (pitch - _PITCHES // 2) * FREQUENCY_CELL
                tempo += (tempo - 1) * (tempo - 1) / 2  # near enough to the exponential
                offset = (landmark & (1 << tick_bits) - 1) - math.floor(ticks * tempo + 0.5)
                votes[count] = (offset << _PITCH_BITS | pitch) << _PAIR_BITS | pair
                count += 1


@kernel
def _tally(
    votes: Integers, weights: Array, width: int, sums: Array, latest: Integers, tallies: Array, places: Integers
) -> int:
    """Slide over the sorted votes, and note the last vote of each cluster that is heavier than those next to it."""
    count, oldest = 0, 0
    for newest in range(len(votes)):
        vote = votes[newest]
        horizon = ((vote >> _PAIR_BITS + _PITCH_BITS) - width) << _PAIR_BITS + _PITCH_BITS
        while votes[oldest] < horizon:
            sums[(votes[oldest] >> _PAIR_BITS & _PITCHES - 1) + 2] -= weights[votes[oldest] & _PAIRS - 1]
            oldest += 1
        pitch, weight = vote >> _PAIR_BITS & _PITCHES - 1, weights[vote & _PAIRS - 1]
        sums[pitch + 2] += weight
        tally = sums[pitch + 1] + sums[pitch + 2] + sums[pitch + 3] + 0.6 * (sums[pitch] + sums[pitch + 4])
        if tally < weight + 1e-3 and len(votes) > _FEW_VOTES:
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
def _draw(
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
    """The line that most of a cluster's votes lie on, a tick that lies in its recording, and their weight."""
    for number in range(len(places)):
        last, count = votes[places[number]] >> _PAIR_BITS, 0
        for place in range(places[number], -1, -1):
            cell, pair = votes[place] >> _PAIR_BITS, votes[place] & _PAIRS - 1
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
                height = bins[place] + 0.7 * (bins[place - 1] + bins[place + 1])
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
