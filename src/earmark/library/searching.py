"""A search: read the clip once, find its copies, then the passages that sound like it."""

import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.analysis import FRAMES, Analysis, Extractor, analyse
from earmark.arrays import Floats
from earmark.audio import RATE, Clip, PathName
from earmark.audio.decoding import Decoder
from earmark.errors import AudioError, EarmarkError, SilentClipError
from earmark.features.blocks import STEP_FRAMES, STEP_SECONDS
from earmark.features.stretches import Stretches, is_silent
from earmark.library.copying import CLIP, copies_of
from earmark.library.results import Match
from earmark.passages.candidates import Span
from earmark.passages.cascade import Search
from earmark.passages.settings import Cascade, Stage
from earmark.perception.model import Model, default_model, load_model
from earmark.storage.snapshot import Snapshot

DEFAULT_TOP = 10
LONGEST_CLIP_SECONDS = 3600
_LEVEL = Extractor(lambda measured: {"level": measured["energy"][measured.block.core]})


class _Stopwatch:
    """Tells `explain` of each stage as it ends."""

    def __init__(self, explain: Callable[[Stage], None] | None) -> None:
        self.explain, self.began = explain, time.perf_counter()

    def __call__(self, name: str, candidates_in: int | None = None, candidates_out: int | None = None) -> None:
        if self.explain:
            self.explain(Stage(name, candidates_in, candidates_out, time.perf_counter() - self.began))
        self.began = time.perf_counter()


def search(
    snapshot: Snapshot,
    clip: Clip,
    *,
    same: bool,
    top: int | None,
    min_score: float,
    start: float | None,
    end: float | None,
    under: PathName | None,
    model: PathName | None,
    cascade: Cascade | None,
    explain: Callable[[Stage], None] | None,
) -> list[Match]:
    """See `Library.search`."""
    if top is not None and top < 1:
        raise EarmarkError(f"top must be 1 or more, not {top}")
    if not 1 <= min_score <= 4:
        raise EarmarkError(f"the least score must lie from 1 to 4, not {min_score}")
    chosen, lap = None if model is None else load_model(model), _Stopwatch(explain)
    decoder, offset = Decoder(clip, start=start, end=end), start or 0.0
    analysis = analyse(decoder, (_LEVEL, CLIP)) if same else analyse(_limited(decoder), (_LEVEL, CLIP, FRAMES))
    if is_silent(analysis.tables["level"]):
        raise SilentClipError(decoder.name, "the clip is silent, so there is nothing to search for")
    lap("analysis")

    own = snapshot.recording_at(Path(clip)) if isinstance(clip, str | os.PathLike) else None
    itself = [] if own is None else [(own.id, offset, offset + analysis.seconds)]
    copies = copies_of(snapshot, analysis, name=decoder.name, under=under)
    copies = [copy for copy in copies if not any(_lies_in(copy, *place) for place in itself)]
    matches = [copy for copy in copies if copy.score >= min_score][:top]
    lap("copies", None, len(matches))

    room = (top or DEFAULT_TOP) - len(matches)
    if not same and room > 0:
        places = [*itself, *((copy.recording, copy.start, copy.end) for copy in copies)]
        taken = [Span(id_, math.floor(low / STEP_SECONDS), math.ceil(high / STEP_SECONDS)) for id_, low, high in places]
        matches += _passages(snapshot, analysis, decoder.name, under, chosen, cascade, room, taken, min_score, lap)
    return [replace(m, query_start=m.query_start + offset, query_end=m.query_end + offset) for m in matches]


def _limited(decoder: Decoder) -> Iterator[Floats]:
    samples = 0
    for chunk in decoder:
        samples += len(chunk)
        if samples > LONGEST_CLIP_SECONDS * RATE:
            way_out = "Choose a part with --start and --end, or look for its copies with --same"
            raise AudioError(decoder.name, f"a clip may be an hour long in a search for similar passages. {way_out}.")
        yield chunk


def _lies_in(match: Match, recording: int, start: float, end: float) -> bool:
    return match.recording == recording and start <= (match.start + match.end) / 2 <= end


def _passages(
    snapshot: Snapshot,
    analysis: Analysis,
    name: str,
    under: PathName | None,
    model: Model | None,
    cascade: Cascade | None,
    top: int,
    taken: list[Span],
    min_score: float,
    lap: _Stopwatch,
) -> list[Match]:
    skipped_frames, clip = Stretches.whole(analysis.tables).trimmed()
    model = model or default_model(clip)
    passages = Search(snapshot.parts(under), clip, model, cascade or Cascade(), top, taken).run(min_score, lap)
    recordings = snapshot.recordings([passage.span.recording for passage in passages])
    matches = []
    for span, clip_start, clip_stop, score in passages:
        recording = recordings[span.recording]
        query_start, query_end = (np.array([clip_start, clip_stop]) + skipped_frames // STEP_FRAMES) * STEP_SECONDS
        match = Match(
            query=name,
            path=recording.path,
            start=round(span.start * STEP_SECONDS, 3),
            end=round(min(span.stop * STEP_SECONDS, recording.seconds), 3),
            query_start=round(float(query_start), 3),
            query_end=round(min(float(query_end), analysis.seconds), 3),
            score=score,
            same=False,
            title=recording.title,
            artist=recording.artist,
            recording=recording.id,
        )
        matches.append(match)
    return matches
