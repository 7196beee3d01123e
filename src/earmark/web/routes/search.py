"""`search` and `similar`: GET for a recording or an earlier upload, POST for the clip in the body."""

import re
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from earmark.library.results import Match, Matches, Neighbour
from earmark.perception.scale import SIMILAR
from earmark.web.bodies import AUDIO_BODY, ClipName, received
from earmark.web.context import Context, RecordingId, Seconds, Served, Text, Voice
from earmark.web.disconnects import unless_left
from earmark.web.responses import Json
from earmark.web.services.examples import MOST_EXAMPLES
from earmark.web.services.queries import PlayableRange, matches, neighbours
from earmark.web.services.sources import Playable

router = APIRouter(tags=["searching"])
Top = Annotated[int, Field(ge=1, le=10_000, description="At most this many results.")]
_EXAMPLE = r"^(?:recording:([0-9]{1,18})|clip:([\w-]+))(?:@([0-9]{1,9}(?:\.[0-9]+)?)-([0-9]{1,9}(?:\.[0-9]+)?))?$"
ExampleId = Annotated[str, Field(pattern=_EXAMPLE, examples=["recording:12@83.5-88"])]


def _example(context: Context, text: str) -> PlayableRange:
    recording, clip, start, end = re.findall(_EXAMPLE, text)[0]
    source = context.source(int(recording)) if recording else context.source(clip=clip)
    return PlayableRange(source, *(source.bounds(float(start), float(end)) if start else (None, None)))


def _listed(found: Matches) -> Json:
    return Json(found, headers={"Earmark-More": "true"} if found.more else None)


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: Seconds | None = Field(None, description="Use the clip from this second on.")
    end: Seconds | None = Field(None, description="Use the clip up to this second.")
    under: str | None = Field(None, pattern=r"^[^\x00]+$", description="Keep to the recordings in this folder.")
    describe: Text | None = Field(None, description="A description of the sound, if the library's encoder takes one.")
    numbering: str | None = Field(None, description="That of `/api/library`, to which the recording ids belong.")


class _SearchOptions(_Options):
    same: bool = Field(False, description="Only copies.")
    top: Top | None = None
    min_score: float = Field(SIMILAR, ge=1, le=4, description="1 lifts every threshold.")
    model: Literal["speech", "general", "paper", "frames"] | None = Field(None, description="In place of the server's.")
    like: list[ExampleId] = Field([], max_length=MOST_EXAMPLES, description="More examples of the sound.")
    unlike: list[ExampleId] = Field([], max_length=MOST_EXAMPLES, description="Examples of what is not wanted.")
    say: Text | None = Field(None, description="Words to find where they are spoken.")
    voice: Voice | None = Field(None, description="The language or the voice of `say`, in place of the server's.")

    def options(self, context: Context) -> dict[str, Any]:
        examples = {side: [_example(context, text) for text in getattr(self, side)] for side in ("like", "unlike")}
        given = self.model_dump(include=set(_SearchOptions.model_fields) - {"numbering"})
        voice = (self.voice or context.voices or None) if self.say else self.voice
        return given | examples | {"model": self.model or context.model, "voice": voice}


class _SimilarOptions(_Options):
    top: Top = 10
    method: str = Field("default", description="As for `earmark similar --method`.")

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(_SimilarOptions.model_fields) - {"numbering"})


class _Known(BaseModel):
    recording: RecordingId | None = Field(None, description="The id of the recording that is the clip.")
    clip: str | None = Field(None, description="Or the id of an upload.")

    def source(self, context: Context, *, optional: bool) -> Playable | None:
        absent = self.recording is None and self.clip is None
        return None if optional and absent else context.source(self.recording, self.clip)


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

    def ask() -> Matches:
        source = asked.source(context, optional=bool(asked.like or asked.say or asked.describe))
        return matches(context.library, source, **asked.options(context))

    return _listed(await unless_left(request, context.compute(ask)))


@router.post("/search", response_model=list[Match], openapi_extra=AUDIO_BODY)
async def search_with_upload(context: Served, asked: Annotated[_SearchSent, Query()], request: Request) -> Json:
    """The same, for the clip in the body, which is not kept."""
    async with received(request, context, asked.name) as upload:
        return _listed(await context.compute(lambda: matches(context.library, upload, **asked.options(context))))


@router.get("/similar", response_model=list[Neighbour])
async def similar(context: Served, asked: Annotated[_SimilarKnown, Query()], request: Request) -> Json:
    """The whole recordings that are nearest to the clip."""

    def ask() -> list[Neighbour]:
        return neighbours(context.library, asked.source(context, optional=bool(asked.describe)), **asked.options())

    return Json(await unless_left(request, context.compute(ask)))


@router.post("/similar", response_model=list[Neighbour], openapi_extra=AUDIO_BODY)
async def similar_with_upload(context: Served, asked: Annotated[_SimilarSent, Query()], request: Request) -> Json:
    """The same, for the clip in the body, which is not kept."""
    async with received(request, context, asked.name) as upload:
        return Json(await context.compute(neighbours, context.library, upload, **asked.options()))
