"""How long one neighbour list takes among many recordings, in an open library.

    python -m benchmarks.many_neighbours [RECORDINGS]

Indexing so many files would take minutes and change nothing that is timed. So the recordings are constructed, with
summaries that are random mixes of those of 200 synthetic pieces, and are stored and indexed as any others are.
"""

from __future__ import annotations

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed import median_ms
from earmark import Library
from earmark.analysis import EXTRACTORS, analyse, by_extractor
from earmark.audio import RATE, Facts
from earmark.audio.files import FileState
from earmark.storage.upkeep import Upkeep
from earmark.storage.writer import Analysed, Place, writing
from earmark.summaries import summarise
from tests.sounds import music

BATCH = 10_000


def fill(library: Library, folder: Path, count: int) -> None:
    random, frames = np.random.default_rng(0), analyse([music(0.08)]).tables
    pieces = [summarise((music(1, seed), RATE)) for seed in range(200)]
    facts = Facts(format="wav", codec="pcm_s16le", rate=RATE, channels=1)
    with writing(library.path, create=True) as writer:
        with writer.transaction():
            root = writer.keep_root(str(folder), whole=True)

        def recording(id_: int) -> tuple[int, Place, Analysed]:
            mixed = [pieces[i] for i in random.integers(len(pieces), size=3)]
            tables = {**frames, **mixed[0], "summary": sum(piece["summary"] for piece in mixed) / np.float16(3)}
            place = Place(root, str(folder / f"{id_}.wav"), FileState(1, 1, 1, id_, 1))
            analyses = by_extractor(tables, EXTRACTORS)
            return id_, place, Analysed(seconds=0.08, analyses=analyses, facts=facts, glimpse=id_, digest=b"%d" % id_)

        for first in range(0, count, BATCH):
            with writer.transaction():
                writer.add([recording(id_) for id_ in writer.reserve_ids(min(BATCH, count - first))])
        Upkeep(writer, library.store.registry).finish()


def main(count: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        library = Library(Path(scratch, "library"))
        fill(library, Path(scratch).resolve() / "audio", count)
        recordings = [recording.path for recording in library.store.snapshot().listing(limit=50)]
        figures = {
            "recording_ms": median_ms(library.similar, recordings),
            "wmfcc_ms": median_ms(partial(library.similar, method="wmfcc"), recordings),
            "clip_of_5s_ms": median_ms(library.similar, [(music(5, seed), RATE) for seed in range(20)]),
        }
    print(json.dumps({"recordings": count} | {name: round(value, 1) for name, value in figures.items()}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
