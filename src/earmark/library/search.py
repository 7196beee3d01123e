"""A search: read the clip once, find its copies, then the passages that sound like it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from earmark.arrays import Floats
from earmark.audio.decoder import Decoder, clip_name
from earmark.errors import SilentClipError
from earmark.features.blocks import STEP_SECONDS, WINDOW
from earmark.features.measured import decibels
from earmark.features.stretches import is_silent
from earmark.features.waveform import levels
from earmark.library.copies import copies_of, stream_copies
from earmark.library.encoded_sounds import encoder_of
from earmark.library.heard_examples import encoded_target, read_example
from earmark.library.queries import Example, Query
from earmark.library.results import Match, Matches
from earmark.library.stored_sounds import recording_of, stored_steps
from earmark.library.texts import description_of, spoken_examples
from earmark.passages.candidates import Span
from earmark.passages.cascade import Passage, Search
from earmark.passages.choice import with_default_model
from earmark.passages.described import DescribedSearch
from earmark.passages.settings import Cascade, Stage
from earmark.perception.model import load_model
from earmark.perception.target import Target
from earmark.storage.snapshot import Snapshot

DEFAULT_TOP = 10
WEAK_MATCHES = 3
_MOST_UNENCODED = 8  # examples whose samples are held until it is known whether the search needs the encoder


class _Seconds(NamedTuple):
    """Of a recording."""

    recording: int
    start: float
    end: float

    def hold(self, match: Match) -> bool:
        return match.recording == self.recording and self.start <= (match.start + match.end) / 2 <= self.end


@dataclass
class _Stopwatch:
    """Tells `explain` of each stage as it ends."""

    explain: Callable[[Stage], None] | None
    began: float = field(default_factory=time.perf_counter)

    def __call__(self, name: str, candidates_in: int | None = None, candidates_out: int | None = None) -> None:
        if self.explain:
            self.explain(Stage(name, candidates_in, candidates_out, time.perf_counter() - self.began))
        self.began = time.perf_counter()


def search(snapshot: Snapshot, query: Query) -> Matches:
    """See `Library.search`."""
    model, parts = None if query.model is None else load_model(query.model), snapshot.parts(query.under)
    name = query.name or query.say or query.describe or " + ".join(clip_name(one.clip) for one in query.like)
    lap = _Stopwatch(query.explain)
    if takes := spoken_examples(query):
        query, model = replace(query, like=[*takes, *query.like]), model or load_model("speech")
        lap("synthesis")
    spec = encoder_of(snapshot)
    if description := None if query.describe is None else description_of(query.describe, spec):
        lap("text")
    examples = [*query.like, *query.unlike]
    recordings = [recording_of(snapshot, one.clip) for one in examples]
    own = [
        _Seconds(recording.id, one.start or 0, min(one.end or math.inf, recording.seconds + STEP_SECONDS))
        for one, recording in zip(examples, recordings, strict=True)
        if recording
    ]
    if query.same:
        found = [copy for one in query.like for copy in _streamed_copies(snapshot, one, name, query)]
        return _passing(_copies(found, own, once=len(query.like) > 1), query, lap)

    # The examples of a kind of sound have no copies to look for, and may be read from the library.
    only = query.like[0] if len(query.like) == 1 and not takes and not description else None
    read, settings = [], query.cascade or Cascade()
    listening = spec if settings.encoder != 0 and (model is None or model.finds_events) else None
    for one, recording in zip(examples, recordings, strict=True):
        heard = read_example(snapshot, one, recording, for_copies=one is only, encoder=listening)
        read.append(heard.settled() if len(examples) > _MOST_UNENCODED else heard)
    analysis = read[0].analysis if read else None
    lap("analysis")
    copies = []
    if only and analysis:
        copies = [_shifted(copy, only) for copy in copies_of(snapshot, analysis, name=name, under=query.under)]
    copies = _copies(copies, own, once=False)
    matches = _passing(copies, query, lap)
    if (room := (query.top or DEFAULT_TOP) - len(matches)) <= 0:
        return matches

    taken = _steps(snapshot, [*own, *(_Seconds(copy.recording, copy.start, copy.end) for copy in copies)])
    features = [heard.sound.features for heard in read]
    target = Target(features[: len(query.like)], features[len(query.like) :])
    passages = []
    if query.like:
        encoded = cache(partial(encoded_target, snapshot, target, [heard.encoded for heard in read], settings.encoder))
        cascade = Search(parts, target, model or load_model("general"), settings, room, taken, encoded)
        passages = cascade.run(query.min_score, lap) if model else with_default_model(cascade, query.min_score, lap)
    if description and spec:
        passages = DescribedSearch(parts, description, spec.hop_windows, target.vectors, taken).run(room, passages)
        lap("events", None, len(passages))
    passing = sum(passage.score >= query.min_score for passage in passages)
    clip_start = 0 if description else read[0].sound.start
    clip_end = (query.like[0].start or 0) + analysis.seconds if analysis and not description else math.inf
    if passing:
        matches += _matches(snapshot, passages[: min(passing, room)], name, clip_start, clip_end)
    elif not matches:
        matches.weak = _matches(snapshot, passages[:WEAK_MATCHES], name, clip_start, clip_end)
    matches.more |= passing > room
    return matches


def _streamed_copies(snapshot: Snapshot, example: Example, name: str, query: Query) -> list[Match]:
    decoder = Decoder(example.clip, start=example.start, end=example.end)
    copies = stream_copies(snapshot, _unless_silent(decoder), name=name, under=query.under)
    return [_shifted(copy, example) for copy in copies]


def _unless_silent(decoder: Decoder) -> Iterator[Floats]:
    silent = True
    for chunk in decoder:
        silent = silent and is_silent(decibels(levels(np.pad(chunk, (0, WINDOW), "edge")).energy))
        yield chunk
    if silent:
        raise SilentClipError(decoder.name, "the clip is silent, so there is nothing to search for")


def _shifted(copy: Match, example: Example) -> Match:
    """With the times of the clip's file, and not of its range."""
    start, end = (round(time + (example.start or 0), 3) for time in (copy.query_start, copy.query_end))
    return replace(copy, query_start=start, query_end=end)


