"""The page in Chromium, against the real command. Tests wait on conditions, never on time."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import platformdirs
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from earmark import Library
from earmark.web.token_files import TokenFiles
from tests.sounds import music, noise, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_MS = 120_000  # the first search compiles its kernels, perhaps on a busy machine
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not installed")
expect.set_options(timeout=PATIENCE_MS)

# What was really played: each sound's address, once its clock has moved.
LISTEN = """window.heard = [];
document.addEventListener("timeupdate", ({ target }) => {
  if (target.currentTime > 0 && heard.at(-1) !== target.currentSrc) heard.push(target.currentSrc);
}, true);"""


@contextmanager
def serving(library, *options):
    command = [sys.executable, "-m", "earmark", "serve", "--library", library.path, "--port", "0", *options]
    private = {"XDG_DATA_HOME": str(library.path.parent), "EARMARK_TOKEN": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | private) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="module")
def address(indexed):
    with serving(indexed) as address:
        yield address


@pytest.fixture(scope="module")
def browser(jingle):
    microphone = write(jingle.with_name("microphone.wav"), *soundfile.read(jingle))
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM or "chromium", args=flags)


@pytest.fixture
def page(browser, address, request):
    """With a listener's name of its own. It must end with no error in a script, and no request to another host."""
    context = browser.new_context(base_url=address, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(f"{LISTEN} localStorage.setItem('listener', {request.node.name!r});")
    context.request.get(address)  # trades the token for a cookie
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda asked: urlsplit(asked.url).hostname != "127.0.0.1" and faults.append(asked.url))
    yield page
    context.close()
    assert faults == []


def hear(page, act):
    """Do `act`, wait for the sound that it starts, and give that sound's path and its times."""
    before = page.evaluate("heard.length")
    act()
    url = urlsplit(page.wait_for_function("before => heard[before]", arg=before).json_value())
    return url.path, {name: float(value) for name, value in parse_qsl(url.query)}


def drag(page, start, end):
    expect(page.locator(".clip svg.marked")).to_be_attached()
    box = page.locator(".clip .surface").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 10, steps=3)
    page.mouse.up()


def rows(page, section):
    return page.get_by_role("region", name=section).get_by_role("listitem")


def asked(page):
    return dict(parse_qsl(page.url.partition("?")[2]))


def upload(page, file):
    page.goto("/")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files(file)


def exported(page, listener):
    with page.expect_download() as download:
        page.get_by_role("link", name="Export ratings").click()
    with download.value.path().open(encoding="utf-8-sig", errors="surrogateescape") as table:
        return [row for row in csv.DictReader(table) if row["listener"] == listener]


def test_an_upload_is_found_and_both_are_heard(page, jingle, ids):
    upload(page, jingle)
    copy = rows(page, "Copies").filter(has_text="monday.aiff").first
    expect(copy).to_contain_text(re.compile(r"Copy.*0:(19|20)\.\d\d . 0:2[45]"))
    expect(copy.locator("svg.marked")).to_be_attached()
    expect(rows(page, "Neighbours")).to_have_count(5)

    path, times = hear(page, copy.get_by_role("button", name="Play").click)
    assert path == f"/api/recordings/{ids['monday.aiff']}/audio"
    assert times == pytest.approx({"start": 20, "end": 25}, abs=0.5)
    assert hear(page, lambda: page.keyboard.press("s"))[0].startswith("/api/clips/")
    expect(page.get_by_role("button", name="Clip", exact=True)).to_have_attribute("aria-pressed", "true")
    assert hear(page, lambda: page.keyboard.press("s"))[0] == path
    page.get_by_role("button", name="Show more neighbours").click()
    expect(rows(page, "Neighbours")).to_have_count(len(ids))


