"""Neighbours in a library: of clips, and of all recordings at once as a map."""

import os
from collections.abc import Sequence
from typing import cast

import numpy as np

from earmark.analysis import NEIGHBOURS, analyse
from earmark.arrays import Arrays, Floats, Integers
from earmark.audio import Clip, PathName
from earmark.audio.decoder import Decoder, clip_name
from earmark.errors import EarmarkError, SilentClipError
from earmark.library.results import Neighbour
from earmark.neighbours.collection import Collection, Example
from earmark.neighbours.flat_map import flat_map
from earmark.neighbours.index import NAME
from earmark.neighbours.methods import check_method
from earmark.storage.snapshot import Snapshot


def similar(
    snapshot: Snapshot,
    clips: Sequence[Clip],
    *,
    unlike: Sequence[Clip] = (),
    top: int = 10,
    method: str = "default",
    under: PathName | None = None,
) -> list[Neighbour]:
    """See `Library.similar`."""
    if not clips:
        raise EarmarkError("give at least one clip to find the neighbours of")
    if not isinstance(unlike, list | tuple) or (unlike and isinstance(unlike[0], np.ndarray)):
        unlike = [cast(Clip, unlike)]  # one clip, which may itself be a tuple
    like, away = ([example_of(snapshot, clip) for clip in group] for group in (clips, unlike))
    return neighbours_of(snapshot, like, away, name=query_name(clips), top=top, method=method, under=under)


def query_name(clips: Sequence[Clip]) -> str:
    """What the results of one or several examples give as their `query`."""
    return " + ".join(map(clip_name, clips))


def neighbours_of(
    snapshot: Snapshot,
    like: Sequence[Example],
    unlike: Sequence[Example] = (),
    *,
    name: str,
    top: int = 10,
    method: str = "default",
    under: PathName | None = None,
) -> list[Neighbour]:
    """The nearest recordings to examples that are already summarised, best first."""
    check_method(method)
    if top < 1:
        raise EarmarkError(f"top must be 1 or more, not {top}")
    collection = _collection(snapshot)
    wanted = collection.wanted(snapshot.parts(under))
    if not wanted.any():
        return []
    ids, distances = collection.nearest(like, unlike, method=method, top=top, wanted=wanted)
    recordings = snapshot.recordings(ids)
    found = zip((recordings[id_] for id_ in ids.tolist()), distances.tolist(), strict=True)
    return [
        Neighbour(query=name, path=r.path, distance=distance, title=r.title, artist=r.artist, recording=r.id)
        for r, distance in found
    ]


def example_of(snapshot: Snapshot, clip: Clip) -> Example:
    """A clip's summary. That of a recording is read from the library, unless its file has changed since."""
    own = snapshot.recording_at(clip) if isinstance(clip, str | os.PathLike) else None
    if own is not None and (own.is_current() or not own.path.exists()):
        return Example(_heard(snapshot.tables(own.id), clip), own.id)
    return Example(summarise(clip), None if own is None else own.id)


def summarise(clip: Clip) -> Arrays:
    """Decode a clip, and give the tables that its neighbours are found from."""
    return _heard(analyse(Decoder(clip), [NEIGHBOURS]).tables, clip)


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


def _heard(tables: Arrays, clip: Clip) -> Arrays:
    if len(tables["summary"]) == 0:
        raise SilentClipError(clip_name(clip), "the clip is silent, so nothing sounds like it")
    return tables
