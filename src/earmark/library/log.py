"""The log of a programme: one result for each airing of a recording, and totals for each recording and day."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

import numpy as np

from earmark.arrays import read_only
from earmark.audio import Clip, PathName
from earmark.copies.airings import LIVE_LOG, find_airings, is_complete
from earmark.copies.scanner import WHOLE, Copy, Scanner
from earmark.copies.sweeps import sweep_window
from earmark.errors import AudioError
from earmark.features.blocks import BLOCK_FRAMES, HOP_SECONDS
from earmark.library.clocks import later
from earmark.library.copies import as_match, copy_parts
from earmark.library.copy_workers import programme_sweeper
from earmark.library.damage import naming_damage
from earmark.library.programmes import ProgrammeReader
from earmark.library.results import Match
from earmark.storage.parts import Part
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot
from earmark.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class Airing(Match):
    """A copy of a recording in a programme. `query` is the file in which it starts, and `query_end` may lie past it."""

    complete: bool
    """False if it was cut short, or if a part of it was left out or replaced."""
    clock_start: datetime | None = None
    clock_end: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class DayTotal:
    """The airings of one recording that started on one day. `day` is None if there are no clock times."""

    day: date | None
    path: Path
    airings: int
    complete: int
    cut_short: int
    seconds: float
    title: str | None = None
    artist: str | None = None
    recording: int
    track: int | None = None


def log(
    store: Store,
    clips: Sequence[Clip],
    *,
    under: PathName | None,
    started: datetime | None,
    name_pattern: str | None,
    skipped: Callable[[AudioError], None] | None,
) -> Iterator[Airing]:
    """See `Library.log`. The arguments are checked at once, and the sound is read as results are asked for."""
    return _airings(store, ProgrammeReader(clips, started, name_pattern, skipped), clips, under)


def _airings(store: Store, reader: ProgrammeReader, clips: Sequence[Clip], under: PathName | None) -> Iterator[Airing]:
    windowing, frames = (LIVE_LOG, round(LIVE_LOG.hop_seconds / HOP_SECONDS)) if reader.live else (WHOLE, BLOCK_FRAMES)
    with naming_damage(store), programme_sweeper(store.path) as sweeper:
        snapshot = store.snapshot()
        indexed = (snapshot.recording_at(clip) for clip in clips if isinstance(clip, str | os.PathLike))
        own = [recording.id for recording in indexed if recording]
        for chunks in reader.programmes():
            scanner = Scanner(_spots(snapshot, under, own), windowing, sweep_window if reader.live else sweeper)
            for copies in find_airings(scanner, chunks, frames, live=reader.live):
                recordings = snapshot.recordings({copy.recording for copy in copies}) if copies else {}
                for copy in copies:
                    if recording := recordings.get(copy.recording):  # it may have been removed while a stream ran
                        yield _airing(copy, recording, reader)
                if reader.live:
                    snapshot = store.snapshot()
                    scanner.parts = _spots(snapshot, under, own)


def _spots(snapshot: Snapshot, under: PathName | None, own: Sequence[int]) -> list[Part]:
    """The parts to search, without the programme's `own` recordings, which would explain all of it."""
    parts = copy_parts(snapshot, under)
    return [replace(part, wanted=read_only(part.wanted & ~np.isin(part.ids, own))) for part in parts] if own else parts


def _airing(copy: Copy, recording: Recording, reader: ProgrammeReader) -> Airing:
    file, clock_start = reader.file_at(copy.clip_start), reader.time_of(copy.clip_start)
    copy = replace(copy, clip_start=max(copy.clip_start - file.offset, 0), clip_end=copy.clip_end - file.offset)
    return Airing(
        **vars(as_match(copy, recording, file.name, math.inf)),
        complete=is_complete(copy),
        clock_start=clock_start,
        clock_end=later(clock_start, copy.clip_end - copy.clip_start) if clock_start else None,
    )


def totals(airings: Iterable[Airing]) -> Iterator[DayTotal]:
    """Count the airings of a log for each recording and day. A day's totals come with the next day's first airing."""
    for day, of_day in groupby(airings, lambda airing: airing.clock_start.date() if airing.clock_start else None):
        by_recording: defaultdict[int, list[Airing]] = defaultdict(list)
        for airing in of_day:
            by_recording[airing.recording].append(airing)
        counted = (_total(day, group) for group in by_recording.values())
        yield from sorted(counted, key=lambda total: (total.path, total.track or 0))


def _total(day: date | None, airings: Sequence[Airing]) -> DayTotal:
    spot, complete = airings[0], sum(airing.complete for airing in airings)
    return DayTotal(
        day=day,
        path=spot.path,
        airings=len(airings),
        complete=complete,
        cut_short=len(airings) - complete,
        seconds=round(sum(airing.query_end - airing.query_start for airing in airings), 3),
        title=spot.title,
        artist=spot.artist,
        recording=spot.recording,
        track=spot.track,
    )
