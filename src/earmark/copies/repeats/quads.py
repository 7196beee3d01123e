"""Seeds: pairs of moments that may be the same sound, from a self-join of the library on hashes of four peaks.

A *quad* is a strong peak, its *anchor*, and three strong peaks near it. Pairs and triples of peaks recur by chance all
over a large library, so the next occurrence of one is seldom a copy. The next occurrence of a quad often is, and the
join costs only a sort. It runs in passes, each over the anchors of some frequencies, so that its memory is bounded.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from earmark.arrays import Array, Flags, Integers
from earmark.compiled import kernel
from earmark.copies.repeats.alignment import NEAR_FREQUENCY, NEAR_TIME
from earmark.copies.repeats.timeline import SECOND, PeakTimeline, signed
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, RANK_STEP
from earmark.cores import in_threads

_STRONG = round(16 / RANK_STEP)  # under half of the stored peaks, and those that re-encoding seldom removes
# Every three of an anchor's five best neighbours make a quad, so one of its ten outlasts the loss of any two.
_NEIGHBOURS, _QUADS_PER_ANCHOR = 5, 10
_NEIGHBOUR_ROWS = 14  # to each side of the anchor: about 0.4 s, which holds a dozen strong peaks
# The best neighbours are strong and near, by the product of rank and delay. These keep either from deciding alone.
_RANK_BASE, _DELAY_BASE = round(8 / RANK_STEP), round(0.12 * SECOND)
# Keys must match exactly, so a cell is several times the error of a re-encoded peak.
_FREQUENCY_CELL, _DELAY_CELL = round(4 / FREQUENCY_STEP_HERTZ), round(0.04 * SECOND)
_CELLS = (1 << 16) // _FREQUENCY_CELL
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing

_PASS_KEYS = 1 << 24  # 134 MB. Each further pass costs only a scan of the peaks.
_CHUNK_KEYS = 1 << 19  # bounds the memory of temporary arrays
# Each occurrence of a key is paired with the next two, so n places cost 2n seeds and not n squared. Each place still
# meets many others, because each key survives in other places. Grouping follows the echoes from place to place.
_LINKS = 2
# In music that loops, the next occurrences are the next bars. So the first of a run of occurrences that are no further
# apart than this, about 30 s, is also paired with the first of the next run, which lines up two plays of the music.
_RUN_ROWS = 1000
# A seed must pass a screen. From 0.3 to 0.9 s before its anchor, and again after it, this many of the peaks must match.
# Two copies under different speech often pass, and one shared note or drum hit cannot.
_SCREEN_NEAREST, _SCREEN_FURTHEST, _SCREEN_MATCHES = 11, 32, 4


def seeds(timeline: PeakTimeline) -> Iterator[tuple[Integers, Integers, float]]:
    """Batches of seeds: their earlier positions, their later positions, and the share of the join that is done."""
    wanted = np.flatnonzero(timeline.wanted).tolist()
    anchors = np.zeros(_CELLS, np.int64)
    for number in wanted:
        _count_anchors(timeline.recording_rows[number], anchors)
    bits = int(timeline.part_firsts[-1]).bit_length()
    passes = (np.cumsum(anchors) - anchors) * _QUADS_PER_ANCHOR // _PASS_KEYS
    sizes = np.bincount(passes, anchors).astype(np.int64) * _QUADS_PER_ANCHOR
    buffer, done = np.empty(sizes.max(), np.uint64), 0
    for turn in np.flatnonzero(sizes):
        count, cells = 0, passes == turn
        for number in wanted:
            count += _hash_quads(timeline.recording_rows[number], timeline.firsts[number], cells, bits, buffer[count:])
        keys = buffer[:count]
        keys.sort()
        firsts = range(0, count, _CHUNK_KEYS)
        batches = in_threads(partial(_chunk_seeds, timeline, keys, bits), firsts, ahead_per_core=1)
        for number, batch in enumerate(batches, 1):
            yield *batch(), float((done + sizes[turn] * number / len(firsts)) / sizes.sum())
        done += sizes[turn]


def _chunk_seeds(timeline: PeakTimeline, keys: Array, bits: int, first: int) -> tuple[Integers, Integers]:
    """The seeds of `_CHUNK_KEYS` sorted keys that pass the screen."""
    pairs = np.empty((min(_CHUNK_KEYS, len(keys)) * (_LINKS + 1), 2), np.int64)
    pairs = pairs[: _link(keys, first, min(first + _CHUNK_KEYS, len(keys)), bits, pairs)]
    parts, count = timeline.part_firsts.searchsorted(pairs, "right") - 1, len(timeline.part_rows)
    groups = (parts[:, 0] * count + parts[:, 1]).astype(np.min_scalar_type(count * count))
    order = np.argsort(groups, kind="stable")
    earlier, later = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else ():
        one, other = parts[members[0]]
        rows, passed = pairs[members], np.empty(len(members), bool)
        _screen(timeline.part_rows[one], timeline.part_rows[other], rows - timeline.part_firsts[[one, other]], passed)
        earlier.append(timeline.positions(one, rows[passed, 0]))
        later.append(timeline.positions(other, rows[passed, 1]))
    return np.concatenate(earlier), np.concatenate(later)


@kernel
def _count_anchors(peaks: Array, anchors: Integers) -> None:
    for row in range(len(peaks)):
        anchors[peaks[row]["frequency"] // _FREQUENCY_CELL] += peaks[row]["rank"] <= _STRONG


@kernel
def _hash_quads(peaks: Array, first_row: int, cells: Flags, bits: int, keys: Array) -> int:
    """Write a key for each quad of a recording whose anchor is in `cells`: a hash, then in the low `bits` its row."""
    count, shift, half = 0, np.uint64(bits), np.uint64(32)
    best, hashes = np.empty(_NEIGHBOURS, np.int64), np.empty(_NEIGHBOURS, np.uint64)
    for row in range(len(peaks)):
        cell, time = signed(peaks[row]["frequency"] // _FREQUENCY_CELL), signed(peaks[row]["time"])
        if not (cells[cell] & (peaks[row]["rank"] <= _STRONG)) or count + _QUADS_PER_ANCHOR > len(keys):
            continue
        best[:] = 1 << 62
        first, found = max(row - _NEIGHBOUR_ROWS, 0), 0
        for other in range(first, min(row + _NEIGHBOUR_ROWS + 1, len(peaks))):
            # Peaks of the anchor's own partial are left out, because any held note has them.
            if abs(signed(peaks[other]["frequency"] // _FREQUENCY_CELL) - cell) > 1:
                delay = abs(signed(peaks[other]["time"]) - time)
                entry = (signed(peaks[other]["rank"]) + _RANK_BASE) * (delay + _DELAY_BASE) << 8 | other - first
                for place in range(_NEIGHBOURS):  # an insertion sort without branches
                    best[place], entry = min(best[place], entry), max(best[place], entry)
                found += 1
        found = min(found, _NEIGHBOURS)
        for place in range(found):
            peak = peaks[first + (best[place] & 255)]
            delay = (signed(peak["time"]) - time + _DELAY_CELL // 2) // _DELAY_CELL
            mixed = np.uint64((delay * _CELLS + cell) * _CELLS + peak["frequency"] // _FREQUENCY_CELL) * _MIXER
            hashes[place] = (mixed ^ mixed >> half) * _MIXER
        for one in range(found):
            for two in range(one):
                for three in range(two):  # a sum does not depend on the order of the neighbours
                    key = hashes[one] + hashes[two] + hashes[three]
                    keys[count] = key >> shift << shift | np.uint64(first_row + row)
                    count += 1
    return count


@kernel
def _link(keys: Array, first: int, last: int, bits: int, pairs: Integers) -> int:
    """List the rows of each of the sorted keys `first:last`, each beside the row of a later occurrence."""
    count, shift, mask = 0, np.uint64(bits), np.uint64((1 << bits) - 1)
    for at in range(first, last):
        key, row, later = keys[at] >> shift, signed(keys[at] & mask), at + 1
        starts_run = at == 0 or keys[at] - keys[at - 1] > _RUN_ROWS
        while later < len(keys) and keys[later] >> shift == key:
            ends_run = starts_run and keys[later] - keys[later - 1] > _RUN_ROWS
            if later - at <= _LINKS or ends_run:
                pairs[count, 0], pairs[count, 1] = row, signed(keys[later] & mask)
                count += 1
            starts_run = starts_run and not ends_run
            if later - at >= _LINKS and not starts_run:
                break
            later += 1
    return count


@kernel
def _screen(ones: Array, others: Array, rows: Integers, passed: Flags) -> None:
    """Flag the pairs of rows around which enough peaks match. Those of an adjoining recording merely fail to."""
    for pair in range(len(rows)):
        one, other = rows[pair, 0], rows[pair, 1]
        lag = signed(others[other]["time"]) - signed(ones[one]["time"])
        earlier = ones[max(one - _SCREEN_FURTHEST, 0) : max(one - _SCREEN_NEAREST, 0)]
        later = ones[one + _SCREEN_NEAREST : one + _SCREEN_FURTHEST]
        passed[pair] = (
            _count_matches(earlier, others[max(other - 2 * _SCREEN_FURTHEST, 0) : other], lag) >= _SCREEN_MATCHES
            and _count_matches(later, others[other : other + 2 * _SCREEN_FURTHEST], lag) >= _SCREEN_MATCHES
        )


@kernel
def _count_matches(ones: Array, others: Array, lag: int) -> int:
    near = matches = 0
    for row in range(len(ones)):
        time, frequency = signed(ones[row]["time"]) + lag, signed(ones[row]["frequency"])
        while near < len(others) and others[near]["time"] < time - NEAR_TIME:
            near += 1
        candidate = near
        while candidate < len(others) and others[candidate]["time"] <= time + NEAR_TIME:
            matches += abs(signed(others[candidate]["frequency"]) - frequency) <= NEAR_FREQUENCY
            candidate += 1
    return matches
