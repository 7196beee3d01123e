"""A phone of 320 pixels, worked with fingers."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.page.driving import asked, audio_of, button, hear, map_picture, rows, search_for, topmost_dot


@pytest.fixture
def phone(visit, address, studio):
    return visit(address, viewport={"width": 320, "height": 640}, has_touch=True, is_mobile=True, color_scheme="dark")


def touch(page, *fingers):
    """Each finger goes from its first point to its second."""
    session = page.context.new_cdp_session(page)
    for kind, share in [("touchStart", 0), *(("touchMove", step / 5) for step in range(1, 6))]:
        points = [{"x": x + (u - x) * share, "y": y + (v - y) * share} for (x, y), (u, v) in fingers]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def assert_fits(page):
    """A phone zooms out from a page that is too wide, so the window is measured too."""
    assert page.evaluate("[document.documentElement.scrollWidth, innerWidth]") == [320, 320], page.url


def test_a_part_is_dragged_heard_and_taught(phone, studio):
    search_for(phone, studio, "song.flac")
    expect(phone.locator(".clip svg.marked")).to_be_attached()
    box = phone.locator(".clip .surface").bounding_box()
    touch(phone, [(box["x"] + share * box["width"], box["y"] + 30) for share in (0.25, 0.75)])
    phone.wait_for_url(re.compile("start="))
    assert [float(asked(phone)[edge]) for edge in ("start", "end")] == pytest.approx([3.5, 10.5], abs=0.2)

    copy = rows(phone, "Copies").filter(has_text="song.mp3")
    assert hear(phone, button(copy, "Play").tap)[0] == audio_of(studio, "song.mp3")
    bar = phone.get_by_role("region", name="Now playing")
    assert bar.locator(".title").bounding_box()["width"] > 160
    assert hear(phone, button(bar, "Clip").tap)[0] == audio_of(studio, "song.flac")
    for name in ("4: Almost", "Right"):
        button(copy, name).tap()
    expect(phone.locator(".lesson")).to_contain_text("2 right")
    phone.get_by_text("Export results").tap()
    expect(button(phone, "Raven")).to_be_in_viewport(ratio=1)
    assert_fits(phone)
    button(phone, "Search again").tap()
    expect(rows(phone, "Right")).to_have_count(2)
    assert_fits(phone)


def test_every_view_fits(phone):
    for view, ready in {"search": ".entry", "duplicates": ".shared", "listen": ".pad", "repeats": ".row"}.items():
        phone.goto(f"/#{view}")
        expect(phone.locator(ready).first).to_be_visible()
        assert_fits(phone)
    expect(phone.locator("html")).to_have_css("background-color", "rgb(20, 20, 18)")
    phone.context.clear_cookies()
    phone.goto("/?token=wrong")
    assert_fits(phone)


def test_a_pinch_zooms_the_map_about_its_middle_and_a_tap_plays(phone):
    phone.goto("/#map")
    expect(canvas := phone.locator("canvas")).to_be_visible()
    assert_fits(phone)
    box, whole = canvas.bounding_box(), map_picture(phone)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    button(phone, "Zoom in").tap()
    zoomed = topmost_dot(phone)
    button(phone, "Show all").tap()
    touch(phone, [(x - 50, y), (x - 80, y)], [(x + 50, y), (x + 80, y)])  # as much as the button zooms
    assert map_picture(phone) != whole
    assert topmost_dot(phone) == pytest.approx(zoomed, abs=4)
    expect(phone.locator(".row")).to_have_count(0)
    button(phone, "Show all").tap()
    assert hear(phone, lambda: canvas.tap(position=topmost_dot(phone)))
