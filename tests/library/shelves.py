"""Small collections on disk, and indexing without the second that a worker process takes to start."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np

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

    def work(paths):
        names.extend(map(os.path.basename, paths))
        return [worker.analyse_file(path, lambda share: None) for path in paths]

    @contextmanager
    def analysts(jobs, beat):
        with ThreadPoolExecutor(1) as executor:
            yield Analysts(lambda paths: executor.submit(work, paths), lambda: 1)

    patch.setattr(index, "local_analysts", analysts)
    return names


def held(library):
    """The library's recordings, by path."""
    return {recording.path: recording for recording in library.store.snapshot().listing()}


def same_tables(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


def is_true_to_its_files(library):
    snapshot = library.store.snapshot()
    return all(same_tables(snapshot.tables(r.id), analyse(Decoder(r.path)).tables) for r in snapshot.listing())


def found_at(library, seed, seconds=2):
    """The paths at which a search finds that sound, whole and in its place."""
    matches = library.search((cut(sound(seed, seconds), 0.2, 1.9), 16000), same=True)
    return {m.path for m in matches if abs(m.start - m.query_start - 0.2) < 0.05 and m.end - m.start > 1}
