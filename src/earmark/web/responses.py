"""Answers as JSON, written as `--json` writes them. An error is `{"detail": "its cause"}`."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from earmark.errors import EarmarkError, LibraryError, ModelError
from earmark.library.results import plain
from earmark.storage.examples import UnknownSetError
from earmark.web.services.sources import AbsentFileError, UnknownSourceError
from earmark.web.services.tables import TableFile, safe_name
from earmark.web.services.uploads import TooLargeError

_STATUSES = {
    UnknownSourceError: 404,
    UnknownSetError: 404,
    AbsentFileError: 410,
    TooLargeError: 413,
    LibraryError: 409,
    ModelError: 409,
    EarmarkError: 422,
}


@dataclass(frozen=True)
class ErrorBody:
    """Why a request failed, in words for the user."""

    detail: str


class Json(JSONResponse):
    """All ASCII, so that a file name that is not UTF-8 comes through as escapes."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=plain, separators=(",", ":")).encode()


def attachment(name: str) -> dict[str, str]:
    """The header that has a response saved under `name`, whatever that holds."""
    safe = safe_name(name)
    plain_name = re.sub(r"[^ -~]|%", "_", safe)
    exact = "" if plain_name == safe else f"; filename*=utf-8''{quote(safe)}"
    return {"Content-Disposition": f'attachment; filename="{plain_name}"{exact}'}


def downloaded(table: TableFile) -> Response:
    """A table as a file to save."""
    return Response(table.content, headers=attachment(table.name), media_type=table.media_type)


def explain_errors(app: FastAPI) -> None:
    """Give each error that is raised on purpose its status and its message."""

    @app.exception_handler(EarmarkError)
    async def refused(request: Request, error: EarmarkError) -> Json:
        return Json(
            ErrorBody(str(error)), next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        )

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Json:
        causes = [f"{'.'.join(map(str, e['loc'][1:] or e['loc']))}: {e['msg']}" for e in error.errors()]
        return Json(ErrorBody("; ".join(causes)), 422)

    @app.exception_handler(ClientDisconnect)
    async def left(request: Request, error: ClientDisconnect) -> Json:
        return Json(ErrorBody("The request was broken off."), 400)
