"""What all routes share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from pydantic import Field

from earmark.errors import EarmarkError
from earmark.indexing.pool import Workers
from earmark.library import Library
from earmark.web.services.sources import Playable, recording_source
from earmark.web.services.uploads import Limits, UploadStore

Result = TypeVar("Result")
Seconds = Annotated[float, Field(ge=0, le=1e9)]
RecordingId = Annotated[int, Field(ge=0, lt=2**63)]


@dataclass(frozen=True)
class Context:
    """One server's library and settings."""

    library: Library
    model: str | None
    limits: Limits
    shelf: UploadStore
    cores: Executor
    decoders: Workers

    def source(self, recording: int | None = None, clip: str | None = None) -> Playable:
        """The recording or the upload with that id."""
        if recording is not None and clip is None:
            return recording_source(self.library.store.snapshot(), recording)
        if clip is not None and recording is None:
            return self.shelf[clip]
        raise EarmarkError("Name either a recording or a clip, by its id.")

    async def compute(self, work: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        """Run heavy work in a pool of one thread a core. That bounds memory, and leaves other threads for playback."""
        return await asyncio.wrap_future(self.cores.submit(work, *arguments, **options))


async def _context(request: Request) -> Context:
    context: Context = request.state.context
    return context


Served = Annotated[Context, Depends(_context)]
