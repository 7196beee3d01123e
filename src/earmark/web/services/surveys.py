"""Views of a whole library that are slow to make, and so are kept until the library changes."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from earmark.library.similar import recording_map
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot

Result = TypeVar("Result")
_MOST_PLACES = 5000  # more dots than this hide each other, and take more than a few seconds to place


@dataclass(frozen=True, kw_only=True)
class MapPoint:
    """A recording on the map. `x` and `y` lie from 0 to 1, and only nearness has a meaning."""

    recording: int
    path: Path
    seconds: float
    title: str | None = None
    artist: str | None = None
    track: int | None = None
    folder: Path
    """The indexed folder that holds it or, if that holds the whole map, the subfolder."""
    x: float
    y: float


def places(snapshot: Snapshot) -> list[MapPoint]:
    """Every recording that is not silent, or an even sample of a large library."""
    ids, points = recording_map(snapshot, _MOST_PLACES)
    by_id = snapshot.recordings(ids)
    recordings = [by_id[number] for number in ids.tolist()]
    placed = zip(recordings, _folders(snapshot, recordings), points.astype(float).round(4).tolist(), strict=True)
    return [
        MapPoint(
            recording=r.id, path=r.path, seconds=r.seconds, title=r.title, artist=r.artist, track=r.track,
            folder=folder, x=x, y=y,
        )
        for r, folder, (x, y) in placed
    ]  # fmt: skip


def _folders(snapshot: Snapshot, recordings: Sequence[Recording]) -> list[Path]:
    roots = [snapshot.root_of(recording) for recording in recordings]
    if len(set(roots)) != 1:
        return roots
    folders = [recording.path.parent for recording in recordings]
    shared = Path(os.path.commonpath(folders))
    return [shared.joinpath(*folder.relative_to(shared).parts[:1]) for folder in folders]


class Survey(Generic[Result]):
    """`make(snapshot)`, worked out once however many ask for it at the same time, and again unless it `holds`."""

    def __init__(
        self, make: Callable[[Snapshot], Result], holds: Callable[[Snapshot, Result], bool] = lambda *_: True
    ) -> None:
        self._make, self._holds, self._lock = make, holds, threading.Lock()
        self._made: WeakKeyDictionary[Snapshot, Result] = WeakKeyDictionary()

    def __call__(self, snapshot: Snapshot) -> Result:
        with self._lock:
            if snapshot not in self._made or not self._holds(snapshot, self._made[snapshot]):
                self._made[snapshot] = self._make(snapshot)
            return self._made[snapshot]
