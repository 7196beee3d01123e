"""Giving a clip, and what the page makes of the results."""

import io
import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.sounds import noise, write
from tests.web.page.driving import (
    asked,
    audio_of,
    button,
    come_back,
    downloaded,
    drop,
    hear,
    press,
    pressed,
    rows,
    search_for,
    upload,
)
from tests.web.page.studio import MARKUP, recording

AT_20_SECONDS = r"0:(19|20)\.\d\d . 0:2[45]"


def drag(page, start, end):
    expect(page.locator(".clip svg.marked")).to_be_attached()
    box = page.locator(".clip .surface").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 10, steps=3)
    page.mouse.up()


def headings(page):
    return page.locator(".answers h2")


@pytest.fixture
def clicks(tmp_path):
    """Like nothing in the library."""
    return write(tmp_path / "clicks.wav", (noise(2, seed=5) > 0.33) * 0.9)


def test_an_upload_is_found_seen_heard_and_downloaded(page, studio, files):
    upload(page, files / "jingle.au")
    copy = rows(page, "Copies").filter(has_text="monday.aiff").first
    expect(copy).to_contain_text(re.compile(f"Copy.*{AT_20_SECONDS}"))
    for holder in (page.locator(".clip"), copy):
        expect(holder.locator("svg.marked")).to_be_attached()
        expect(holder.locator("img.spectrogram.loaded")).to_be_visible()

    path, times = hear(page, button(copy, "Play").click)
    assert path == audio_of(studio, "monday.aiff")
    assert times == pytest.approx({"start": 20, "end": 25}, abs=0.5)
    assert hear(page, lambda: press(page, "s"))[0].startswith("/api/clips/")
    pressed(page.get_by_role("button", name="Clip", exact=True))
    assert hear(page, lambda: press(page, "s"))[0] == path

    name, content = downloaded(page, lambda: press(page, "d"))
    assert name == f"monday {times['start']:.2f}-{times['end']:.2f}.wav"
    assert soundfile.info(io.BytesIO(content)).channels == 2
    nearest = rows(page, "Neighbours").filter(has_text="monday.aiff")
    whole = downloaded(page, nearest.get_by_role("link", name="Download").click)
    assert whole == ("monday.aiff", recording(studio, "monday.aiff").path.read_bytes())


def test_a_dropped_file_is_searched_for_from_any_view(page, files):
    page.goto("/#map")
    expect(page.locator("canvas")).to_be_visible()
    drop(page, files / "jingle.au")
    expect(page.get_by_role("heading", name="jingle.au")).to_be_visible()
    expect(rows(page, "Copies").first).to_contain_text("monday")


def test_a_dragged_part_is_searched_for_and_leads_on(page):
    page.goto("/")
    page.get_by_role("searchbox").fill("MON aiff")
    press(page, "Enter")
    drag(page, 25 / 33, 20 / 33)
    expect(rows(page, "Copies")).to_contain_text([re.compile(f"monday again.*{AT_20_SECONDS}")])
    assert [float(asked(page)[edge]) for edge in ("start", "end")] == pytest.approx([20, 25], abs=0.1)
    expect(page).to_have_title(re.compile(f"monday.aiff · {AT_20_SECONDS}"))

    rows(page, "Copies").first.get_by_role("link", name="More like this").click()
    expect(rows(page, "Copies")).to_contain_text(["monday.aiff"])
    expect(page).to_have_title(re.compile("^monday again.mp3"))
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("monday.aiff")


def test_keys_work_after_enter_in_a_time_and_after_a_click_in_the_player_bar(page, studio):
    search_for(page, studio, "monday.aiff", start=1, end=6)
    expect(page.get_by_label("From", exact=True)).to_have_value("0:01.00")
    page.get_by_label("From", exact=True).fill("0:20")
    press(page, "Enter")
    expect(rows(page, "Copies")).to_contain_text([re.compile(AT_20_SECONDS)])
    assert hear(page, lambda: press(page, "j"))[0] == audio_of(studio, "monday again.mp3")

    bar = page.get_by_role("region", name="Now playing")
    assert hear(page, button(bar, "Clip").click)[0] == audio_of(studio, "monday.aiff")
    press(page, "Space")
    pressed(button(bar, "Play"), False)
    button(bar, "Stop").click()
    assert hear(page, lambda: press(page, "Space"))[0] == audio_of(studio, "monday again.mp3")

    page.get_by_role("slider", name="end").press("Shift+ArrowRight")
    page.wait_for_url(re.compile(r"start=20&end=27$"))
    expect(page.get_by_role("slider", name="end")).to_be_focused()
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("More like this")


def test_a_long_recording_keeps_its_zoom_from_part_to_part(page, studio):
    search_for(page, studio, "long.wav")
    expect(page.locator(".stage")).to_contain_text(re.compile("zoom in for its spectrogram.*Choose the part"))
    for start, end, axis in [("1:00", "1:02", "0:58.0.*1:04.0"), ("9:00", "9:02", "8:58.0.*9:04.0")]:
        page.get_by_label("From", exact=True).fill(start)
        page.get_by_label("To", exact=True).fill(end)
        press(page, "Enter")
        expect(page.locator(".clip .axis")).to_have_text(re.compile(axis))
    expect(page.locator(".clip img.loaded")).to_be_visible()
    for zoom, end in [(None, "9:02.06"), ("Zoom out", "9:02.14")]:
        if zoom:
            button(page, zoom).click()
            expect(page.locator(".clip .axis")).to_have_text("0:0010:06")
        page.get_by_role("slider", name="end").press("ArrowRight")
        expect(page).to_have_title(re.compile(end))


