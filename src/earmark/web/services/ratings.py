"""Rating pairs of passages, and the table of ratings that `earmark train` reads."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

import numpy as np
import soundfile

from earmark.audio import RATE
from earmark.audio.decoder import read
from earmark.csv_tables import write_table
from earmark.errors import SilentClipError
from earmark.features.measured import decibels
from earmark.features.stretches import is_silent
from earmark.storage.ratings import RatingStore, Side
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot
from earmark.web.services.sources import Playable
from earmark.web.services.waveforms import frame_power

SetName = Literal["results", "blind"]
"""People rate otherwise when they see a score, so the two kinds of rating are separate sets for training."""
HEADINGS = ("a", "b", "score", "set", "listener", "a_start", "a_end", "b_start", "b_end")
RATED_SECONDS = 60  # nobody hears out a long recording before rating it, and training aligns every frame of a pair


@dataclass(frozen=True, kw_only=True)
class RatedPassage:
    """Seconds of a recording or of an uploaded clip, by its id."""

    recording: int | None = None
    clip: str | None = None
    start: float
    end: float


@dataclass(frozen=True)
class Rating:
    """What one listener said of one pair. A side whose recording has left the library names no source."""

    id: int
    a: RatedPassage
    b: RatedPassage
    score: int
    set: str
    listener: str


def side_of(source: Playable, start: float, end: float) -> Side:
    """A passage as ratings name it: by its content, and to the millisecond."""
    first, last = source.bounds(round(start, 3), round(end, 3))
    place = (source.recording.id, source.path) if source.recording else ()
    return Side(source.digest, first, last, *place)


def rate(
    snapshot: Snapshot, pair: Iterable[tuple[Playable, float, float]], score: int, *, set_name: SetName, listener: str
) -> Rating:
    """Keep a rating of two passages, and their sound. It replaces that listener's last rating of them."""
    store = RatingStore(snapshot.path)
    a, b = (_kept(store, *passage) for passage in pair)
    number, now = store.put(a, b, score, set_name=set_name, listener=listener), recordings_now(snapshot, [a, b])
    return Rating(number, _passage(a, now), _passage(b, now), score, set_name, listener)


def _kept(store: RatingStore, source: Playable, start: float, end: float) -> Side:
    side = side_of(source, start, end)
    if not store.sound_of(side).exists():
        if is_silent(decibels(frame_power(source, side.start, _heard_end(side)))):
            raise SilentClipError(source.name, "that passage is silent, so a model could learn nothing from its rating")
        with source.opened() as file:
            samples = read(file, start=side.start, end=_heard_end(side))
        flac = io.BytesIO()
        soundfile.write(flac, samples / max(np.abs(samples).max(), 1), RATE, "PCM_24", format="FLAC")
        store.keep_sound(side, flac.getvalue())
    return side


def _heard_end(side: Side) -> float:
    return min(side.end, round(side.start + RATED_SECONDS, 3))


def ratings(snapshot: Snapshot, *, listener: str | None = None, set_name: SetName | None = None) -> list[Rating]:
    """All ratings, or those of one listener or set, oldest first."""
    stored = RatingStore(snapshot.path).all()
    chosen = [r for r in stored if listener in (None, r.listener) and set_name in (None, r.set)]
    now = recordings_now(snapshot, [side for r in chosen for side in (r.a, r.b)])
    return [Rating(r.id, _passage(r.a, now), _passage(r.b, now), r.score, r.set, r.listener) for r in chosen]


def _passage(side: Side, now: dict[Side, Recording]) -> RatedPassage:
    clip = None if side.path else side.digest.hex()
    return RatedPassage(recording=now[side].id if side in now else None, clip=clip, start=side.start, end=side.end)


def recordings_now(snapshot: Snapshot, sides: Iterable[Side]) -> dict[Side, Recording]:
    """The recording that still holds each side's sound. Its id outlasts a move, and its path a new index."""
    paths = {side: side.path for side in sides if side.path}
    by_id, found = snapshot.recordings({side.recording for side in paths if side.recording}), {}
    for side, path in paths.items():
        recording = by_id.get(side.recording or 0)
        if not recording or recording.sound_digest != side.digest:
            recording = next((one for one in snapshot.recordings_at(path) if one.sound_digest == side.digest), None)
        if recording:
            found[side] = recording
    return found


def export_ratings(snapshot: Snapshot, file: TextIO) -> None:
    """Write every rating as CSV. A side names its recording where that now is, and else the sound that was kept."""
    store = RatingStore(snapshot.path)
    stored = store.all()
    now = recordings_now(snapshot, [side for rating in stored for side in (rating.a, rating.b)])

    def cells(side: Side) -> tuple[Path, float | None, float | None]:
        if side in now and now[side].is_current() and _fits_a_table(now[side]):
            return now[side].path, side.start, _heard_end(side)
        return store.sound_of(side), None, None

    rows = []
    for rating in stored:
        (a, *a_times), (b, *b_times) = cells(rating.a), cells(rating.b)
        rows.append([a, b, rating.score, rating.set, rating.listener, *a_times, *b_times])
    write_table(file, HEADINGS, rows)


def _fits_a_table(recording: Recording) -> bool:
    """A table can name neither a sound track, nor a file whose name is not UTF-8."""
    name = str(recording.path)
    return recording.is_default and name.encode(errors="replace").decode() == name
