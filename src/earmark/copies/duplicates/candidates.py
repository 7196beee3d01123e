"""Candidate pairs of duplicates, from a self-join of the library on hashed triples of peaks.

There are three filters, each costlier and rarer than the last. A *hit* is a key that two recordings share.
A *seed* is a hit that agrees with a recent one in pitch and offset, as in the two-hit method of BLAST. A pair whose
seeds span enough of the shorter recording is then *probed*: the peaks around a few of its seeds must match.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from earmark.arrays import Array, Integers
from earmark.compiled import kernel
from earmark.copies.duplicates.tracking import follow
from earmark.copies.duplicates.triples import MOST_CHANGE, TRIPLE, TRIPLES_PER_ANCHOR, triples
from earmark.copies.stored import STORED_RANK, TIME_STEP_SECONDS
from earmark.cores import in_threads
from earmark.storage.mappings import release_rows
from earmark.storage.parts import Part

# One peak in 16 is an anchor, about two a second, so the triples of 1,000 hours fit in 0.5 GB. Each recording has
# some more, which gives a short sound all the keys that it can have.
_PEAKS_PER_ANCHOR, _EXTRA_ANCHORS = 16, 60
_BATCH_PEAKS = 1 << 19  # four hours of sound: a thread's unit of work
_MOST_OCCURRENCES = 2  # occurrences of one key in one recording are used, or a loop would take quadratic time
# A key is compared with this many of its later occurrences, so n copies cost 32n hits and not n squared. Grouping then
# follows the links from copy to copy.
_MOST_HITS = 32
_RECENT_HITS = 4  # of each pair are remembered
# Two hits agree within these errors. In a long recording they must also be too far apart to share their peaks.
_PITCH_ERROR, _TIME_ERROR_SECONDS, _NEAREST_SECONDS, _FURTHEST_SECONDS = 0.005, 0.03, 0.7, 8.0
_SHORT_PEAKS = 6 * STORED_RANK  # a recording of under 6 s may have no two such hits
_FEW_PEAKS = 16  # with no more than this, it may have only one hit
_LEAST_SPAN = 0.04  # of the shorter recording. Seeds span about half of what is shared, and a tenth must be.
_MOST_PROBES = 4  # for each pair
# A probe looks at 3 s on each side, and gives up after 40 misses in a row. It must score as if two fifths of those
# peaks matched on one side, or a fourteenth of a point for each peak of a short recording.
_PROBE_PEAKS, _PROBE_DROP, _PROBE_SCORE, _SHORT_SCORE, _LEAST_SCORE = 108, 6.0, 32.0, 0.07, 2.5

_POSTING = np.dtype([("owner", "<i4"), ("time", "<u4"), ("frequency", "<u2")])
_HIT = np.dtype([("time", "<f8"), ("other_time", "<f8"), ("pitch", "<f8")])
_PAIR = np.dtype([("owner", "<i4"), ("hits", "<i4"), ("seeds", "<i4"), ("span", "<f4"), ("last", "<f8")])
_SEED = np.dtype([("owner", "<i4"), ("other", "<i4"), ("time", "<f8"), ("other_time", "<f8"), ("pitch", "<f8")])


def partners(parts: Sequence[Part], progress: Callable[[float], None] = lambda share: None) -> dict[int, list[int]]:
    """For each wanted recording that has any, the recordings that seem to share sound with it."""
    join, found = _SelfJoin(parts), defaultdict(list)
    steps = 2 * len(join.batches)
    with closing(in_threads(join.hash, join.batches)) as results:
        for done, result in enumerate(results, 1):
            result()
            progress(done / steps)
    join.sort()
    with closing(in_threads(join.pairs, join.batches)) as batches:
        for done, pairs in enumerate(batches, len(join.batches) + 1):
            for one, other in pairs():
                found[one].append(other)
                found[other].append(one)
            progress(done / steps)
    return dict(found)


class _SelfJoin:
    """The wanted recordings are *owners*, numbered from 0. Each has a fixed range of entries for its triples."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._tables = [part.tables["peaks"] for part in parts]
        places = [(n, slot) for n, part in enumerate(parts) for slot in np.flatnonzero(part.wanted).tolist()]
        self._ids = [int(parts[n].ids[slot]) for n, slot in places]
        self._rows = [self._tables[n][slot] for n, slot in places]
        self._parts = np.array([n for n, _ in places], np.int64)
        self._begins = np.array([self._tables[n].offsets[slot] for n, slot in places], np.int64)
        self._sizes = np.array([len(rows) for rows in self._rows], np.int64)
        self._anchors = np.minimum(self._sizes // _PEAKS_PER_ANCHOR + _EXTRA_ANCHORS, self._sizes)
        self._firsts = np.concatenate([[0], np.cumsum(TRIPLES_PER_ANCHOR * self._anchors)])
        self._counts = np.zeros(len(places), np.int64)
        self._triples = np.zeros(self._firsts[-1], TRIPLE)
        cuts = np.diff(np.cumsum(self._sizes) // _BATCH_PEAKS, prepend=-1) | np.diff(self._parts, prepend=-1)
        starts = np.flatnonzero(cuts).tolist()
        self.batches = [range(*ends) for ends in zip(starts, [*starts[1:], len(places)], strict=False)]

    def hash(self, owners: range) -> None:
        for owner in owners:
            found = triples(self._rows[owner], int(self._anchors[owner]))
            self._counts[owner] = len(found)
            self._triples[self._firsts[owner] :][: len(found)] = found[np.argsort(found["time"], kind="stable")]
        release_rows(self._tables[self._parts[owners[0]]].rows)

    def sort(self) -> None:
        """Make the posting lists. Each triple's `key` becomes the place of the postings that it is compared with."""
        order = np.empty(self._counts.sum(), np.uint64)
        owners = np.repeat(np.arange(len(self._counts), dtype=np.int32), np.diff(self._firsts))
        _pack(self._triples, self._firsts, self._counts, order)
        order.sort()
        self._postings, self._lengths = np.empty(len(order), _POSTING), np.zeros(len(self._triples), np.uint8)
        _post(order, owners, self._triples, self._postings, self._lengths)

    def pairs(self, owners: range) -> list[tuple[int, int]]:
        """The ids of these recordings and of the later ones that pass a probe with them."""
        count, batch = len(self._ids), []
        pairs, touched = np.full(count, -1, _PAIR), np.empty(count, np.int32)
        recent, probes = np.empty((count, _RECENT_HITS), _HIT), np.empty((count, _MOST_PROBES), _HIT)
        seeds = np.empty(count * _MOST_PROBES, _SEED)
        for owner in owners:
            own = slice(self._firsts[owner], self._firsts[owner] + self._counts[owner])
            lists = self._triples[own], self._lengths[own], self._postings
            others = touched[: _gather_seeds(owner, *lists, self._sizes, pairs, recent, probes, touched)]
            batch.append(seeds[: _list_seeds(owner, others, self._sizes, pairs, probes, seeds)].copy())
        seeds, found = np.concatenate(batch), []
        rows, parts = self._tables[self._parts[owners[0]]].rows, self._parts[seeds["other"]]
        for part in np.unique(parts).tolist():
            tried = seeds[parts == part]
            passed, other_rows = np.zeros(len(tried), bool), self._tables[part].rows
            _probe(tried, rows, other_rows, self._begins, self._sizes, np.empty(0, np.int64), passed)
            found += [(self._ids[one], self._ids[other]) for one, other in tried[passed][["owner", "other"]].tolist()]
            release_rows(other_rows)
        return found


@kernel
def _pack(found: Array, firsts: Integers, counts: Integers, order: Array) -> None:
    """Each triple as one sortable integer: its key, then its entry."""
    place = 0
    for owner in range(len(counts)):
        for entry in range(firsts[owner], firsts[owner] + counts[owner]):
            order[place] = np.uint64(found[entry]["key"]) << np.uint64(32) | np.uint64(entry)
            place += 1


@kernel
def _post(order: Array, owners: Array, found: Array, postings: Array, lengths: Array) -> None:
    """Fill `postings` from the end, so that those of a key's later owners are known when an entry is reached."""
    place = later = end = len(order)
    key, owner, occurrences = np.uint64(0), -1, 0
    for packed in order[::-1]:
        entry = np.int64(packed & np.uint64(0xFFFFFFFF))
        if packed >> np.uint64(32) != key:
            key, owner, end = packed >> np.uint64(32), -1, place
        if owners[entry] != owner:
            owner, occurrences, later = owners[entry], 0, place
        found[entry]["key"], lengths[entry] = later, min(end - later, _MOST_HITS)
        if occurrences < _MOST_OCCURRENCES:
            place, occurrences = place - 1, occurrences + 1
            posting = postings[place]
            posting["owner"], posting["time"] = owner, found[entry]["time"]
            posting["frequency"] = found[entry]["frequency"]


@kernel
def _gather_seeds(
    owner: int,
    found: Array,
    lengths: Array,
    postings: Array,
    sizes: Integers,
    pairs: Array,
    recent: Array,
    probes: Array,
    touched: Array,
) -> int:
    """Go through one recording's hits in order of time. List the other recordings that have seeds in `touched`."""
    count = 0
    for entry in range(len(found)):
        time, first = float(found[entry]["time"]), np.int64(found[entry]["key"])
        for place in range(first, first + lengths[entry]):
            posting = postings[place]
            other, other_time = posting["owner"], float(posting["time"])
            pitch = (posting["frequency"] + 1.0) / (found[entry]["frequency"] + 1.0)
            if abs(pitch - 1) > MOST_CHANGE + _PITCH_ERROR:
                continue
            pair, size = pairs[other], min(sizes[owner], sizes[other])
            if pair["owner"] != owner:
                pair["owner"], pair["hits"], pair["seeds"], pair["span"], pair["last"] = owner, 0, 0, 0, 0
            since = time if size <= _FEW_PEAKS else -1.0
            for number in range(min(pair["hits"], _RECENT_HITS)):
                hit = recent[other, number]
                apart = (time - hit["time"]) * TIME_STEP_SECONDS
                error = abs((other_time - hit["other_time"]) * TIME_STEP_SECONDS - apart)
                if (
                    (size <= _SHORT_PEAKS or apart >= _NEAREST_SECONDS)
                    and apart <= _FURTHEST_SECONDS
                    and error <= _TIME_ERROR_SECONDS + MOST_CHANGE * apart
                    and abs(pitch - hit["pitch"]) <= _PITCH_ERROR
                ):
                    since = hit["time"]
            # Of the hits at one moment only the first few are kept, so that they do not crowd out the earlier ones.
            if pair["hits"] < 2 or recent[other, (pair["hits"] - 2) % _RECENT_HITS]["time"] != time:
                hit = recent[other, pair["hits"] % _RECENT_HITS]
                hit["time"], hit["other_time"], hit["pitch"] = time, other_time, pitch
                pair["hits"] += 1
            if since < 0:
                continue
            if pair["seeds"] == 0:
                touched[count] = other
                count += 1
            pair["seeds"] += 1
            pair["span"] += (time - max(since, pair["last"])) * TIME_STEP_SECONDS
            pair["last"] = time
            if pair["seeds"] & (pair["seeds"] - 1) == 0:  # seeds 1, 2, 4, 8 and so on, which lie all over the pair
                hit = probes[other, int(np.log2(pair["seeds"]) + 0.5) % _MOST_PROBES]
                hit["time"], hit["other_time"], hit["pitch"] = time, other_time, pitch
    return count


@kernel
def _list_seeds(owner: int, others: Array, sizes: Integers, pairs: Array, probes: Array, seeds: Array) -> int:
    """List the seeds to probe, for the pairs whose seeds span enough."""
    count = 0
    for other in others:
        size = min(sizes[owner], sizes[other])
        if size <= _SHORT_PEAKS or pairs[other]["span"] >= _LEAST_SPAN * size / STORED_RANK:
            for number in range(_MOST_PROBES):
                if pairs[other]["seeds"] >> number:
                    seed, hit = seeds[count], probes[other, number]
                    seed["owner"], seed["other"], seed["pitch"] = owner, other, hit["pitch"]
                    seed["time"], seed["other_time"] = hit["time"], hit["other_time"]
                    count += 1
    return count


@kernel
def _probe(
    seeds: Array, rows: Array, other_rows: Array, begins: Integers, sizes: Integers, nothing: Integers, passed: Array
) -> None:
    """Flag the first seed of each pair around which the peaks match. A pair's seeds are consecutive."""
    done = (np.int64(-1), np.int64(-1))
    for number in range(len(seeds)):
        seed = seeds[number]
        one, other = np.int64(seed["owner"]), np.int64(seed["other"])
        if (one, other) == done:
            continue
        own, others = rows[begins[one] :][: sizes[one]], other_rows[begins[other] :][: sizes[other]]
        score = follow(own, others, seed["time"], seed["other_time"], seed["pitch"], _PROBE_DROP, _PROBE_PEAKS, nothing)
        if score >= min(max(_SHORT_SCORE * min(sizes[one], sizes[other]), _LEAST_SCORE), _PROBE_SCORE):
            passed[number], done = True, (one, other)
