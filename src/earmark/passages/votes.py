"""Stage 0 (Algorithm 3, steps 2 to 4): the clip's units vote, through the index, for places where it could begin."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, Integers, read_only
from earmark.compiled import kernel
from earmark.features.blocks import STEP_FRAMES
from earmark.features.stretches import Stretches
from earmark.passages.index import (
    RADIUS_MASK,
    RADIUS_STEP,
    RANK_SHIFT,
    UNIT_SHIFT,
    UNIT_STEPS,
    audible_units,
    radius_codes,
    unit_vectors,
)
from earmark.passages.isodata import nearest
from earmark.passages.settings import MOST_LIBRARY_LABELS, Cascade
from earmark.perception.stages import Rough

FULL_VOTE = 255
MOST_VOTERS = 256  # their full votes fit in 16 bits
_RUN_PLACES = 1 << 16  # are tallied at a time, within the processor's cache
_GLANCE_PLACES = 128  # are passed over at once when none of them could enter the heap: four vector loads
_VOTER_RANGE_DB = 40  # under the clip's loudest frame, as when its quiet ends are trimmed
_UNITS_A_SHIFT, _MOST_SHIFT = 128, 8  # NT grows by a unit for each 10 s of clip, as two takes drift apart
_LOOKED_UP_CENTRES = 14_000  # nbestQ times the classes: the work for a voter stays level as a part grows
_LEAST_NBEST = 10  # the fewest for a large codebook, where one class is a tiny share of all
_FIRST_VOTE, _NEXT_VOTE = 0.6, 0.7  # one shared class is not yet a full vote, and each further rank counts for less
_LATEST_VOTE = 192  # in 256ths: what a vote keeps at the greatest shift
_ANY_RADIUS = RADIUS_MASK * RADIUS_STEP  # turns the test C1 off


@dataclass(frozen=True)
class Voters:
    """The units of a clip that are not silence."""

    rough: Rough
    span: int
    """The clip's length in units."""
    numbers: Integers
    vectors: Floats

    @classmethod
    def of(cls, clip: Stretches, rough: Rough) -> "Voters":
        step_offsets = clip.offsets // STEP_FRAMES
        firsts, _, audible = audible_units(clip.tables["frames"], step_offsets, range_db=_VOTER_RANGE_DB)
        numbers = np.flatnonzero(audible) if audible.any() else np.zeros(1, np.int64)
        return cls(rough, len(firsts), numbers, unit_vectors(clip.tables, firsts[numbers], step_offsets[1:] - 1, rough))

    def thinned(self, most: int) -> "Voters":
        """At most this many, evenly spread."""
        chosen = np.linspace(0, len(self.numbers) - 1, min(most, len(self.numbers))).round().astype(np.int64)
        return Voters(self.rough, self.span, self.numbers[chosen], self.vectors[chosen])


class Proposals(NamedTuple):
    """Each is a recording's slot, and the step of that recording where the clip would begin."""

    slots: Integers
    steps: Integers


