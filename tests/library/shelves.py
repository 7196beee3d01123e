"""Small collections on disk, and indexing without the second that a worker process takes to start."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from earmark import analysis
from earmark.analysis import analyse
from earmark.audio.decoder import Decoder
from earmark.indexing import worker
from earmark.indexing.executors import Analysts
from earmark.library import index
from tests.audio.files import plain
from tests.sounds import cut, music


@cache
def sound(seed, seconds=2):
    return music(seconds, 1000 + seed)


def put(path, seed, seconds=2):
    """All files of one length have one size, so that size alone tells nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(plain(sound(seed, seconds)))
    return path


def fill(folder, count, *, first=0, seconds=2):
    return [put(folder / f"{seed:02}.wav", seed, seconds) for seed in range(first, first + count)]


def analyse_here(patch):
    """Make `add` analyse in this process. The list that is returned gathers the names of the analysed files."""
    names = []

    def work(jobs):
        names.extend(Path(job.path).name for job in jobs)
        return [worker.analyse_file(job, lambda share: None) for job in jobs]

    @contextmanager
    def analysts(jobs, beat, encoding):
        with ThreadPoolExecutor(1) as executor:
            yield Analysts(lambda batch: executor.submit(work, batch), lambda: 1)

    patch.setattr(index, "local_analysts", analysts)
    return names


def revise(patch, *names):
    """Raise the version of these extractors, as an upgrade would. It holds for each `Library` made afterwards."""
    revised = [replace(one, revision=one.revision + 1) if one.name in names else one for one in analysis.EXTRACTORS]
    patch.setattr(analysis, "EXTRACTORS", tuple(revised))


def files_in(library, query):
    """The array files whose numbers `query` selects from the catalogue."""
    with closing(sqlite3.connect(library.path / "earmark.sqlite")) as catalogue:
        return [library.path / f"earmark-arrays/{row[0]:016x}.arrays" for row in catalogue.execute(query)]


def counts(report):
    return {n: count for n in ("added", "updated", "moved", "removed", "unchanged") if (count := getattr(report, n))}


def held(library):
    """The library's recordings, by path."""
    return {recording.path: recording for recording in library.store.snapshot().listing()}


def same_tables(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


def is_true_to_its_files(library):
    snapshot = library.store.snapshot()
    decoders = {recording.id: Decoder(recording.sound, treble=True) for recording in snapshot.listing()}
    return all(same_tables(snapshot.tables(n), analyse(one, treble=one.treble).tables) for n, one in decoders.items())


def found_at(library, seed, seconds=2):
    """The paths at which a search finds that sound, whole and in its place."""
    matches = library.search((cut(sound(seed, seconds), 0.2, 1.9), 16000), same=True)
    return {m.path for m in matches if abs(m.start - m.query_start - 0.2) < 0.05 and m.end - m.start > 1}