def test_other_barks_lead_and_one_recording_does_not_bury_the_rest(page, files):
    def cut_short(route):
        """As if that recording had more matches than are asked for at first."""
        found = [match for match in route.fetch().json() if "night" in match["path"]]
        route.fulfill(json=found, headers={"Earmark-More": "true"})

    page.route("**/api/search?*", cut_short, times=1)
    upload(page, files / "bark.wav")
    expect(headings(page).first).to_contain_text("Similar passages")
    found = rows(page, "Similar passages")
    night = found.filter(has_text="night.wav")
    expect(found.filter(has_text="dogs")).to_have_count(6)
    expect(night).to_have_count(1)
    button(page, "Show more in this recording").click()
    expect(night.nth(4)).to_be_visible()

    button(page, "Show weaker matches").click()
    expect(rows(page, "Weaker matches").first).to_contain_text(re.compile("Not similar|A little similar"))
    assert not re.search("Not similar|A little similar", page.get_by_role("region", name="Similar pass").inner_text())


def test_with_no_match_the_nearest_lead(own_page, own, clicks):
    upload(own_page, clicks)
    expect(headings(own_page)).to_contain_text(["Neighbours", "Weaker matches"])
    expect(rows(own_page, "Neighbours").first).to_be_in_viewport(ratio=1)

    own.remove(own.path.parent / "home")  # only long recordings are left, of which a passage says more than the whole
    come_back(own_page)
    button(own_page, "Update").click()
    expect(headings(own_page)).to_contain_text(["Weaker matches", "Neighbours"])


def test_show_more_back_and_reload_keep_the_place(page, files):
    def where():
        return page.evaluate("""[
          document.querySelectorAll(".row").length, document.querySelector(".row.current")?.dataset.key, scrollY,
          document.activeElement.closest("[data-key]")?.dataset.key,
        ]""")

    upload(page, files / "bark.wav")
    rows(page, "Neighbours").nth(3).locator(".names").click()
    (more := button(page, "Show more neighbours")).focus()
    count, *before = where()
    press(page, "Enter")
    expect(rows(page, "Neighbours")).to_have_count(15)
    expect(more).to_be_focused()
    assert where() == [count + 10, *before]

    rows(page, "Neighbours").nth(12).locator(".names").click()
    before = where()
    press(page, "m")
    expect(page.get_by_role("heading", level=1)).not_to_have_text("bark.wav")
    for come_again in (page.go_back, page.reload):
        come_again()
        expect(rows(page, "Neighbours").nth(12)).to_be_focused()
        assert where() == [*before[:2], pytest.approx(before[2], abs=1), before[3]]


def test_the_filter_matches_what_is_printed_whatever_its_accents(page):
    page.goto("/")
    for typed, names in [("field", ["long", "night"]), ("café", ["cafe\u0301"]), ("beyonce flac", ["Beyoncé"])]:
        page.get_by_role("searchbox").fill(typed)
        expect(rows(page, "Library")).to_have_text([re.compile(name) for name in names])


def test_file_names_stay_text(page, studio):
    page.goto("/")
    page.get_by_role("link", name="na\ufffdve.wav").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("na\ufffdve.wav")
    page.get_by_role("link", name="<img src=x").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(rows(page, "Neighbours")).to_have_count(5)
    expect(page.locator("main img:not(.spectrogram)")).to_have_count(0)


def test_the_last_pick_works_again_after_a_refusal_and_after_an_outage(page, studio):
    page.goto("/")
    (entry := page.get_by_role("link", name="dog 1.wav")).click()
    expect(rows(page, "Neighbours")).to_have_count(5)
    upload(page, {"name": "notes.mp3", "mimeType": "audio/mpeg", "buffer": b"only words " * 99})
    expect(page.locator(".failure")).to_contain_text(re.compile("notes.mp3: .*Choose a file"))
    entry.click()
    expect(rows(page, "Neighbours")).to_have_count(5)

    page.route("**/api/**", lambda route: route.abort())
    come_back(page)
    expect(page.locator("#summary")).to_have_text("Not connected")
    (entry := page.get_by_role("link", name="dog 2.wav")).click()
    expect(page.locator(".stage .failure")).to_contain_text(re.compile("earmark serve.*Try again"))
    page.unroute("**/api/**")
    entry.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("dog 2.wav")


def test_failures_are_in_plain_words_and_offer_only_what_can_work(page, tmp_path):
    failure = page.locator(".stage .failure")
    upload(page, {"name": "nothing.wav", "mimeType": "audio/wav", "buffer": b""})
    expect(failure.locator("p")).to_have_text("nothing.wav: the file is empty")
    upload(page, write(tmp_path / "silence.wav", np.zeros(16000)))
    expect(failure).to_contain_text("silent")
    expect(button(page, "Try again")).to_have_count(0)
    for address, cause in {
        "recording=abc": "does not hold that recording",
        "clip=0123": "Choose or record it again",
        "recording=999&start=x": "does not hold that recording",
        "examples=gone": "no such examples",
        "file=/elsewhere/a.wav&sound=z": "does not hold /elsewhere/a.wav",
    }.items():
        page.goto(f"/#search?{address}")
        expect(failure).to_contain_text(cause)
        expect(button(page, "Try again")).to_have_count(0)


def test_a_second_press_of_record_searches_for_the_take(page):
    page.goto("/")
    (record := page.locator(".sources button").last).click()
    expect(page.locator(".elapsed")).to_have_text(re.compile(r"0:0[5-9]|0:[1-5]"))
    expect(record).to_have_text("Stop")
    record.click()
    expect(rows(page, "Copies").first).to_contain_text("monday")
    expect(record).to_have_text("Record")


def test_a_refused_microphone_is_explained(page):
    page.add_init_script("navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotAllowedError' })")
    page.goto("/")
    button(page, "Record").click()
    expect(page.locator(".failure")).to_contain_text("Allow it")
