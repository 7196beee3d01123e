"""The token that a server makes for itself, in files that only its owner can read."""

import html
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


class TokenFiles:
    """Named for the server's port, so that a script can find them and several servers can run at once."""

    def __init__(self, port: int) -> None:
        folder = platformdirs.user_data_path("earmark") / "tokens"
        self.token = folder / str(port)
        self.opener = folder / f"{port}.html"
        """A page that leads on to the server. Other accounts can read a browser's arguments, so it is given this."""
        self._written: dict[Path, bytes] = {}

    def write(self, token: str, address: str) -> None:
        """`address` carries the token."""
        link = html.escape(address)
        page = f'<!doctype html><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open earmark</a>'
        self.token.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._written = {self.token: token.encode(), self.opener: page.encode()}
        for path, content in self._written.items():
            descriptor, draft = tempfile.mkstemp(dir=path.parent)  # private from the moment that it exists
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
            Path(draft).replace(path)

    def remove(self) -> None:
        """Files that another server has since written are left."""
        for path, content in self._written.items():
            with suppress(OSError):
                if path.read_bytes() == content:
                    path.unlink()
