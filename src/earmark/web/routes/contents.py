"""What the library holds: its recordings, its map and its duplicates."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Self

from fastapi import APIRouter, Query

from earmark.errors import LibraryError
from earmark.library.duplicates import DuplicateGroup, are_current, duplicates
from earmark.perception.scale import words
from earmark.storage import recordings
from earmark.storage.catalogue import NoLibraryError
from earmark.web.context import RecordingId, Served
from earmark.web.responses import Json
from earmark.web.services.sources import find_recording
from earmark.web.services.surveys import MapPoint, Survey, places
from earmark.web.services.uploads import Limits

router = APIRouter(tags=["browsing"])
_map, _duplicates = Survey(places), Survey(duplicates, are_current)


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

    @classmethod
    def of(cls, recording: recordings.Recording) -> Self:
        return cls(**{field.name: getattr(recording, field.name) for field in fields(cls)})


@router.get("/library", response_model=Overview)
def overview(context: Served) -> Json:
    """How much the library holds now, and the limits of an upload."""
    scale = [words(score) for score in range(1, 5)]
    empty = Overview(path=context.library.path, model=context.model, limits=context.limits, scale=scale)
    try:
        snapshot = context.library.store.snapshot()
    except LibraryError as error:
        return Json(empty if isinstance(error, NoLibraryError) else replace(empty, problem=str(error)))
    return Json(replace(empty, recordings=len(snapshot), seconds=snapshot.seconds))


@router.get("/recordings", response_model=list[ListedRecording])
def list_recordings(
    context: Served,
    name: Annotated[str, Query(description="Words that must all be in the path, the title or the artist.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Json:
    """Recordings in the order of their paths."""
    return Json([ListedRecording.of(found) for found in context.library.store.snapshot().listing(name, limit, offset)])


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
