"""The body of a request as an upload."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import HTTPException, Request
from pydantic import Field

from earmark.web.context import Context
from earmark.web.services.uploads import Upload

ClipName = Annotated[str, Field(min_length=1, max_length=1000, description="What results call the clip.")]
AUDIO_BODY = {
    "requestBody": {
        "required": True,
        "description": "The bytes of an audio or video file.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


@asynccontextmanager
async def received(request: Request, context: Context, name: str) -> AsyncIterator[Upload]:
    """The whole body. It goes to disk piece by piece, and is refused as soon as it is seen to be over a limit."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, not a form: curl --data-binary @clip.mp3")
    size = int(request.headers.get("content-length", 0))
    with Upload(name, context.shelf.folder, context.limits, context.decoders, size) as upload:
        async for piece in request.stream():
            if upload.write(piece):
                await context.compute(upload.probe)
        yield upload
