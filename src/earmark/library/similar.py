"""Neighbours in a library: of clips, and of all recordings at once as a map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, Integers
from earmark.audio import Clip, PathName
from earmark.audio.decoder import clip_name
from earmark.errors import EarmarkError
from earmark.library.queries import listed
from earmark.library.results import Neighbour
from earmark.library.stored_sounds import current_tables, recording_of
from earmark.neighbours.collection import Collection, Summary
from earmark.neighbours.flat_map import flat_map
from earmark.neighbours.index import NAME
from earmark.neighbours.methods import check_method
from earmark.storage.snapshot import Snapshot
from earmark.summaries import summarise, unless_silent


@dataclass(frozen=True)
class SummarisedClip:
    """A clip that has been read once, and can stand for it in any number of queries to the same library."""

    name: str
    example: Summary


def similar(
    snapshot: Snapshot,
    clips: Sequence[Clip | SummarisedClip],
    *,
    unlike: Sequence[Clip | SummarisedClip] = (),
    top: int = 10,
    method: str = "default",
    under: PathName | None = None,
) -> list[Neighbour]:
    """See `Library.similar`."""
    if not clips:
        raise EarmarkError("give at least one clip to find the neighbours of")
    summaries = [summarised(snapshot, clip) for clip in clips]
    like, away = [one.example for one in summaries], [summarised(snapshot, clip).example for clip in listed(unlike)]
    check_method(method)
    if top < 1:
        raise EarmarkError(f"top must be 1 or more, not {top}")
    collection = _collection(snapshot)
    wanted = collection.wanted(snapshot.parts(under))
    if not wanted.any():
        return []
    ids, distances = collection.nearest(like, away, method=method, top=top, wanted=wanted)
    name, recordings = " + ".join(one.name for one in summaries), snapshot.recordings(ids)
    found = zip((recordings[id_] for id_ in ids.tolist()), distances.tolist(), strict=True)
    return [
        Neighbour(
            query=name, path=r.path, distance=distance, title=r.title, artist=r.artist, recording=r.id, track=r.track
        )
        for r, distance in found
    ]


def summarised(snapshot: Snapshot, clip: Clip | SummarisedClip) -> SummarisedClip:
    """A clip's summary. That of a recording is read from the library, if it is there and the file has not changed."""
    if isinstance(clip, SummarisedClip):
        return clip
    own = recording_of(snapshot, clip)
    stored = current_tables(snapshot, own)
    tables = unless_silent(stored, clip) if "summary" in stored else summarise(clip)
    return SummarisedClip(clip_name(clip), Summary(tables, None if own is None else own.id))


def recording_map(snapshot: Snapshot, limit: int) -> tuple[Integers, Floats]:
    """The ids of at most `limit` recordings that are not silent, and a point from (0, 0) to (1, 1) for each."""
    collection = _collection(snapshot)
    rows = np.flatnonzero(collection.present)
    if len(rows) > limit:
        rows = np.random.default_rng(0).choice(rows, limit, replace=False)
    rows = rows[np.argsort(collection.ids[rows])]
    return collection.ids[rows], flat_map(collection.places(rows))


def _collection(snapshot: Snapshot) -> Collection:
    return Collection(snapshot.parts(), snapshot.fit(NAME))
