"""The map, the duplicates and the repeats."""

import re

from playwright.sync_api import expect

from tests.web.page.driving import audio_of, button, hear, map_picture, press, tab, topmost_dot
from tests.web.page.studio import recording


def test_the_map_names_the_indexed_folders_and_plays_on_a_click_and_by_key(page):
    page.goto("/#map")
    expect(page.locator(".legend bdi")).to_have_text(["Effects", "Music", "Field"])
    topmost = min(page.request.get("/api/map").json(), key=lambda place: place["y"])
    canvas, dot = page.locator("canvas"), topmost_dot(page)
    canvas.hover(position=dot)
    expect(page.locator(".hover")).to_contain_text(topmost["path"].split("/")[-2])
    first = hear(page, lambda: canvas.click(position=dot))[0]
    assert first == f"/api/recordings/{topmost['recording']}/audio"
    assert hear(page, lambda: press(page, "ArrowDown"))[0] != first


def test_back_finds_the_map_as_it_was_left(page):
    page.goto("/#map")
    expect(page.locator("canvas")).to_be_visible()
    whole = map_picture(page)
    press(page, "+", "+", "ArrowLeft")
    zoomed = map_picture(page)
    press(page, "m")
    expect(page.locator(".clip")).to_be_visible()
    page.go_back()
    expect(page.locator(".row.current")).to_be_focused()
    assert map_picture(page) == zoomed != whole


def test_duplicates_show_paths_sizes_and_every_shared_part(page, studio):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/#duplicates")
    for name in ("song.flac", "song.mp3"):
        song = recording(studio, name)
        row = page.locator(".row").filter(has_text=str(song.path))
        expect(row.locator(".path")).to_be_visible()
        expect(row).to_contain_text(f"{song.size / 1000:.3g} kB")
    button(row, "Copy path").click()
    expect(page.locator(".notice")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == str(song.path)

    pieces = page.locator(".row").filter(has_text="two pieces.wav")
    expect(pieces.locator(".shared p")).to_have_text([re.compile(" is at 0:00 "), re.compile(" is at 0:09 . 0:14")])
    expect(pieces.locator("> .waveform .mark")).to_have_count(2)
    expect(pieces.locator(".shared .mark").last).to_have_attribute("style", re.compile(r"left: 6[345]"))
    assert hear(page, button(pieces, "Play").click)[0] == audio_of(studio, "two pieces.wav")
    assert hear(page, lambda: press(page, "s"))[0] == audio_of(studio, "song.flac")

    page.get_by_text("can safely be deleted").click()
    command = page.locator(".savings pre").inner_text().partition(" | ")[0]
    assert command == f"earmark duplicates --safe-to-delete --library {studio.path}"


def test_back_finds_the_duplicates_as_they_were_left(page):
    page.set_viewport_size({"width": 1280, "height": 500})
    page.goto("/#duplicates")
    (last := page.locator(".row").last).locator(".names").click()
    scrolled = page.evaluate("scrollY")
    tab(page, "Map")
    expect(page.locator("canvas")).to_be_visible()
    page.go_back()
    expect(last).to_have_class(re.compile("current"))
    assert page.evaluate("scrollY") == scrolled > 0


def test_a_repeat_is_listed_with_its_places_and_compared_by_ear(page, studio):
    page.goto("/#repeats")
    repeat = page.get_by_role("region").filter(has_text="monday.aiff")
    expect(repeat).to_contain_text(re.compile(r"0:3[23] long · 2 places"))
    expect(repeat.locator(".verdict")).to_have_text(["Clearest", "Complete"])
    played = {hear(page, button(repeat.locator(".row").last, "Play").click)[0], hear(page, lambda: press(page, "s"))[0]}
    assert played == {audio_of(studio, name) for name in ("monday.aiff", "monday again.mp3")}
