"""Saved sets of examples, and tables of examples and of results."""

from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from earmark.library.annotations import Annotation
from earmark.storage.examples import ExampleStore, StoredSet
from earmark.web.context import AskedPassage, Name, RecordingId, Seconds, Served, Text, Voice
from earmark.web.responses import Json, downloaded
from earmark.web.services.examples import SavedSet, add_example, saved_set, set_annotations
from earmark.web.services.sources import find_recording
from earmark.web.services.tables import TableFormat, table_file

router = APIRouter(tags=["examples"])
_TABLE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, "text/plain": {}, "application/zip": {}}}}


class SetTitle(BaseModel):
    """What a set is called. In a table that is its examples' label."""

    model_config = ConfigDict(extra="forbid")

    name: Annotated[Name, Field(min_length=1)]


class NewSet(SetTitle):
    """A set may begin with typed text, which is then searched for together with its examples."""

    say: Text | None = None
    voice: Voice | None = None
    describe: Text | None = None


class NewExample(AskedPassage):
    """A passage, and whether it is an example or a counter-example."""

    wanted: bool


class Judgement(BaseModel):
    """Null takes an example out of its set."""

    wanted: bool | None


class ListedResult(BaseModel):
    """A passage of a recording, as a row of a table."""

    recording: RecordingId
    start: Seconds
    end: Seconds
    score: float | None = Field(None, ge=1, le=4)
    wanted: bool | None = None


class ResultTable(BaseModel):
    """Results, and what they were found for."""

    label: Text
    results: list[ListedResult]


@router.get("/examples", response_model=list[StoredSet])
def list_sets(context: Served) -> Json:
    """The saved sets, newest first."""
    return Json(ExampleStore(context.library.path).sets())


@router.post("/examples", status_code=201, response_model=SavedSet)
def create_set(context: Served, new: NewSet) -> Json:
    """Start an empty set. A name that is taken gets a number."""
    snapshot = context.library.store.snapshot()
    return Json(saved_set(snapshot, ExampleStore(snapshot.path).create(**new.model_dump())), 201)


@router.get("/examples/{set}", response_model=SavedSet)
def about_set(context: Served, set: str) -> Json:
    """A set, with each example where it is now."""
    return Json(saved_set(context.library.store.snapshot(), set))


@router.patch("/examples/{set}", response_model=SavedSet)
def rename_set(context: Served, set: str, title: SetTitle) -> Json:
    """Give a set another name."""
    ExampleStore(context.library.path).rename(set, title.name)
    return about_set(context, set)


@router.delete("/examples/{set}", status_code=204)
def delete_set(context: Served, set: str) -> None:
    """Delete a set. No recording is touched."""
    ExampleStore(context.library.path).delete(set)


@router.put("/examples/{set}/passages", response_model=SavedSet)
def put_example(context: Served, set: str, new: NewExample) -> Json:
    """Add a passage to a set."""
    source = context.source(new.recording, new.clip)
    add_example(context.library.path, set, source, new.start, new.end, wanted=new.wanted)
    return about_set(context, set)


@router.patch("/examples/{set}/passages/{example}", response_model=SavedSet)
def judge_example(context: Served, set: str, example: str, judgement: Judgement) -> Json:
    """Change whether an example is wanted, take it out, or put it back."""
    ExampleStore(context.library.path).mark(set, example, judgement.wanted)
    return about_set(context, set)


@router.get("/examples/{set}/table", response_class=Response, responses=_TABLE)
def set_table(context: Served, set: str, format: TableFormat = "csv") -> Response:
    """A set's examples as a table."""
    name = ExampleStore(context.library.path).set(set).name
    return downloaded(table_file(set_annotations(context.library.store.snapshot(), set), format, f"{name} examples"))


@router.post("/tables", response_class=Response, responses=_TABLE)
def results_table(context: Served, table: ResultTable, format: TableFormat = "csv") -> Response:
    """Results as a table, each with its recording's path."""
    snapshot = context.library.store.snapshot()
    recordings = [find_recording(snapshot, one.recording) for one in table.results]
    annotations = [
        Annotation(recording.path, recording.track, one.start, one.end, table.label, one.score, one.wanted)
        for one, recording in zip(table.results, recordings, strict=True)
    ]
    return downloaded(table_file(annotations, format, f"{table.label[:80]} results"))
