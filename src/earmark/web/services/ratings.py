"""Rating pairs of passages, and the table of ratings that `earmark train` reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from earmark.audio import RATE
from earmark.storage.ratings import RatingStore
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot
from earmark.storage.user_stores import Side
from earmark.web.services.passages import fits_a_table, keep_sound, recordings_now, side_of
from earmark.web.services.sources import Playable
from earmark.web.services.tables import TableFile, csv_file

SetName = Literal["results", "blind"]
"""People rate otherwise when they see a score, so the two kinds of rating are separate sets for training."""
HEADINGS = ("a", "b", "score", "set", "listener", "a_start", "a_end", "b_start", "b_end")
RATED_SECONDS = 60  # nobody hears out a long recording before rating it, and training aligns every frame of a pair


@dataclass(frozen=True, kw_only=True)
class RatedPassage:
    """Seconds of a recording or of an uploaded clip, by its id."""

    recording: int | None = None
    clip: str | None = None
    digest: str
    """Of its sound. Identical files, and an upload of one, have the same digest and so the same ratings."""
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
    keep_sound(store, source, side, end=_heard_end(side), rate=RATE)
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
    digest, recording = side.digest.hex(), now[side].id if side.path and side in now else None
    clip = None if side.path else digest
    return RatedPassage(recording=recording, clip=clip, digest=digest, start=side.start, end=side.end)


def export_ratings(snapshot: Snapshot) -> TableFile:
    """Every rating as CSV. A side names its recording where that now is, and else the sound that was kept."""
    store = RatingStore(snapshot.path)
    stored = store.all()
    now = recordings_now(snapshot, [side for rating in stored for side in (rating.a, rating.b)])

    def cells(side: Side) -> tuple[Path, float | None, float | None]:
        if side in now and now[side].is_current() and fits_a_table(now[side]):
            return now[side].path, side.start, _heard_end(side)
        return store.sound_of(side), None, None

    rows = []
    for rating in stored:
        (a, *a_times), (b, *b_times) = cells(rating.a), cells(rating.b)
        rows.append([a, b, rating.score, rating.set, rating.listener, *a_times, *b_times])
    return csv_file("ratings", HEADINGS, rows)
