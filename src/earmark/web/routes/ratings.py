"""Ratings, their export, and the pairs of the listening test."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from earmark.storage.ratings import RatingStore
from earmark.web.context import AskedPassage, Name, Served
from earmark.web.responses import Json, downloaded
from earmark.web.services.blind_test import BlindPair, next_pair
from earmark.web.services.ratings import Rating, SetName, export_ratings, rate, ratings

router = APIRouter(tags=["rating"])
RatingId = Annotated[int, Field(ge=0, lt=2**63)]


class Opinion(BaseModel):
    """How alike a listener finds two passages."""

    model_config = ConfigDict(extra="forbid")

    a: AskedPassage
    b: AskedPassage
    score: int = Field(ge=1, le=4, strict=True, description="From 1, not similar, to 4, almost the same.")
    set: SetName = Field("results", description="Whether the listener saw it among results, or heard it blind.")
    listener: Name = ""


class Signature(BaseModel):
    """Whose some ratings are."""

    ratings: list[RatingId]
    listener: Name


@router.put("/ratings", response_model=Rating)
def put_rating(context: Served, opinion: Opinion) -> Json:
    """Keep a rating, in place of that listener's last of the pair."""
    pair = [(context.source(side.recording, side.clip), side.start, side.end) for side in (opinion.a, opinion.b)]
    snapshot = context.library.store.snapshot()
    return Json(rate(snapshot, pair, opinion.score, set_name=opinion.set, listener=opinion.listener))


@router.patch("/ratings", response_model=list[int])
def sign_ratings(context: Served, signature: Signature) -> Json:
    """Put ratings under a name, and give the ids of those that moved. None replaces a rating that the name has."""
    return Json(RatingStore(context.library.path).sign(signature.ratings, signature.listener))


@router.delete("/ratings/{rating}", status_code=204)
def delete_rating(context: Served, rating: RatingId) -> None:
    """Take a rating back."""
    RatingStore(context.library.path).remove(rating)


@router.get("/ratings", response_model=list[Rating])
def list_ratings(context: Served, listener: Name | None = None, set: SetName | None = None) -> Json:
    """All ratings, or those of one listener or set, oldest first."""
    return Json(ratings(context.library.store.snapshot(), listener=listener, set_name=set))


@router.get("/ratings.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def ratings_table(context: Served) -> Response:
    """The table that `earmark train` reads."""
    return downloaded(export_ratings(context.library.store.snapshot()))


@router.get("/pair", response_model=BlindPair)
async def blind_pair(context: Served, listener: Name = "") -> Json:
    """Two passages that this listener has not rated."""
    options = {"model": context.model, "random": np.random.default_rng()}
    return Json(await context.compute(next_pair, context.library, listener, **options))
