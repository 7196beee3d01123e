"""What a user does on the page, and what they then see and hear."""

import csv
import io
import os
import shutil
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.web.page.studio import recording

# What was really played: each sound's address, once its clock has moved.
LISTEN = """window.heard = [];
for (const type of ["timeupdate", "loadstart"]) document.addEventListener(type, ({ target }) => {
  if (type === "loadstart") target.noted = false;
  else if (target.currentTime > 0 && !target.noted) target.noted = heard.push(target.currentSrc);
}, true);"""


def hear(page, act):
    """Do `act`, wait for the sound that it starts, and give that sound's path and its times."""
    before = page.evaluate("heard.length")
    act()
    url = urlsplit(page.wait_for_function("before => heard[before]", arg=before).json_value())
    return url.path, {name: float(value) for name, value in parse_qsl(url.query) if name in ("start", "end")}


def audio_of(library, name):
    return f"/api/recordings/{recording(library, name).id}/audio"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def button(within, name):
    return within.get_by_role("button", name=name)


def tab(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def rows(page, section):
    return page.get_by_role("region", name=section, exact=True).locator(".row, .entry, .chip")


def asked(page):
    return dict(parse_qsl(page.evaluate("location.hash").partition("?")[2]))


def search_for(page, library, name, **times):
    page.goto(f"/#search?{urlencode({'file': recording(library, name).path, **times})}")


def upload(page, files):
    if page.url == "about:blank":
        page.goto("/")
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a file").first.click()
    chooser.value.set_files(files)


def drop(page, *files):
    script = """files => {
      const dataTransfer = new DataTransfer();
      for (const [name, bytes] of files) dataTransfer.items.add(new File([Uint8Array.fromHex(bytes)], name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [[file.name, file.read_bytes().hex()] for file in files])


def come_back(page):
    """As when the user returns from a terminal. The page then asks at once what has changed."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def downloaded(page, act):
    """The name and the bytes of the file that `act` saves."""
    with page.expect_download() as download:
        act()
    return download.value.suggested_filename, download.value.path().read_bytes()


def table_rows(content, **dialect):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig")), **dialect))


def pressed(control, value=True):
    expect(control).to_have_attribute("aria-pressed", str(value).lower())


def map_picture(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def topmost_dot(page):
    return page.locator("canvas").evaluate("""canvas => {
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const pixel = data.findIndex((value, index) => index % 4 === 3 && value) >> 2;
      return { x: pixel % canvas.width, y: Math.floor(pixel / canvas.width) };
    }""")


def installed(*names):
    """The path of a browser. Without it a test is skipped, unless `$CI` is set."""
    path = next(filter(None, map(shutil.which, names)), None)
    return path or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
