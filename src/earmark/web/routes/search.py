"""`search` and `similar`: GET for a recording or an earlier upload, POST for the clip in the body."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from earmark.library.results import Match, Neighbour
from earmark.perception.scale import SIMILAR
from earmark.web.bodies import AUDIO_BODY, ClipName, received
from earmark.web.context import Context, RecordingId, Seconds, Served
from earmark.web.disconnects import unless_left
from earmark.web.responses import Json
from earmark.web.services.queries import matches, neighbours

router = APIRouter(tags=["searching"])
Top = Annotated[int, Field(ge=1, le=10_000, description="At most this many results.")]


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: Seconds | None = Field(None, description="Use the clip from this second on.")
    end: Seconds | None = Field(None, description="Use the clip up to this second.")
    under: str | None = Field(None, pattern=r"^[^\x00]+$", description="Keep to the recordings in this folder.")


class _SearchOptions(_Options):
    same: bool = Field(False, description="Only copies.")
    top: Top | None = None
    min_score: float = Field(SIMILAR, ge=1, le=4, description="1 lifts every threshold.")
    model: Literal["speech", "general"] | None = Field(None, description="In place of the server's model.")

    def options(self, context: Context) -> dict[str, Any]:
        return self.model_dump(include=set(_SearchOptions.model_fields)) | {"model": self.model or context.model}


class _SimilarOptions(_Options):
    top: Top = 10
    method: str = Field("default", description="As for `earmark similar --method`.")

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(_SimilarOptions.model_fields))


class _Known(BaseModel):
    recording: RecordingId | None = Field(None, description="The id of the recording that is the clip.")
    clip: str | None = Field(None, description="Or the id of an upload.")


class _SearchKnown(_SearchOptions, _Known):
    pass


class _SimilarKnown(_SimilarOptions, _Known):
    pass


class _SearchSent(_SearchOptions):
    name: ClipName = "clip"


class _SimilarSent(_SimilarOptions):
    name: ClipName = "clip"


@router.get("/search", response_model=list[Match])
async def search(context: Served, asked: Annotated[_SearchKnown, Query()], request: Request) -> Json:
    """The clip's copies, then the passages that sound like it."""
    return await _ask_of_known(matches, asked, asked.options(context), context, request)


@router.post("/search", response_model=list[Match], openapi_extra=AUDIO_BODY)
async def search_with_upload(context: Served, asked: Annotated[_SearchSent, Query()], request: Request) -> Json:
    """The same, for the clip in the body, which is not kept."""
    async with received(request, context, asked.name) as upload:
        return Json(await context.compute(matches, context.library, upload, **asked.options(context)))


@router.get("/similar", response_model=list[Neighbour])
async def similar(context: Served, asked: Annotated[_SimilarKnown, Query()], request: Request) -> Json:
    """The whole recordings that are nearest to the clip."""
    return await _ask_of_known(neighbours, asked, asked.options(), context, request)


@router.post("/similar", response_model=list[Neighbour], openapi_extra=AUDIO_BODY)
async def similar_with_upload(context: Served, asked: Annotated[_SimilarSent, Query()], request: Request) -> Json:
    """The same, for the clip in the body, which is not kept."""
    async with received(request, context, asked.name) as upload:
        return Json(await context.compute(neighbours, context.library, upload, **asked.options()))


async def _ask_of_known(
    question: Callable[..., object], known: _Known, options: dict[str, Any], context: Context, request: Request
) -> Json:
    def ask() -> object:
        return question(context.library, context.source(known.recording, known.clip), **options)

    return Json(await unless_left(request, context.compute(ask)))