def _copies(found: Sequence[Match], own: Sequence[_Seconds], *, once: bool) -> list[Match]:
    """Best first, and less the examples themselves. With `once`, a place that several examples found is listed once."""
    copies, places = [], list(own)
    for copy in sorted(found, key=lambda copy: -copy.score):
        if not any(place.hold(copy) for place in places):
            copies.append(copy)
            places += [_Seconds(copy.recording, copy.start, copy.end)] * once
    return copies


def _passing(copies: Sequence[Match], query: Query, lap: _Stopwatch) -> Matches:
    passing = [copy for copy in copies if copy.score >= query.min_score]
    matches = Matches(passing[: query.top])
    matches.more = len(passing) > len(matches)
    lap("copies", None, len(matches))
    return matches


def _steps(snapshot: Snapshot, places: Sequence[_Seconds]) -> list[Span]:
    recordings = snapshot.recordings(place.recording for place in places)
    return [Span(place.recording, *stored_steps(recordings[place.recording], *place[1:])) for place in places]


def _matches(
    snapshot: Snapshot, passages: Sequence[Passage], name: str, clip_start: float, clip_end: float
) -> list[Match]:
    recordings = snapshot.recordings(passage.span.recording for passage in passages)
    return [
        Match(
            query=name,
            path=recording.path,
            start=round(recording.gaps.played(passage.span.start * STEP_SECONDS), 3),
            end=round(min(recording.gaps.played(passage.span.stop * STEP_SECONDS), recording.seconds), 3),
            query_start=round(clip_start + passage.clip_start * STEP_SECONDS, 3),
            query_end=round(min(clip_start + passage.clip_stop * STEP_SECONDS, clip_end), 3),
            score=passage.score,
            same=False,
            title=recording.title,
            artist=recording.artist,
            recording=recording.id,
            track=recording.track,
        )
        for passage in passages
        if (recording := recordings.get(passage.span.recording))
    ]
