"""From a clip's landmarks to the few places in a part that are worth a closer look.

Each landmark of the clip probes the index, and each entry that it finds votes for an offset and a pitch. A sweep's
work is bounded: the landmarks that promise most for the entries they would read go first, so a common key is passed by.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Integers, read_only
from earmark.compiled import kernel
from earmark.copies import pairs
from earmark.copies.index import GAP_TICKS, TICK_SECONDS
from earmark.copies.pairs import DELAY_BITS, DELAY_CELL_SECONDS, FREQUENCY_BITS, FREQUENCY_CELL, INTERVAL_BITS, KEY_BITS
from earmark.copies.peaks import HERTZ, SECONDS, Peaks
from earmark.storage.parts import Part

OFFSET, TEMPO, PITCH = range(3)
"""The columns of a *line*: a clip's second `t` is the recording's `offset + tempo * t`, and `pitch` times as high."""

_HIGHEST_PRICE, _FAN_OUT = 8.0, 48
_ERROR_HERTZ, _ERROR_SECONDS = 1.6, 0.02  # most peaks that survive damage stay this close
_PAIR_BITS, _PITCH_BITS = 16, 7  # a vote is `(offset << _PITCH_BITS | pitch) << _PAIR_BITS | pair`
_PITCHES, _PAIRS = 1 << _PITCH_BITS, 1 << _PAIR_BITS
_MOST_PROBES = 48  # for one landmark
_MOST_VOTERS = 512  # that a line is drawn through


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


class Landmarks:
    """The pairs in a few seconds of a clip, cheapest first."""

    def __init__(self, peaks: Peaks, most: int) -> None:
        lower, higher, prices = pairs.pair_up(peaks, _HIGHEST_PRICE, _FAN_OUT)
        order = np.argsort(prices)[: min(most, _PAIRS)]
        lower, higher = lower[order], higher[order]
        self.middle = float(peaks[0, SECONDS] + peaks[-1, SECONDS]) / 2
        self.reach = float(peaks[-1, SECONDS]) - self.middle
        self.times = peaks[lower, SECONDS] - self.middle
        leeway = (1 + prices[order]) ** -0.5
        errors = np.minimum(_ERROR_HERTZ / peaks[lower, HERTZ], 0.008)
        self.cells = np.column_stack([*pairs.coordinates(peaks, lower, higher), errors, leeway])
        self.promise = 1 / (0.5 + prices[order]) ** 1.5


def candidates(landmarks: Landmarks, part: Part, sweep: Sweep) -> Iterator[tuple[Integers, Array]]:
    """Batches of slots and lines, the most voted for first. Each batch is twice the size of the last."""
    index = part.indexes["copies"]
    starts, entries, directory = index["starts"], read_only(index["entries"]), read_only(index["directory"])
    tick_bits, linked = int(starts[-1]).bit_length(), float(sweep.linked)
    shift = KEY_BITS + tick_bits - (len(directory) - 1).bit_length() + 1
    cells, promise = landmarks.cells[: sweep.landmarks], landmarks.promise[: sweep.landmarks]
    runs, bounds = np.empty((len(cells) * _MOST_PROBES, 3), np.int64), np.zeros(len(cells) + 1, np.int64)
    sizes = np.zeros(len(cells), np.int64)
    stretch = sweep.tempo + sweep.pitch * linked
    _probe(cells, sweep.pitch, stretch, entries, directory, tick_bits, shift, runs, bounds, sizes)

    chosen = np.flatnonzero(sizes)
    if sizes.sum() > sweep.votes:
        chosen = chosen[np.argsort(sizes[chosen] / promise[chosen])]
        chosen = chosen[: np.cumsum(sizes[chosen]).searchsorted(sweep.votes, "right")]
    votes, times = np.empty(sizes[chosen].sum(), np.int64), landmarks.times
    _cast(chosen, runs, bounds, cells, times, linked, sweep.pitch > 0, entries, directory, tick_bits, shift, votes)
    votes.sort()

    # A vote counts for more the likelier its landmark is to be true, and the fewer votes that landmark has.
    weights = np.log1p(promise * _VOTE_ODDS / (sizes / starts[-1] + _RARE))
    width = round((0.05 + 2 * landmarks.reach * (sweep.tempo + 0.003 * linked)) / TICK_SECONDS)
    tallies, places = np.empty(len(votes)), np.empty(len(votes), np.int64)
    count = _tally(votes, weights, width, np.zeros(_PITCHES + 4), np.full(_PITCHES // 4 + 3, -1), tallies, places)
    tallies, places = tallies[:count], places[:count]
    if not part.wanted.all():
        last = votes[places]
        wanted = part.wanted[_slots(starts, (last >> _PITCH_BITS + _PAIR_BITS) + times[last % _PAIRS] / TICK_SECONDS)]
        tallies, places = tallies[wanted], places[wanted]

    steps = int(sweep.tempo * landmarks.reach / 0.03)
    slopes = np.arange(-steps, steps + 1) * (sweep.tempo / max(steps, 1))
    voters, bins = np.empty((_MOST_VOTERS, 4)), np.zeros(6 * width + 12)
    done = 0
    while done < len(places):
        stop = min(2 * done + sweep.candidates, len(places))
        best = np.argpartition(-tallies, stop - 1)[:stop]
        best = best[np.argsort(-tallies[best])][done:]
        tallies[best] += _TAKEN  # so that ties cannot come up twice
        lines, ticks = np.empty((len(best), 3)), np.empty(len(best))
        _draw(votes, places[best], width, times, weights, slopes, linked, voters, bins, lines, ticks)
        slots = _slots(starts, ticks)
        lines[:, OFFSET] -= starts[slots] * TICK_SECONDS + landmarks.middle * lines[:, TEMPO]
        yield slots[part.wanted[slots]], lines[part.wanted[slots]]
        done = stop


def _slots(starts: Integers, ticks: Array) -> Integers:
    """The recording at or nearest to each tick."""
    return starts[1:-1].searchsorted((ticks + GAP_TICKS // 2).astype(np.int64))


_TAKEN = 1e6
_VOTE_ODDS, _RARE = 2e-3, 3e-6


@kernel
def _probe(
    cells: Array,
    pitch: float,
    stretch: float,
    entries: Array,
    directory: Array,
    tick_bits: int,
    shift: int,
    runs: Integers,
    bounds: Integers,
    sizes: Integers,
) -> None:
    """For each landmark, the runs of entries that may be its copies, each as (first, last, the first one's key)."""
    count, centre = 0, (1 << DELAY_BITS - 1) + 0.5
    for pair in range(len(cells)):
        interval, delay, frequency, error = cells[pair, 0], cells[pair, 1], cells[pair, 2], cells[pair, 3]
        wide = error * cells[pair, 4] / pairs.INTERVAL_CELL
        long = _ERROR_SECONDS / DELAY_CELL_SECONDS * cells[pair, 4] + stretch * abs(delay - centre)
        high = (error + pitch) / FREQUENCY_CELL
        lowest = int(frequency - high) if frequency > high else 0
        beyond = (
            int(frequency + high) + 1 if frequency + high < (1 << FREQUENCY_BITS) - 2 else (1 << FREQUENCY_BITS) - 1
        )
        for interval_cell in range(int(interval - wide), int(interval + wide) + 1):
            for delay_cell in range(int(delay - long), int(delay + long) + 1):
                if delay_cell >> DELAY_BITS or interval_cell >> INTERVAL_BITS or count - bounds[pair] == _MOST_PROBES:
                    continue
                key = (interval_cell << DELAY_BITS | delay_cell) << FREQUENCY_BITS
                for side in range(2):
                    landmark = (key | (beyond if side else lowest)) << tick_bits
                    bucket, rest = landmark >> shift, landmark & (1 << shift) - 1
                    first = np.int64(directory[bucket])
                    size = np.int64(directory[bucket + 1]) - first
                    while size > 0:
                        half = size >> 1
                        below = entries[first + half] < rest
                        first, size = first + below * (size - half), half
                    runs[count, side] = first
                runs[count, 2] = key | lowest
                sizes[pair] += runs[count, 1] - runs[count, 0]
                count += runs[count, 1] > runs[count, 0]
        bounds[pair + 1] = count


@kernel
def _cast(
    chosen: Integers,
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
    """One vote for each entry: the tick at which it puts the clip's middle, and by how many cells the clip is higher."""
    count = 0
    for pair in chosen:
        ticks, frequency = times[pair] / TICK_SECONDS, int(cells[pair, 2]) + _PITCHES // 2
        for run in range(bounds[pair], bounds[pair + 1]):
            bucket = runs[run, 2] << tick_bits >> shift
            for entry in range(runs[run, 0], runs[run, 1]):
                while directory[bucket + 1] <= entry:
                    bucket += 1
                landmark = bucket << shift | np.int64(entries[entry])
                higher = frequency - (landmark >> tick_bits & (1 << FREQUENCY_BITS) - 1)
                pitch = higher & _PITCHES - 1 if transposed else _PITCHES // 2
                tempo = 1 + linked * (pitch - _PITCHES // 2) * FREQUENCY_CELL
                tempo += (tempo - 1) * (tempo - 1) / 2
                offset = (landmark & (1 << tick_bits) - 1) - int(ticks * tempo + 65536.5) + 65536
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
        if tally < weight + 1e-3 and len(votes) > 4096:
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
    ticks: Array,
) -> None:
    """The line that most of a cluster's votes lie on, and a tick of the timeline that lies in its recording."""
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
        offset, ratio = (last >> _PITCH_BITS) + offset / total, np.exp(pitch / total * FREQUENCY_CELL)
        tempo = 1 + slope + linked * (ratio - 1)
        lines[number, OFFSET], lines[number, TEMPO], lines[number, PITCH] = offset * TICK_SECONDS, tempo, ratio
        ticks[number] = offset + tempo * time
