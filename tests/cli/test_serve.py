import queue
import re
import stat
import webbrowser
from types import SimpleNamespace

import platformdirs
import pytest
import uvicorn
from fastapi.testclient import TestClient

from earmark.cli import serve as serve_command
from earmark.web import app


@pytest.fixture
def serve(run, tmp_path, monkeypatch):
    """Run the command, and note what its files and its application are like while it serves."""
    monkeypatch.delenv("EARMARK_TOKEN", raising=False)
    monkeypatch.setattr(platformdirs, "user_data_path", lambda _: tmp_path / "data")
    monkeypatch.setattr(app, "warm_up", lambda *_: None)
    monkeypatch.setattr(serve_command, "_has_desktop", lambda: True)
    monkeypatch.setattr(webbrowser, "open", (opened := queue.SimpleQueue()).put)

    def serve(*words):
        seen = SimpleNamespace()

        def instead_of_serving(server, sockets):
            files = tmp_path.glob("data/tokens/*")
            seen.files = {path: (path.read_text(), stat.S_IMODE(path.stat().st_mode)) for path in files}
            seen.app, seen.port = server.config.app, sockets[0].getsockname()[1]
            sockets[0].close()

        monkeypatch.setattr(uvicorn.Server, "run", instead_of_serving)
        seen.stderr, seen.opened = run("serve", "--port", 0, *words).stderr, opened.get()
        seen.address = re.search(r"http://\S+", seen.stderr)[0]
        return seen

    return serve


def statuses(seen, token):
    """Without the token, and with it."""
    with TestClient(seen.app, "http://127.0.0.1") as client:
        return [client.get("/api/library", headers=h).status_code for h in ({}, {"Authorization": f"Bearer {token}"})]


def test_a_token_is_made_and_only_its_owner_can_read_it(serve, tmp_path):
    seen = serve()
    file = tmp_path / "data" / "tokens" / str(seen.port)
    token, opener = seen.files[file][0], file.with_suffix(".html")
    assert statuses(seen, token) == [401, 200]
    assert seen.address == f"http://127.0.0.1:{seen.port}/?token={token}"
    assert str(file) in seen.stderr
    assert [mode for _, mode in seen.files.values()] == [0o600, 0o600]
    assert seen.opened == opener.as_uri(), "a browser's arguments are public"
    assert seen.address in seen.files[opener][0]
    assert not any(file.parent.iterdir())
    assert token not in serve().address


def test_a_chosen_token_is_neither_printed_nor_saved(serve):
    seen = serve("--token", token := "correct-horse-battery")
    assert statuses(seen, token) == [401, 200]
    assert token not in seen.stderr + seen.opened
    assert seen.files == {}


def test_a_home_that_cannot_be_written_still_gets_a_token(serve, tmp_path):
    (tmp_path / "data").touch()
    seen = serve()
    assert "cannot be saved" in seen.stderr
    assert "token" not in seen.opened
    assert statuses(seen, seen.address.partition("?token=")[2]) == [401, 200]
