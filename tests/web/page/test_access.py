"""From the real command to a first recording."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

from earmark import Library
from tests.sounds import music, write
from tests.web.page.driving import button, come_back, drop, hear, press, tab
from tests.web.page.studio import TOKEN


@contextmanager
def command(library):
    words = [sys.executable, "-m", "earmark", "serve", "--library", library.path, "--port", "0"]
    private = {"XDG_DATA_HOME": str(library.path.parent), "EARMARK_TOKEN": ""}
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=os.environ | private) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


def test_an_empty_library_opens_and_fills(visit, tmp_path):
    library, first = Library(tmp_path / "new"), write(tmp_path / "audio" / "first.wav", music(6))
    with command(library) as address:
        page = visit(plain := address.partition("?token=")[0])
        assert page.goto(plain).status == 401
        page.goto(next(tmp_path.rglob("tokens/*.html")).as_uri(), wait_until="commit")
        expect(page.locator("main")).to_contain_text(f"earmark index ~/Music --library {library.path}")
        assert page.url == plain
        drop(page, first)
        expect(page.locator(".notice")).to_contain_text("nothing to search yet")

        library.add(first.parent, jobs=1)
        come_back(page)
        page.get_by_role("link", name="first.wav").click()
        assert hear(page, button(page, "Play the clip").click)[0] == "/api/recordings/1/audio"
        tab(page, "Listening test")
        expect(page.locator(".failure")).to_contain_text("A pair needs two recordings")
        expect(button(page, "Try again")).to_have_count(0)
        page.close()


def test_a_first_visit_a_wrong_token_and_an_old_one_are_told_apart(page, address):
    page.goto("/")
    expect(page.locator(".entry").first).to_be_visible()
    page.context.add_cookies([page.context.cookies()[0] | {"value": "of an earlier start"}])
    tab(page, "Map")
    button(page, "Type the token").click()
    warnings = page.locator(".warning:visible")
    expect(warnings).to_have_text("The server has restarted with a new token.")

    page.context.clear_cookies()
    page.reload()
    expect(warnings).to_have_count(0)
    page.get_by_label("Token").fill("not-the-right-one")
    press(page, "Enter")
    expect(warnings).to_contain_text("not the right token")
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Enter")
    expect(page.locator("#summary")).to_contain_text("19 recordings")
