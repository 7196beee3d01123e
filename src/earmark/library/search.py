"""A search: read the clip once, find its copies, then the passages that sound like it."""

import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from earmark.analysis import FRAMES, VOICE, Analysis, analyse
from earmark.arrays import Floats
from earmark.audio import RATE, Clip, PathName
from earmark.audio.decoder import Decoder
from earmark.errors import AudioError, EarmarkError, SilentClipError
from earmark.features.blocks import STEP_FRAMES, STEP_SECONDS, WINDOW
from earmark.features.measured import decibels
from earmark.features.stretches import is_silent
from earmark.features.waveform import levels
from earmark.library.copies import CLIP, copies_of, stream_copies
from earmark.library.results import Match
from earmark.passages.candidates import Span
from earmark.passages.cascade import Passage, Search, with_fallback
from earmark.passages.settings import Cascade, Stage
from earmark.perception.model import default_model, load_model
from earmark.perception.speech import heard_part
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot

DEFAULT_TOP = 10
LONGEST_CLIP_SECONDS = 3600


@dataclass
class _Reading:
    """A clip's chunks, with a watch on its length and on whether it holds any sound."""

    decoder: Decoder
    longest_seconds: float
    seconds: float = 0.0

    def __iter__(self) -> Iterator[Floats]:
        silent = True
        for chunk in self.decoder:
            self.seconds += len(chunk) / RATE
            if self.seconds > self.longest_seconds:
                raise AudioError(
                    self.decoder.name,
                    "a clip may be an hour long in a search for similar passages."
                    " Choose a part with --start and --end, or look for its copies with --same.",
                )
            silent = silent and is_silent(decibels(levels(np.pad(chunk, (0, WINDOW), "edge")).energy))
            yield chunk
        if silent:
            raise SilentClipError(self.decoder.name, "the clip is silent, so there is nothing to search for")


@dataclass
class _Stopwatch:
    """Tells `explain` of each stage as it ends."""

    explain: Callable[[Stage], None] | None
    began: float = field(default_factory=time.perf_counter)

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
    chosen, parts, lap = None if model is None else load_model(model), snapshot.parts(under), _Stopwatch(explain)
    reading = _Reading(Decoder(clip, start=start, end=end), math.inf if same else LONGEST_CLIP_SECONDS)
    name, offset = reading.decoder.name, start or 0.0
    if same:
        copies = sorted(stream_copies(snapshot, reading, name=name, under=under), key=lambda copy: -copy.score)
    else:
        analysis = analyse(reading, (FRAMES, VOICE, CLIP))
        lap("analysis")
        copies = copies_of(snapshot, analysis, name=name, under=under)
    own = snapshot.recording_at(clip) if isinstance(clip, str | os.PathLike) else None
    itself = [] if own is None else [(own.id, offset, offset + reading.seconds)]
    copies = [copy for copy in copies if not any(_lies_in(copy, *place) for place in itself)]
    matches = [copy for copy in copies if copy.score >= min_score][:top]
    lap("copies", None, len(matches))

    if not same and (room := (top or DEFAULT_TOP) - len(matches)) > 0:
        places = [*itself, *((copy.recording, copy.start, copy.end) for copy in copies)]
        known = snapshot.recordings(id_ for id_, _, _ in places)
        places = [(id_, known[id_].gaps.stored(low), known[id_].gaps.stored(high)) for id_, low, high in places]
        taken = [Span(id_, math.floor(low / STEP_SECONDS), math.ceil(high / STEP_SECONDS)) for id_, low, high in places]
        skipped_frames, heard = heard_part(analysis.tables)
        passages = Search(parts, heard, chosen or default_model(heard), cascade or Cascade(), room, taken)
        found = with_fallback(passages, min_score, lap)
        recordings = snapshot.recordings(passage.span.recording for passage in found)
        matches += [_match(one, recordings[one.span.recording], name, analysis, skipped_frames) for one in found]
    return [
        replace(match, query_start=round(match.query_start + offset, 3), query_end=round(match.query_end + offset, 3))
        for match in matches
    ]


def _lies_in(match: Match, recording: int, start: float, end: float) -> bool:
    return match.recording == recording and start <= (match.start + match.end) / 2 <= end


def _match(passage: Passage, recording: Recording, name: str, clip: Analysis, skipped_frames: int) -> Match:
    skipped = skipped_frames // STEP_FRAMES
    return Match(
        query=name,
        path=recording.path,
        start=round(recording.gaps.played(passage.span.start * STEP_SECONDS), 3),
        end=round(min(recording.gaps.played(passage.span.stop * STEP_SECONDS), recording.seconds), 3),
        query_start=(skipped + passage.clip_start) * STEP_SECONDS,
        query_end=min((skipped + passage.clip_stop) * STEP_SECONDS, clip.seconds),
        score=passage.score,
        same=False,
        title=recording.title,
        artist=recording.artist,
        recording=recording.id,
        track=recording.track,
    )
