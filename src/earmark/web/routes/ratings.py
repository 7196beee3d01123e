"""Ratings, their export, and the pairs of the listening test."""

import io
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from earmark.storage.ratings import RatingStore
from earmark.web.context import RecordingId, Seconds, Served
from earmark.web.responses import Json
from earmark.web.services.blind_test import BlindPair, next_pair
from earmark.web.services.ratings import Rating, SetName, export_ratings, rate, ratings

router = APIRouter(tags=["rating"])
Listener = Annotated[str, StringConstraints(strip_whitespace=True, max_length=80, pattern=r"^\P{Cc}*$")]


class RatingSide(BaseModel):
    """Seconds of a recording or of an upload."""

    recording: RecordingId | None = None
    clip: str | None = None
    start: Seconds
    end: Seconds


class Opinion(BaseModel):
    """How alike a listener finds two passages."""

    model_config = ConfigDict(extra="forbid")

    a: RatingSide
    b: RatingSide
    score: int = Field(ge=1, le=4, strict=True, description="From 1, not similar, to 4, almost the same.")
    set: SetName = Field("results", description="Whether the listener saw it among results, or heard it blind.")
    listener: Listener = ""


@router.put("/ratings", response_model=Rating)
def put_rating(context: Served, opinion: Opinion) -> Json:
    """Keep a rating, in place of that listener's last of the pair."""
    pair = [(context.source(side.recording, side.clip), side.start, side.end) for side in (opinion.a, opinion.b)]
    snapshot = context.library.store.snapshot()
    return Json(rate(snapshot, pair, opinion.score, set_name=opinion.set, listener=opinion.listener))


@router.delete("/ratings/{rating}", status_code=204)
def delete_rating(context: Served, rating: Annotated[int, Field(ge=0, lt=2**63)]) -> None:
    """Take a rating back."""
    RatingStore(context.library.path).remove(rating)


@router.get("/ratings", response_model=list[Rating])
def list_ratings(context: Served, listener: Listener | None = None, set: SetName | None = None) -> Json:
    """All ratings, or those of one listener or set, oldest first."""
    return Json(ratings(context.library.store.snapshot(), listener=listener, set_name=set))


@router.get("/ratings.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def ratings_table(context: Served) -> Response:
    """The table that `earmark train` reads."""
    export_ratings(context.library.store.snapshot(), table := io.StringIO(newline=""))
    headers = {"Content-Disposition": 'attachment; filename="ratings.csv"'}
    # Without the byte-order mark, Excel misreads every name that is not ASCII.
    return Response(table.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


@router.get("/pair", response_model=BlindPair)
async def blind_pair(context: Served, listener: Listener = "") -> Json:
    """Two passages that this listener has not rated."""
    options = {"model": context.model, "random": np.random.default_rng()}
    return Json(await context.compute(next_pair, context.library, listener, **options))
