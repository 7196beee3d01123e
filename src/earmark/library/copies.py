"""Copies of a clip or of a live stream in a library, as scored matches."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from earmark.analysis import Analysis, Extractor
from earmark.arrays import Floats
from earmark.audio import PathName
from earmark.audio.decoder import Decoder
from earmark.copies import clips
from earmark.copies.ranges import shared_range
from earmark.copies.scanner import LIVE, Copy, Scanner, find_copies
from earmark.features.blocks import HOP_SECONDS
from earmark.library.damage import naming_damage
from earmark.library.results import LEAST_COPY_SCORE, Match
from earmark.storage.parts import Part
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot
from earmark.storage.store import Store

CLIP = Extractor("clip", 1, clips.__name__)
"""What `copies_of` needs of a clip."""

# The score only orders copies that have already passed the threshold. Its weights are preferences, not fitted values.
# Evidence varies by about a fifth with where the clip's frames happen to fall, so it must saturate early, or that
# noise would decide the order of certain copies. A copy this far over the threshold (in nats) gets half of its score.
_HALF_EVIDENCE = 10
# The three weights sum to 1. Coverage outweighs length, so that the right edit of a piece precedes a longer wrong one.
_BASE_WEIGHT, _COVERAGE_WEIGHT, _LENGTH_WEIGHT = 0.4, 0.4, 0.2
_HALF_LENGTH_SECONDS = 2  # earns half of the length's weight: it parts a stray second from a phrase, then levels off
# A change of tempo or pitch only breaks ties, so at most it costs as much as a tenth of the coverage.
_CHANGE_PENALTY = 0.04
_UNCHANGED = 0.003  # the fitted tempo and pitch of an unchanged copy are off by up to 0.3%
_FULL_CHANGE = 0.03  # half a semitone beyond that is clearly a changed copy, and gets the whole penalty
# A copy keeps half of its margin over the least score when this share of its sound is missing. The curve is flat at
# first, since noise and coding make a few peaks of any copy seem missing. A music bed alone lacks a third or more.
_HALF_MISSING = 0.25


def copies_of(snapshot: Snapshot, analysis: Analysis, *, name: str, under: PathName | None = None) -> list[Match]:
    """Every copy of a clip that was analysed with `CLIP`, best first."""
    copies = find_copies(copy_parts(snapshot, under), analysis.tables, analysis.seconds)
    return sorted(_matches(snapshot, copies, name, analysis.seconds), key=lambda match: -match.score)


def stream_copies(
    snapshot: Snapshot, chunks: Iterable[Floats], *, name: str, under: PathName | None = None
) -> Iterator[Match]:
    """The copies in a sound of any length, each as soon as it has ended. Memory does not grow with the length."""
    for copies, seconds in Scanner(copy_parts(snapshot, under)).scan(chunks):
        yield from _matches(snapshot, copies, name, seconds)


def follow(store: Store, stream: BinaryIO, *, under: PathName | None = None) -> Iterator[Match]:
    """As `stream_copies`, with a delay of a few seconds. Recordings that are indexed meanwhile are searched too."""
    with naming_damage(store):
        snapshot, decoder = store.snapshot(), Decoder(stream)
        scanner = Scanner(copy_parts(snapshot, under), LIVE)
        for copies, seconds in scanner.scan(decoder, round(LIVE.hop_seconds / HOP_SECONDS), live=True):
            yield from _matches(snapshot, copies, decoder.name, seconds)
            snapshot = store.snapshot()
            scanner.parts = copy_parts(snapshot, under)


def copy_parts(snapshot: Snapshot, under: PathName | None) -> list[Part]:
    """The parts of a library, with the recordings wanted in which copies can be found."""
    return [part.having("peaks") for part in snapshot.parts(under)]


def _matches(snapshot: Snapshot, copies: Sequence[Copy], name: str, clip_seconds: float) -> Iterator[Match]:
    recordings = snapshot.recordings({copy.recording for copy in copies}) if copies else {}
    for copy in copies:
        if recording := recordings.get(copy.recording):  # it may have been removed while a live stream ran
            yield as_match(copy, recording, name, clip_seconds)


def as_match(copy: Copy, recording: Recording, name: str, clip_seconds: float) -> Match:
    """A copy as a result, with a player's times."""
    shared = shared_range(copy)
    return Match(
        query=name,
        path=recording.path,
        start=round(recording.gaps.played(shared.b_start), 3),
        end=round(min(recording.gaps.played(shared.b_end), recording.seconds), 3),
        query_start=shared.a_start,
        query_end=shared.a_end,
        score=_score(copy, min(clip_seconds, recording.seconds / copy.tempo)),
        same=True,
        tempo=shared.tempo,
        pitch=shared.pitch,
        title=recording.title,
        artist=recording.artist,
        recording=recording.id,
        track=recording.track,
        heard=round(copy.heard, 3),
    )


def _score(copy: Copy, possible_seconds: float) -> float:
    """A copy's score, from 3.5 at the threshold towards 4. `possible_seconds` is the most that the two could share.

    Among copies with ample evidence, a whole one ranks above a partial one, a long one above a short one, and an
    unchanged one above one at another tempo or pitch. Sound that the clip lacks within the range lowers the score.
    """
    seconds = copy.clip_end - copy.clip_start
    coverage = min(seconds / possible_seconds, 1)
    quality = _BASE_WEIGHT + _COVERAGE_WEIGHT * coverage + _LENGTH_WEIGHT * seconds / (seconds + _HALF_LENGTH_SECONDS)
    change = abs(math.log(copy.tempo)) + abs(copy.pitch) * math.log(2) / 12  # both as natural logarithms of ratios
    quality -= _CHANGE_PENALTY * min(max(change - _UNCHANGED, 0) / _FULL_CHANGE, 1)
    quality /= 1 + (copy.hearing.missing_share / _HALF_MISSING) ** 2
    return LEAST_COPY_SCORE + (4 - LEAST_COPY_SCORE) * quality * copy.evidence / (copy.evidence + _HALF_EVIDENCE)