def test_a_dropped_file_is_searched_for_from_any_view(page, jingle):
    page.goto("/#map")
    expect(page.locator("canvas")).to_be_visible()
    drop = """bytes => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.au"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, list(jingle.read_bytes()))
    expect(page.get_by_role("heading", name="dropped.au")).to_be_visible()
    expect(rows(page, "Copies").first).to_contain_text("monday")


def test_a_dragged_part_is_searched_for_and_leads_on(page, ids):
    page.goto("/")
    page.get_by_role("searchbox").fill("MON aiff")
    expect(rows(page, "Library")).to_have_count(1)
    rows(page, "Library").get_by_role("link").click()
    drag(page, 25 / 33, 20 / 33)
    expect(rows(page, "Copies")).to_contain_text([re.compile(r"monday again.*0:(19|20)\.\d\d . 0:2[45]")])
    assert [float(asked(page)[edge]) for edge in ("start", "end")] == pytest.approx([20, 25], abs=0.1)

    rows(page, "Copies").first.get_by_role("link", name="More like this").click()
    expect(rows(page, "Copies")).to_contain_text(["monday.aiff"])
    assert int(asked(page)["recording"]) == ids["monday again.mp3"]
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("monday.aiff")


def test_a_part_is_chosen_and_heard_by_keyboard(page, ids):
    page.goto(f"/#search?recording={ids['monday.aiff']}&start=1&end=6")
    expect(page.get_by_label("From", exact=True)).to_have_value("0:01.00")
    page.get_by_label("From", exact=True).fill("0:20")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("start=20&end=25$"))
    expect(page.get_by_label("To", exact=True)).to_have_value("0:25.00")
    page.get_by_role("slider", name="end").press("Shift+ArrowRight")
    page.wait_for_url(re.compile(r"start=20&end=28\.3$"))
    expect(rows(page, "Copies")).to_contain_text([re.compile(r" 0:2[78]")])
    assert str(ids["monday again.mp3"]) in hear(page, lambda: page.keyboard.press("ArrowDown"))[0]
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("More like this")


def test_the_microphone_makes_a_clip(page):
    page.context.grant_permissions(["microphone"])
    page.goto("/")
    page.get_by_role("button", name="Record").click()
    expect(page.locator(".elapsed")).to_have_text(re.compile(r"0:0[5-9]|0:[1-5]"))
    page.get_by_role("button", name="Stop and search").click()
    expect(rows(page, "Copies").first).to_contain_text("monday")


def test_a_refused_microphone_is_explained(page):
    page.context.grant_permissions([])
    page.goto("/")
    page.get_by_role("button", name="Record").click()
    expect(page.locator(".failure")).to_contain_text("Allow it")


def test_results_are_rated_by_mouse_and_by_key(page, jingle, request):
    upload(page, jingle)
    copy, neighbour = rows(page, "Copies").first, rows(page, "Neighbours").last
    copy.get_by_role("button", name="4: Almost the same").click()
    expect(copy).to_contain_text("You: almost the same")
    neighbour.get_by_role("button", name="Play").click()
    for key, caption in [("3", "You: similar"), ("0", "How alike?"), ("1", "You: not similar")]:
        page.keyboard.press(key)
        expect(neighbour).to_contain_text(caption)
    page.reload()
    expect(copy).to_contain_text("You: almost the same")
    expect(neighbour).to_contain_text("You: not similar")
    page.get_by_role("link", name="Listening test").click()
    assert [(row["score"], row["set"]) for row in exported(page, request.node.name)] == [
        ("4", "results"),
        ("1", "results"),
    ]


def test_a_blind_pair_is_heard_before_it_is_rated(page, request):
    page.goto("/#listen")
    similar = page.get_by_role("button", name="3 Similar")
    expect(similar).to_be_disabled()
    page.keyboard.press("1")
    page.keyboard.press("Space")
    expect(similar).to_be_enabled()
    assert not re.search(r"\.(wav|mp3|aiff|ogg|flac)|\d:\d\d", page.locator("body").inner_text())
    page.keyboard.press("3")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert [(row["score"], row["set"]) for row in exported(page, request.node.name)] == [("3", "blind")]
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        page.get_by_role("button", name="Undo").click()
    assert page.request.get("/api/ratings", params={"listener": request.node.name}).json() == []


def test_the_map_plays_on_a_click_and_by_key(page):
    page.goto("/#map")
    canvas = page.locator("canvas")
    expect(canvas).to_be_visible()
    dot = canvas.evaluate("""canvas => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const pixel = data.findIndex((value, index) => index % 4 === 3 && value) >> 2;
      return { x: pixel % canvas.width, y: Math.floor(pixel / canvas.width) };
    }""")
    topmost = min(page.request.get("/api/map").json(), key=lambda place: place["y"])["recording"]
    first = hear(page, lambda: canvas.click(position=dot))[0]
    assert first == f"/api/recordings/{topmost}/audio"
    assert hear(page, lambda: page.keyboard.press("ArrowDown"))[0] != first


def test_duplicates_are_shown_and_compared_by_ear(page):
    page.goto("/#duplicates")
    expect(page.locator(".row")).to_contain_text(["monday.aiff", "monday again.mp3"])
    copy = hear(page, page.get_by_role("button", name="Play monday again").click)[0]
    assert hear(page, lambda: page.keyboard.press("s"))[0] != copy


def test_file_names_stay_text(page):
    page.goto("/")
    expect(page.get_by_role("link", name="caf\ufffd.wav")).to_be_visible()
    page.get_by_role("link", name="<img src=x").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<img src=x onerror=alert(1)>.wav")
    expect(page.locator("main img")).to_have_count(0)


def test_failures_say_what_to_do_next(page, tmp_path):
    upload(page, {"name": "notes.mp3", "mimeType": "audio/mpeg", "buffer": b"only words " * 99})
    expect(page.locator(".failure")).to_contain_text(re.compile("notes.mp3: .*Choose a file"))
    page.goto("/#search?clip=0123")
    expect(page.locator(".failure")).to_contain_text("Choose or record it again")

    page.route("**/api/search?*", lambda route: route.abort(), times=1)
    upload(page, write(tmp_path / "clicks.wav", (noise(2, seed=5) > 0.33) * 0.9))
    expect(page.locator(".failure")).to_contain_text("earmark serve")
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="Show the closest anyway").click()
    expect(rows(page, "Similar passages").first).to_contain_text(re.compile("Not similar|A little similar"))


def test_every_view_fits_a_phone_in_the_dark(page, ids):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    result = f"search?recording={ids['monday.aiff']}&start=20&end=25"
    for view, ready in {
        "search": ".picker a",
        result: ".row",
        "map": "canvas",
        "duplicates": ".row",
        "listen": ".pad",
    }.items():
        page.goto(f"/#{view}")
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
    expect(page.locator("html")).to_have_css("background-color", "rgb(20, 20, 18)")


def test_the_opened_page_lets_its_owner_in_and_drops_the_token(browser, address, tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda _: tmp_path)
    (files := TokenFiles(0)).write("", address)
    plain = address.partition("?token=")[0]
    with browser.new_context() as context:
        page = context.new_page()
        assert page.goto(plain).status == 401
        page.goto(files.opener.as_uri(), wait_until="commit")
        expect(page.get_by_role("link", name="alpha.flac")).to_be_visible()
        assert page.url == plain


def test_a_locked_and_empty_library_opens_and_fills(page, tmp_path):
    library = Library(tmp_path / "new")
    with serving(library, "--token", "correct-horse-battery") as address:
        page.goto(address)
        page.get_by_label("Token").fill("correct-horse-battery")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("earmark index")
        library.add(write(tmp_path / "audio" / "first.wav", music(2)).parent, jobs=1)
        page.get_by_role("link", name="first.wav").click()
        assert hear(page, page.get_by_role("button", name="Play the clip").click)[0] == "/api/recordings/1/audio"
