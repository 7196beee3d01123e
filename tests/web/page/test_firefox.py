"""The main flows in Firefox, which Playwright cannot drive in a distribution's build. Marionette is built into it."""

import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import JavascriptException, NoSuchElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from earmark.storage.ratings import RatingStore
from tests.web.page.driving import LISTEN, audio_of, installed, table_rows
from tests.web.page.studio import TOKEN

PATIENCE_SECONDS = 120
WATCH = "window.faults = []; onerror = onunhandledrejection = fault => faults.push(String(fault.reason ?? fault));"


class Firefox:
    def __init__(self, browser):
        self.browser = browser

    def value(self, expression):
        """Wait until the expression is true, and give it."""
        errors = (JavascriptException, NoSuchElementException)
        wait = Wait(self.browser, PATIENCE_SECONDS, ignored_exceptions=errors)
        return wait.until(
            lambda _: self.browser.execute_script(f"return {expression}", sandbox=None), message=expression
        )

    def find(self, selector, text=""):
        return self.value(f"[...document.querySelectorAll({selector!r})].find(e => e.textContent.includes({text!r}))")

    def press(self, keys):
        self.browser.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def hear(self, act):
        before = self.value("heard.length + 1") - 1
        act()
        return self.value(f"new URL(heard[{before}]).pathname")

    def drag(self, element, start, end):
        mouse = self.browser.actions.sequence("pointer", "mouse")
        mouse.pointer_move(start, 0, origin=element).pointer_down()
        mouse.pointer_move(end, 0, duration=100, origin=element).pointer_up().perform()


@pytest.fixture
def firefox(address, studio, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preferences = {
        "browser.download.dir": str(tmp_path),
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": False,
        "media.cubeb.force_mock_context": True,  # the machine may have no sound card
    }
    options = {"headless": True, "gecko_log": str(tmp_path / "gecko.log"), "startup_timeout": PATIENCE_SECONDS}
    program = installed("firefox-esr", "firefox")
    browser = Marionette(bin=program, app="fxdesktop", port=port, prefs=preferences, **options)
    try:
        browser.start_session({"strictFileInteractability": False})
        browser.set_window_rect(width=1280, height=1000)
        browser.navigate(f"{address}/?token={TOKEN}")
        browser.execute_script(LISTEN + WATCH, sandbox=None)
        yield Firefox(browser)
        assert browser.execute_script("return faults", sandbox=None) == []
    finally:
        browser.cleanup()


def test_the_main_flows(firefox, studio, files, tmp_path):
    firefox.find(".entry", "monday.aiff").click()
    firefox.find(".clip img.loaded")
    width = (surface := firefox.find(".clip .surface")).rect["width"]
    firefox.drag(surface, *(round((seconds / 33 - 0.5) * width) for seconds in (20, 25)))
    firefox.find("[aria-label=Copies] .row", "0:2")
    assert firefox.hear(lambda: firefox.press("j")) == audio_of(studio, "monday again.mp3")
    assert firefox.hear(lambda: firefox.press("s")) == audio_of(studio, "monday.aiff")
    firefox.press("4")
    firefox.find(".row", "You: almost the same")

    firefox.value("document.getElementById('chooser').click = () => {}, true")  # no system dialog
    firefox.find(".sources button", "Choose a file").click()
    firefox.browser.find_element(By.ID, "chooser").send_keys(str(files / "bark.wav"))
    firefox.find(".row", "dogs")
    firefox.press("jynr")
    firefox.find(".examples [aria-label=Wrong] img.loaded")
    firefox.find(".menu summary", "Export examples").click()
    firefox.find(".menu button", "CSV").click()
    table = tmp_path / "bark examples.csv"
    Wait(firefox.browser, PATIENCE_SECONDS).until(lambda _: table.exists() and table.stat().st_size)
    assert [row["wanted"] for row in table_rows(table.read_bytes())] == ["yes", "yes", "no"]
    firefox.value("history.back(), true")
    firefox.find(".row:has(.wrong[aria-pressed=true]) ~ .row.current")

    firefox.find("nav a", "Map").click()
    firefox.find(".legend", "Effects")
    assert firefox.hear(lambda: firefox.press(Keys.ARROW_DOWN))
    firefox.find("nav a", "Duplicates").click()
    firefox.find(".shared", "in the first")
    firefox.find("nav a", "Repeats").click()
    firefox.find(".row", "Clearest")
    firefox.find("nav a", "Listen").click()
    firefox.find(".pad")
    firefox.press(" ")
    firefox.find(".answers-scale button:enabled", "Not similar").click()
    firefox.find(".tally", "2 ratings")
    assert [(one.set, one.score) for one in RatingStore(studio.path).all()] == [("results", 4), ("blind", 1)]
