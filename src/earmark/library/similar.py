"""Neighbours in a library: of clips, and of all recordings at once as a map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Array, Floats, Integers
from earmark.audio import Clip, PathName
from earmark.audio.decoder import clip_name
from earmark.encoders import ENCODER
from earmark.encoders.joining import RECORDING_SHARE
from earmark.encoders.stored import ClipEncoding
from earmark.errors import EarmarkError
from earmark.features.windows.stored import weights_of
from earmark.library.encoded_sounds import EncodedSound, encoded_vectors, encoder_of
from earmark.library.queries import listed
from earmark.library.results import Neighbour
from earmark.library.stored_sounds import current_tables, recording_of
from earmark.library.texts import description_of
from earmark.neighbours.collection import Collection, Summary
from earmark.neighbours.flat_map import flat_map
from earmark.neighbours.index import NAME
from earmark.neighbours.methods import check_method
from earmark.storage.snapshot import Snapshot
from earmark.summaries import summarise, summarise_for, unless_silent


@dataclass(frozen=True)
class SummarisedClip:
    """A clip that has been read once, and can stand for it in any number of queries to the same library."""

    name: str
    example: Summary
    encoded: EncodedSound | None = None


def similar(
    snapshot: Snapshot,
    clips: Sequence[Clip | SummarisedClip],
    *,
    unlike: Sequence[Clip | SummarisedClip] = (),
    describe: str | None = None,
    top: int = 10,
    method: str = "default",
    under: PathName | None = None,
) -> list[Neighbour]:
    """See `Library.similar`."""
    if not clips and describe is None:
        raise EarmarkError("give at least one clip, or a description, to find the neighbours of")
    check_method(method)
    if top < 1:
        raise EarmarkError(f"top must be 1 or more, not {top}")
    described = [] if describe is None else [description_of(describe, encoder_of(snapshot))]
    summaries = [summarised(snapshot, clip, method) for clip in clips]
    like = [_placed(snapshot, one) for one in summaries]
    away = [_placed(snapshot, summarised(snapshot, clip, method)) for clip in listed(unlike)]
    collection = _collection(snapshot)
    wanted = collection.wanted(snapshot.parts(under))
    if not wanted.any():
        return []
    ids, distances = collection.nearest([*described, *like], away, method=method, top=top, wanted=wanted)
    name, recordings = describe or " + ".join(one.name for one in summaries), snapshot.recordings(ids)
    found = zip((recordings[id_] for id_ in ids.tolist()), distances.tolist(), strict=True)
    return [
        Neighbour(
            query=name, path=r.path, distance=distance, title=r.title, artist=r.artist, recording=r.id, track=r.track
        )
        for r, distance in found
    ]


def summarised(snapshot: Snapshot, clip: Clip | SummarisedClip, method: str) -> SummarisedClip:
    """A clip's summary. That of a recording is read from the library, if it is there and the file has not changed."""
    if isinstance(clip, SummarisedClip):
        return clip
    check_method(method)
    own = recording_of(snapshot, clip)
    stored = current_tables(snapshot, own)
    source: Array | ClipEncoding | None = None
    if "summary" in stored:
        tables, source = unless_silent(stored, clip), stored.get(ENCODER)
    elif method == "default" and (spec := encoder_of(snapshot)):
        tables = summarise_for(source := ClipEncoding(spec), clip)
    else:
        tables = summarise(clip)
    encoded = None
    if source is not None and (windows := tables.get("windows")) is not None:
        encoded = EncodedSound(source, np.arange(len(windows)), weights_of(windows)).settled()
    return SummarisedClip(clip_name(clip), Summary(tables, None if own is None else own.id), encoded)


def _placed(snapshot: Snapshot, clip: SummarisedClip) -> Summary:
    """With its vector in the encoder's space as that is now, if it has one."""
    if (found := encoded_vectors(snapshot, [clip.encoded])) is None:
        return clip.example
    return clip.example._replace(encoded=found[0][0], share=RECORDING_SHARE * found[1])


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
