"""What the library holds: its recordings, its map, its duplicates and its repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Self

from fastapi import APIRouter, Query

from earmark.errors import LibraryError
from earmark.library.duplicates import DuplicateGroup, are_current, duplicates
from earmark.library.repeats import Repeat, repeats
from earmark.perception.scale import words
from earmark.storage import recordings
from earmark.storage.catalogue import NoLibraryError
from earmark.web.context import RecordingId, Served
from earmark.web.responses import Json
from earmark.web.services.sources import find_recording
from earmark.web.services.spectrograms import SCALE, SpectrogramScale
from earmark.web.services.surveys import MapPoint, Survey, places
from earmark.web.services.uploads import Limits

router = APIRouter(tags=["browsing"])
_map, _duplicates = Survey(places), Survey(duplicates, are_current)
_repeats = Survey(partial(repeats, under=None, min_seconds=2, progress=None))


@dataclass(frozen=True, kw_only=True)
class Overview:
    """The library and the server's settings."""

    path: Path
    recordings: int = 0
    seconds: float = 0
    problem: str | None = None
    """Why the library cannot be read. One that is not made yet is merely empty."""
    model: str | None = None
    limits: Limits
    scale: list[str]
    """The words for the scores 1 to 4."""
    numbering: str | None = None
    """Changes when recording ids may mean other sounds than before, as in a library that was rebuilt."""
    revision: str | None = None
    """Changes when a recording is added, removed, renamed or analysed anew."""
    text_searches: Sequence[str] = ()
    """Which of `say` and `describe` can be used."""
    spectrogram: SpectrogramScale = SCALE


@dataclass(frozen=True, kw_only=True)
class ListedRecording:
    """One sound track of an indexed file."""

    id: int
    path: Path
    seconds: float
    title: str | None = None
    artist: str | None = None
    format: str
    codec: str
    bit_rate: int | None = None
    rate: int
    channels: int
    size: int
    track: int | None = None
    """Counted from 1, if the file has several."""
    digest: str
    """Of its sound. It outlasts a rename and a rebuilt library, and identical files share it."""
    present: bool
    """Whether the file is there, as it was indexed."""

    @classmethod
    def of(cls, recording: recordings.Recording) -> Self:
        stored = {field.name: getattr(recording, field.name) for field in fields(cls) if field.name in vars(recording)}
        return replace(cls(**stored, present=recording.is_current()), digest=recording.sound_digest.hex())


@router.get("/library", response_model=Overview)
def overview(context: Served) -> Json:
    """How much the library holds now, and the limits of an upload."""
    library, scale = context.library, [words(score) for score in range(1, 5)]
    empty = Overview(path=library.path, model=context.model, limits=context.limits, scale=scale)
    try:
        snapshot, texts = library.store.snapshot(), library.text_searches()
    except LibraryError as error:
        return Json(empty if isinstance(error, NoLibraryError) else replace(empty, problem=str(error)))
    edition = vars(context.editions.of(snapshot))
    return Json(replace(empty, recordings=len(snapshot), seconds=snapshot.seconds, text_searches=texts, **edition))


@router.get("/recordings", response_model=list[ListedRecording])
def list_recordings(
    context: Served,
    name: Annotated[str, Query(description="Words that must all be in the path, the title or the artist.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    id: Annotated[list[RecordingId], Query(max_length=1000, description="Only those with these ids.")] = [],  # noqa: B006
    digest: Annotated[str | None, Query(pattern="^[0-9a-f]{32}$", description="Only those with this sound.")] = None,
    path: Annotated[str | None, Query(pattern=r"^[^\x00]+$", description="Only the tracks of this file.")] = None,
) -> Json:
    """Recordings in the order of their paths; or, without paging, all that have one of `id`, `digest` and `path`."""
    snapshot = context.library.store.snapshot()
    if not (id or digest or path):
        return Json([ListedRecording.of(found) for found in snapshot.listing(name, limit, offset)])
    alike = snapshot.recordings_with([bytes.fromhex(digest)]) if digest else []
    found = snapshot.recordings(id) | {one.id: one for one in (*alike, *(snapshot.recordings_at(path) if path else ()))}
    return Json([ListedRecording.of(one) for one in found.values()])


@router.get("/recordings/{recording}", response_model=ListedRecording)
def about_recording(context: Served, recording: RecordingId) -> Json:
    """One recording."""
    return Json(ListedRecording.of(find_recording(context.library.store.snapshot(), recording)))


@router.get("/map", response_model=list[MapPoint])
def library_map(context: Served) -> Json:
    """A point for each recording, with those that sound alike near each other."""
    return Json(_map(context.library.store.snapshot()))


@router.get("/duplicates", response_model=list[DuplicateGroup])
def duplicate_groups(context: Served) -> Json:
    """Groups of recordings that hold the same recorded sound."""
    return Json(_duplicates(context.library.store.snapshot()))


@router.get("/repeats", response_model=list[Repeat])
def library_repeats(context: Served) -> Json:
    """The stretches of two seconds or more that recur, most airtime first."""
    return Json(_repeats(context.library.store.snapshot()))