def votes(index: Arrays, voters: Voters, cascade: Cascade) -> Array:
    """Formula 1, in 255ths, for each place. Entry `k` has the clip begin at unit `k - voters.span` of the part."""
    centres = index[f"{voters.rough}_centres"]
    labels, distances = nearest(voters.vectors, centres, cascade.nbest or _default_nbest(len(centres)))
    weights = _rank_weights(labels.shape[1]) if cascade.score == "s2" else np.ones((labels.shape[1], 4))
    shift = min(1 + voters.span // _UNITS_A_SHIFT, _MOST_SHIFT) if cascade.shift is None else cascade.shift
    places = voters.span - voters.numbers
    return _tally(index, voters.rough, places, labels, distances, weights, cascade.radial, shift, voters.span)


def propose(index: Arrays, wanted: Flags, voters: Voters, cascade: Cascade, count: int) -> Proposals:
    """The `count` places with the most votes in the `wanted` recordings, no two of them for the same passage."""
    units, heap = index["units"], np.full(count, -1)
    centred = votes(index, voters, cascade)[voters.span - voters.span // 2 :]
    _keep_peaks(centred, read_only(units), np.flatnonzero(wanted), max(voters.span // 2, 2), heap)
    heap = np.sort(heap[heap >= 0])
    shares, middles = (heap >> 32) / (FULL_VOTE * len(voters.numbers)), heap & 0xFFFFFFFF
    passed = np.flatnonzero(shares >= cascade.min_votes)
    passed = passed[np.argsort(middles[passed])]  # in order of place, which is how the tables are read fastest
    slots = np.searchsorted(units, middles[passed], side="right") - 1
    return Proposals(slots, (middles[passed] - units[slots] - voters.span // 2) * UNIT_STEPS)


def shared_classes(index: Arrays, voters: Voters) -> Array:
    """For each recording, how well its units' classes are covered by the clip's, in any order, from 0 to 1."""
    centres, units = index[f"{voters.rough}_centres"], index["units"]
    nbest = _default_nbest(len(centres)) // (1 + 2 * voters.span // _UNITS_A_SHIFT)  # or a long clip would cover all
    labels, _ = nearest(voters.vectors, centres, max(nbest, 1))
    heard, firsts = np.unique(labels.T, return_index=True)
    weights = _rank_weights(labels.shape[1])[firsts // len(labels)]
    tally = _tally(
        index, voters.rough, np.zeros(1, np.int64), heard[None], np.zeros((1, len(heard))), weights, _ANY_RADIUS, 0, 0
    )
    return np.asarray(np.add.reduceat(tally, units[:-1], dtype=np.int64) / (np.diff(units).clip(1) * FULL_VOTE))


def _default_nbest(classes: int) -> int:
    """More is surer, but a large codebook means a large part, whose lists are long."""
    return int(np.clip(classes**0.5, 2, max(_LOOKED_UP_CENTRES / classes, _LEAST_NBEST)))


def _rank_weights(count: int) -> Array:
    """Formula 4's weight for a shared class, by its rank in the clip's list and in the recording's."""
    return np.outer(1 - np.arange(count) / (count + 1), _FIRST_VOTE * _NEXT_VOTE ** np.arange(MOST_LIBRARY_LABELS))


def _tally(
    index: Arrays,
    rough: Rough,
    places: Integers,
    labels: Integers,
    distances: Array,
    weights: Array,
    radial: float,
    shift: int,
    span: int,
) -> Array:
    offsets, tally = index[f"{rough}_offsets"], np.zeros(int(index["units"][-1]) + span + 1, np.uint16)
    low_bytes = np.arange(1 << UNIT_SHIFT, dtype=np.int16)  # of a posting: its rank and its distance from the centre
    apart = np.abs((low_bytes & RADIUS_MASK) - radius_codes(distances).astype(np.int16)[..., None])
    near = apart <= round(min(radial / RADIUS_STEP, RADIUS_MASK))  # C1
    _vote(
        read_only(index[f"{rough}_postings"]),
        np.stack([offsets[labels], offsets[labels + 1]], axis=2),
        places,
        near * np.maximum(weights * FULL_VOTE, 1).astype(np.uint8).take(low_bytes >> RANK_SHIFT, axis=1),
        (256 - (256 - _LATEST_VOTE) * np.arange(shift + 1) // max(shift, 1)).clip(max=255).astype(np.uint8),
        np.zeros((2, min(len(tally), _RUN_PLACES) + 2 * shift), np.uint8),
        tally,
    )
    return tally


@kernel
def _vote(
    postings: Array,
    lists: Integers,
    places: Integers,
    gains: Array,
    shift_weights: Array,
    scratch: Array,
    tally: Array,
) -> None:
    """`lists[voter, rank]` is where a class's unread postings begin and end. `gains[voter, rank, byte]` is the vote of
    one whose low byte is that.

    `pairs` is s of formula 3 or 4, `best` is formula 2, and `tally` formula 1.
    """
    pairs, best, shift = scratch[0], scratch[1], len(shift_weights) - 1
    for begin in range(0, len(tally), _RUN_PLACES):
        totals = tally[begin : begin + _RUN_PLACES]
        for voter in range(len(lists)):
            origin = begin - places[voter] - shift
            for rank in range(lists.shape[1]):  # C2: the units of this list share a class with the voter
                unread, gain, read = postings[lists[voter, rank, 0] : lists[voter, rank, 1]], gains[voter, rank], 0
                for posting in unread:
                    at = np.uint64((posting >> UNIT_SHIFT) - origin)  # unsigned, to stop at a damaged posting too
                    if at >= np.uint64(len(pairs)):
                        break
                    read += int(at < np.uint64(_RUN_PLACES))  # the next run needs the rest again
                    pair = pairs[at] + gain[np.uint8(posting)]
                    pairs[at] = pair if pair < FULL_VOTE else FULL_VOTE
                lists[voter, rank, 0] += read
            so_far = pairs[shift:]
            if shift > 1:  # a loop that read `best` under another name would not vectorise
                for i in range(len(totals)):
                    best[i] = so_far[i]
                so_far = best
            for gap in range(1, shift):  # C3
                early, late, weight = pairs[shift - gap :], pairs[shift + gap :], shift_weights[gap]
                for i in range(len(totals)):
                    best[i] = _with_shift(best[i], early[i], late[i], weight)
            late, weight = pairs[2 * shift :], shift_weights[shift]  # the greatest shift, in one pass with the sum
            for i in range(len(totals)):
                totals[i] += _with_shift(so_far[i], pairs[i], late[i], weight)
            for i in range(len(pairs)):
                pairs[i] = 0


@kernel
def _with_shift(best: np.uint8, early: np.uint8, late: np.uint8, weight: np.uint8) -> np.uint8:
    score = np.uint8((early if early > late else late) * weight >> 8)
    return score if score > best else best


@kernel
def _keep_peaks(tally: Array, units: Integers, slots: Integers, reach: int, heap: Integers) -> None:
    """Keep the largest `votes << 32 | unit` in a min-heap. A peak is the first highest of its recording in `reach`."""
    for slot in slots:
        first, stop = units[slot], units[slot + 1]
        unit = first - 1
        while (unit := unit + 1) < stop:
            if (unit - first) % _GLANCE_PLACES == 0 and unit + _GLANCE_PLACES <= stop:
                glance, highest = tally[unit:], np.uint16(0)
                for i in range(_GLANCE_PLACES):
                    highest = glance[i] if glance[i] > highest else highest
                if highest <= heap[0] >> 32:
                    unit += _GLANCE_PLACES - 1
                    continue
            height = np.int64(tally[unit])
            if height <= heap[0] >> 32:
                continue
            peak = True
            for gap in range(1, reach):
                before = unit - gap >= first and tally[unit - gap] >= height
                if before or (unit + gap < stop and tally[unit + gap] > height):
                    peak = False
                    break
            if peak:
                key, parent = height << 32 | unit, 0
                while 2 * parent + 1 < len(heap):
                    child = 2 * parent + 1
                    child += child + 1 < len(heap) and heap[child + 1] < heap[child]
                    if heap[child] >= key:
                        break
                    heap[parent], parent = heap[child], child
                heap[parent] = key
