"""The server, as an ASGI application."""

import mimetypes
import tempfile
import threading
from collections.abc import AsyncIterator, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from earmark.cores import core_count
from earmark.indexing.pool import Workers
from earmark.library import Library
from earmark.web.context import Context, check_numbering
from earmark.web.guard import STATIC, Guard
from earmark.web.responses import ErrorBody, Json, explain_errors
from earmark.web.routes import contents, examples, ratings, search, sounds
from earmark.web.services.queries import warm_up
from earmark.web.services.uploads import Limits, UploadStore


def create_app(
    library: Library,
    *,
    model: str | None = None,
    voices: Sequence[str] = (),
    token: str | None = None,
    hosts: Collection[str] = (),
    limits: Limits = Limits(),  # noqa: B008
    warm: bool = False,
) -> FastAPI:
    """The page and the API of `library`. `hosts` are the names that it answers to, beside those of loopback.

    Typed words are spoken in `voices`. With `warm`, it prepares for a first search as soon as it starts.
    """

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Context]]:
        cores, decoders = ThreadPoolExecutor(core_count()), Workers(analysing=False)
        with tempfile.TemporaryDirectory(prefix="earmark-clips-") as folder, closing(decoders):
            if warm:
                threading.Thread(target=warm_up, args=(library, model, decoders), daemon=True).start()
            yield {"context": Context(library, model, limits, UploadStore(Path(folder)), cores, decoders, voices)}
            cores.shutdown(wait=False, cancel_futures=True)

    app = FastAPI(
        title="earmark",
        summary="Search audio by sound.",
        description=f"An upload may have {limits.upload_bytes / 1e6:g} MB and {limits.clip_seconds:g} seconds.",
        version=version("earmark"),
        docs_url=None,  # these two pages load their scripts from the network
        redoc_url=None,
        lifespan=lifespan,
        default_response_class=Json,
        responses={"4XX": {"model": ErrorBody, "description": "The request cannot be met."}},
        generate_unique_id_function=lambda route: route.name,
    )
    for module in (search, contents, sounds, examples, ratings):
        app.include_router(module.router, prefix="/api", dependencies=[Depends(check_numbering)])
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, and a browser then runs no module
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Guard, token=token, hosts=hosts)
    explain_errors(app)
    return app
