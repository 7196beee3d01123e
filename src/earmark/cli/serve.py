"""`earmark serve`."""

import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import click

from earmark.cli import INTERRUPTED, options
from earmark.cli.output import warn
from earmark.errors import EarmarkError
from earmark.web.token_files import TokenFiles

_SHORTEST_TOKEN = 12


@click.command()
@click.option("--host", default="127.0.0.1", help="127.0.0.1 by default, which only this machine can reach.")
@click.option("--port", type=click.IntRange(0, 65535), default=8440, help="8440 by default; 0 takes any free one.")
@click.option(
    "--token", envvar="EARMARK_TOKEN", help="What clients must show. By default $EARMARK_TOKEN, else a new one."
)
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="Answer to this name too.")
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
@click.option("--voice", "voices", multiple=True, help="What speaks typed words, as for `search`. May be repeated.")
@options.model
@options.library
def command(
    host: str,
    port: int,
    token: str | None,
    hosts: Sequence[str],
    no_browser: bool,
    voices: Sequence[str],
    model: str | None,
    library_path: Path | None,
) -> None:
    """Serve the web page and the HTTP API."""
    import uvicorn

    from earmark.library import Library
    from earmark.perception.model import load_model
    from earmark.web.app import create_app
    from earmark.web.guard import is_loopback

    if not host:  # as from an unset variable; a socket would take it for every address
        raise EarmarkError("--host is empty. Leave it out for this machine alone, or give 0.0.0.0 for every address.")
    if token is not None:
        _check_token(token)
    if model:
        load_model(model)
    library, listening = Library(library_path), _listen(host, port)
    names = [*hosts] if is_loopback(host) else [*hosts, host, socket.gethostname(), f"{socket.gethostname()}.local"]
    secret, files = token or secrets.token_urlsafe(), TokenFiles(listening.getsockname()[1])
    app = create_app(library, model=model, voices=voices, token=secret, hosts=names, warm=True)
    # A token that the user chose may last for years, so it is kept out of logs and files.
    address = _address(listening) + ("" if token else f"?token={secret}")
    saved = token is None and _save(files, secret, address)
    warn(f"Serving {library.path} at {address} (Ctrl-C stops it)")
    if saved:
        warn(f"Scripts can read the token from {files.token}")
    if not no_browser and _has_desktop():
        page = files.opener.as_uri() if saved else _address(listening)
        threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
    # A paused player holds its connection open for ever, so shutting down does not wait for long.
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)  # nor call what it cuts off an error
    try:
        server.run([listening])
    except KeyboardInterrupt:  # raised once the server has shut down
        files.remove()
        os._exit(INTERRUPTED)  # a usual exit would wait for searches whose answers nobody will get
    finally:
        files.remove()


def _check_token(token: str) -> None:
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()) or " " in token:
        raise EarmarkError(
            f"a token needs {_SHORTEST_TOKEN} or more ASCII letters, digits or signs. Leave it out, and one is made."
        )


def _save(files: TokenFiles, token: str, address: str) -> bool:
    """A home that cannot be written, as in some containers, does not stop the server."""
    try:
        files.write(token, address)
    except OSError as error:
        warn(f"{files.token}: the token cannot be saved ({error.strerror}). Scripts can take it from the address.")
        return False
    return True


def _listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise EarmarkError(f"cannot listen there: {error.strerror}. Choose another --port or --host.") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # else a body waits 40 ms behind its headers
    return listening


def _address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}/"


def _has_desktop() -> bool:
    """A script or a service has no terminal, and a login over SSH has no screen."""
    return sys.stderr.isatty() and (sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)))
