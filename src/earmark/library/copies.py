"""Copies of a clip, of a stream, and between two sounds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from earmark.analysis import FRAMES, PEAKS, Analysis, Extractor, analyse
from earmark.arrays import Floats
from earmark.audio import RATE, Clip, PathName
from earmark.audio.decoder import Decoder
from earmark.copies import clips, index
from earmark.copies.scanner import LIVE, Copy, Scanner, find_copies
from earmark.features.blocks import BLOCK_FRAMES, HOP_SECONDS, blocks
from earmark.features.measured import Measured
from earmark.library.results import LEAST_COPY_SCORE, Match
from earmark.storage.parts import Part, Table
from earmark.storage.snapshot import Snapshot
from earmark.storage.store import Store

CLIP = Extractor(clips.rows)
"""What `copies_of` needs of a clip."""


@dataclass(frozen=True, kw_only=True)
class SharedRange:
    """Seconds of two sounds, A and B, that are the same recorded sound."""

    a_start: float
    a_end: float
    b_start: float
    b_end: float
    offset: float
    """How much later the range starts in B."""
    tempo: float
    """Seconds of B for each second of A."""
    pitch: float
    """The semitones by which A is higher."""


def copies_of(snapshot: Snapshot, analysis: Analysis, *, name: str, under: PathName | None = None) -> list[Match]:
    """Every copy of a clip that was analysed with `CLIP`, best first."""
    copies = find_copies(snapshot.parts(under), analysis.tables, analysis.seconds)
    return sorted(_matches(snapshot, copies, name, analysis.seconds), key=lambda match: -match.score)


def stream_copies(
    snapshot: Snapshot, chunks: Iterable[Floats], *, name: str, under: PathName | None = None
) -> Iterator[Match]:
    """The copies in a sound of any length, each when it is over. Memory does not grow with the length."""
    for copies, seconds in _scanned(Scanner(snapshot.parts(under)), chunks, BLOCK_FRAMES):
        yield from _matches(snapshot, copies, name, seconds)


def follow(store: Store, stream: BinaryIO, *, under: PathName | None = None) -> Iterator[Match]:
    """As `stream_copies`, but each within seconds of its end. What is indexed meanwhile is looked for too."""
    snapshot, decoder = store.snapshot(), Decoder(stream)
    scanner = Scanner(snapshot.parts(under), LIVE)
    for copies, seconds in _scanned(scanner, decoder, round(LIVE.hop_seconds / HOP_SECONDS)):
        yield from _matches(snapshot, copies, decoder.name, seconds)
        snapshot = store.snapshot()
        scanner.parts = snapshot.parts(under)


def shared_ranges(a: Clip, b: Clip) -> list[SharedRange]:
    """The ranges in which two sounds are copies of each other, in A's order."""
    analysed = analyse(Decoder(b), (FRAMES, PEAKS)).tables
    tables = {name: Table(rows, np.array([0, len(rows)])) for name, rows in analysed.items()}
    part = Part(np.zeros(1, np.int64), np.ones(1, bool), tables, {"copies": index.build(tables, {}, {})})
    copies = [copy for found, _ in _scanned(Scanner([part]), Decoder(a), BLOCK_FRAMES) for copy in found]
    return [shared_range(copy) for copy in sorted(copies, key=lambda copy: (copy.clip_start, copy.start))]


def shared_range(copy: Copy) -> SharedRange:
    """A copy with its clip as A, rounded to what the method can tell."""
    return SharedRange(
        a_start=round(copy.clip_start, 3),
        a_end=round(copy.clip_end, 3),
        b_start=round(copy.start, 3),
        b_end=round(copy.end, 3),
        offset=round(copy.start - copy.clip_start, 3) + 0.0,  # adding zero turns -0.0 into 0.0
        tempo=round(copy.tempo, 4),
        pitch=round(copy.pitch, 2) + 0.0,
    )


def _scanned(scanner: Scanner, chunks: Iterable[Floats], frames: int) -> Iterator[tuple[list[Copy], float]]:
    """After each block, the copies that are over and the seconds so far."""
    for block in blocks(chunks, frames=frames):
        seconds, last = (
            block.sound_samples / RATE,
            block.core.stop == len(block),
        )  # only the last has no margin after it
        yield list(scanner.feed(clips.rows(Measured(block)), seconds, last=last)), seconds


def _matches(snapshot: Snapshot, copies: Sequence[Copy], name: str, clip_seconds: float) -> Iterator[Match]:
    recordings = snapshot.recordings({copy.recording for copy in copies}) if copies else {}
    for copy in copies:
        if recording := recordings.get(copy.recording):  # a live stream may outlast a recording
            shared = shared_range(copy)
            yield Match(
                query=name,
                path=recording.path,
                start=shared.b_start,
                end=min(shared.b_end, round(recording.seconds, 3)),
                query_start=shared.a_start,
                query_end=shared.a_end,
                score=_score(copy, min(clip_seconds, recording.seconds / copy.tempo)),
                same=True,
                tempo=shared.tempo,
                pitch=shared.pitch,
                title=recording.title,
                artist=recording.artist,
                recording=recording.id,
            )


def _score(copy: Copy, possible_seconds: float) -> float:
    """From 3.5 at the threshold towards 4.

    Evidence varies by a fifth with where the frames of a clip happen to fall, so it soon stops counting. Among sure
    copies the whole one then comes before the partial one, the long before the short, and the unchanged first.
    """
    seconds = copy.clip_end - copy.clip_start
    extent = 0.4 + 0.4 * min(seconds / possible_seconds, 1) + 0.2 * seconds / (seconds + 2)
    change = abs(math.log(copy.tempo)) + abs(copy.pitch) * math.log(2) / 12
    extent -= 0.04 * min(max(change - 0.003, 0) / 0.03, 1)  # the fit itself strays by 0.3%
    return LEAST_COPY_SCORE + (4 - LEAST_COPY_SCORE) * extent * copy.evidence / (copy.evidence + 10)
