"""Uploading a clip, and seeing, hearing and downloading a sound. Nothing is served but by its id."""

import os
import re
import tempfile
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from earmark.audio.excerpts import write_excerpt
from earmark.library.extract import stem_for, times_in_name
from earmark.web.bodies import AUDIO_BODY, ClipName, received
from earmark.web.context import RecordingId, Seconds, Served
from earmark.web.disconnects import unless_left
from earmark.web.responses import Json, attachment
from earmark.web.services.playback import WavStream
from earmark.web.services.sources import Playable
from earmark.web.services.spectrograms import spectrogram
from earmark.web.services.waveforms import Waveform, waveform

router = APIRouter(tags=["sounds"])
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
_WAV: dict[int | str, dict[str, Any]] = {200: {"content": {"audio/wav": {}}}, 206: {"content": {"audio/wav": {}}}}
_PNG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/png": {}}}}
_PIECE_BYTES = 1 << 16


@dataclass(frozen=True)
class Clip:
    """An upload. The server keeps the latest ones until it stops."""

    id: str
    name: str
    seconds: float

    @classmethod
    def of(cls, source: Playable) -> Self:
        return cls(source.digest.hex(), source.name, source.seconds)


@router.post("/clips", status_code=201, response_model=Clip, openapi_extra=AUDIO_BODY)
async def upload_clip(context: Served, request: Request, name: ClipName = "clip") -> Json:
    """Keep a clip, to be drawn, played, searched for and rated by its id."""
    async with received(request, context, name) as upload:
        return Json(Clip.of(await context.compute(context.shelf.add, upload)), 201)


@router.get("/clips/{clip}", response_model=Clip)
async def about_clip(context: Served, clip: str) -> Json:
    """An upload's name and length."""
    return Json(Clip.of(context.shelf[clip]))


def _recording(context: Served, recording: RecordingId) -> Playable:
    return context.source(recording=recording)


def _clip(context: Served, clip: str) -> Playable:
    return context.source(clip=clip)


def _add_routes(kind: str, finder: Any) -> None:
    path = f"/{kind}s/{{{kind}}}"

    @router.get(f"{path}/waveform", response_model=Waveform, name=f"{kind}_waveform")
    def outline(
        source: Annotated[Playable, Depends(finder)],
        start: Seconds | None = None,
        end: Seconds | None = None,
        points: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    ) -> Json:
        """At most `points` levels from `start` to `end`."""
        return Json(waveform(source, start, end, points))

    @router.get(f"{path}/spectrogram", response_class=Response, responses=_PNG, name=f"{kind}_spectrogram")
    async def picture(
        context: Served,
        request: Request,
        source: Annotated[Playable, Depends(finder)],
        start: Seconds | None = None,
        end: Seconds | None = None,
        width: Annotated[int, Query(ge=1, le=4000)] = 1000,
        height: Annotated[int, Query(ge=1, le=1000)] = 200,
        focus_start: Seconds = 0,
        focus_end: Seconds = 1e9,
    ) -> Response:
        """A picture of the sound from `start` to `end`, with colours that suit the seconds in focus."""
        draw = partial(spectrogram, source, start, end, width=width, height=height, focus=(focus_start, focus_end))
        png = await unless_left(request, context.compute(draw))
        return Response(png, media_type="image/png")

    @router.get(f"{path}/audio", response_class=StreamingResponse, responses=_WAV, name=f"{kind}_audio")
    def audio(
        source: Annotated[Playable, Depends(finder)],
        start: Seconds | None = None,
        end: Seconds | None = None,
        byte_range: Annotated[str, Header(alias="Range")] = "",
    ) -> StreamingResponse:
        """The sound from `start` to `end` as WAV, whatever the file's format."""
        return _streamed(WavStream(source, start, end), byte_range)


@router.get("/recordings/{recording}/download", response_class=Response, responses=_WAV)
def download(
    source: Annotated[Playable, Depends(_recording)], start: Seconds | None = None, end: Seconds | None = None
) -> Response:
    """The file itself; or a passage or one of several tracks as WAV, at the recording's own rate and channels."""
    track, (first, last) = source.recording.track if source.recording else None, source.bounds(start, end)
    with source.opened() as sound:
        if start is None and end is None and not track:
            return FileResponse(source.path, 200, attachment(source.path.name), "application/octet-stream")
        wave = tempfile.TemporaryFile()  # noqa: SIM115 (it goes when the response has been sent or dropped)
        write_excerpt(sound, first, last, wave)
    name = f"{stem_for(source.path, track)}{times_in_name(first, last)}.wav"
    headers = attachment(name) | {"Content-Length": str(wave.seek(0, os.SEEK_END))}
    wave.seek(0)
    return StreamingResponse(iter(partial(wave.read, _PIECE_BYTES), b""), 200, headers, "audio/wav")


def _streamed(sound: WavStream, byte_range: str) -> StreamingResponse:
    """Players seek by asking for a range of bytes. One that is not understood gets the whole, as HTTP allows."""
    first, last = asked.groups() if (asked := _RANGE.fullmatch(byte_range)) else ("", "")
    start, stop = 0, sound.size
    if first:
        start, stop = int(first), min(int(last or stop) + 1, stop)
    elif last:
        start = max(stop - int(last), 0)
    if start >= stop:
        raise HTTPException(416, f"The sound has {sound.size} bytes.", {"Content-Range": f"bytes */{sound.size}"})
    headers = {"Accept-Ranges": "bytes", "Content-Length": str(stop - start)}
    if first or last:
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{sound.size}"
    pieces = sound.pieces(start, stop)
    return StreamingResponse(chain([next(pieces)], pieces), 206 if first or last else 200, headers, "audio/wav")


_add_routes("recording", _recording)
_add_routes("clip", _clip)
