"""What all routes share."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request
from pydantic import BaseModel, Field, StringConstraints

from earmark.errors import EarmarkError
from earmark.indexing.pool import Workers
from earmark.library import Library
from earmark.web.services.editions import Editions
from earmark.web.services.examples import kept_source
from earmark.web.services.sources import Playable, recording_source
from earmark.web.services.uploads import Limits, UploadStore

Result = TypeVar("Result")
Seconds = Annotated[float, Field(ge=0, le=1e9)]
RecordingId = Annotated[int, Field(ge=0, lt=2**63)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=80, pattern=r"^\P{Cc}*$")]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Voice = Annotated[str, Field(pattern=r"^[a-z]{2,3}([-_][A-Za-z]{2}|_[A-Z]{2}-\w+-\w+)?$", examples=["de", "pt_BR"])]
"""A language or a voice's name. Only the server's own command may name a voice by its path."""


class AskedPassage(BaseModel):
    """Seconds of a recording or of an upload."""

    recording: RecordingId | None = None
    clip: str | None = None
    start: Seconds
    end: Seconds


@dataclass(frozen=True)
class Context:
    """One server's library and settings."""

    library: Library
    model: str | None
    limits: Limits
    shelf: UploadStore
    cores: Executor
    decoders: Workers
    voices: Sequence[str]
    editions: Editions = field(default_factory=Editions)

    def source(self, recording: int | None = None, clip: str | None = None) -> Playable:
        """The recording, the upload or the kept example with that id."""
        if recording is not None and clip is None:
            return recording_source(self.library.store.snapshot(), recording)
        if clip is not None and recording is None:
            return kept_source(self.library.path, clip) or self.shelf[clip]
        raise EarmarkError("Name either a recording or a clip, by its id.")

    async def compute(self, work: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        """Run heavy work in a pool of one thread a core. That bounds memory, and leaves other threads for playback."""
        return await asyncio.wrap_future(self.cores.submit(work, *arguments, **options))


async def _context(request: Request) -> Context:
    context: Context = request.state.context
    return context


Served = Annotated[Context, Depends(_context)]


def check_numbering(context: Served, request: Request) -> None:
    """Refuse a request whose `numbering` shows that its recording ids are those of another library."""
    given = request.query_params.get("numbering")
    if given and given != context.editions.of(context.library.store.snapshot()).numbering:
        raise HTTPException(412, "The library was replaced, or the server has restarted. Do that again.")
