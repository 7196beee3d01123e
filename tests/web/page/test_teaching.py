"""Marking results, searching again, and keeping and exporting the examples."""

import io
import re
import sys
import zipfile
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from earmark import Library, extras, read_examples
from tests.encoders.conftest import install  # noqa: F401 (a fixture)
from tests.kinds import write_kinds
from tests.sounds import RATE, words
from tests.web.page.driving import (
    asked,
    audio_of,
    button,
    downloaded,
    drop,
    hear,
    press,
    pressed,
    rows,
    search_for,
    table_rows,
    upload,
)
from tests.web.page.studio import serving


def tally(page):
    return page.get_by_role("region", name="Teaching")


def export(page, what, form):
    page.get_by_text(f"Export {what}").click()
    return downloaded(page, button(page, form).click)


def test_rounds_of_review_by_key(page, studio, files):
    upload(page, files / "bark.wav")
    found = rows(page, "Similar passages")
    expect(found.first).to_be_visible()
    judged = [found.nth(n).get_attribute("data-key") for n in range(3)]
    press(page, "j", "y", "y", "n", "y", "k")
    pressed(button(found.nth(3), "Right"))
    press(page, "u")
    expect(tally(page)).to_contain_text("3 right, 1 wrong saved as “bark”")
    page.reload()
    pressed(button(found.nth(1), "Right"))
    pressed(button(found.nth(2), "Wrong"))
    pressed(button(found.nth(3), "Right"), False)

    with page.expect_request("**/api/search?*") as request:
        press(page, "r")
    assert (request.value.url.count("&like="), request.value.url.count("&unlike=")) == (3, 1)
    expect(rows(page, "Right")).to_have_count(3)
    expect(found.first).to_be_visible()
    second_round = found.evaluate_all("rows => rows.map(row => row.dataset.key)")
    assert not set(judged) & set(second_round)
    assert hear(page, button(rows(page, "Right").last, "Play").click)[0].startswith("/api/clips/")

    page.get_by_label("Name of these examples").fill("Dogs")
    press(page, "Enter", "j", "y", "r")
    expect(page).to_have_title("Dogs, round 3 · earmark")
    expect(rows(page, "Right")).to_have_count(4)
    page.go_back()
    expect(page).to_have_title("Dogs, round 2 · earmark")
    pressed(button(found.first, "Right"))
    assert found.evaluate_all("rows => rows.map(row => row.dataset.key)") == second_round

    page.goto("about:blank")
    page.goto("/")
    rows(page, "Saved examples").filter(has_text="Dogs").click()
    button(rows(page, "Wrong"), "Take out").click()
    expect(rows(page, "Wrong")).to_have_count(0)
    button(page, "Undo").click()
    expect(rows(page, "Wrong")).to_have_count(1)
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.get_by_role("region", name="Saved examples")).to_be_hidden()


def test_examples_and_results_are_exported_as_tables_that_are_read_back(page, studio, files, tmp_path):
    search_for(page, studio, "dog 0.wav", start=0.01, end=1)
    found = rows(page, "Similar passages")
    button(found.filter(has_text="dog 2.wav"), "Wrong").click()
    expect(tally(page)).to_contain_text("1 right, 1 wrong")
    results = table_rows(export(page, "results", "CSV")[1])
    assert len(results) > found.count()
    assert [row["file"] for row in results if row["wanted"] == "no"] == [str(files / "home/Effects/dogs/dog 2.wav")]
    name, packed = export(page, "results", "Audacity")
    assert (name, "dog 2.txt" in zipfile.ZipFile(io.BytesIO(packed)).namelist()) == ("dog 0 results.zip", True)

    button(page, "Search again").click()
    page.get_by_label("Name of these examples").fill('=Hund/"é"')
    press(page, "Enter")
    name, content = export(page, "examples", "CSV")
    assert (name, table_rows(content)[0]["label"]) == ("=Hund__é_ examples.csv", '\'=Hund/"é"')
    (tmp_path / name).write_bytes(content)
    zipfile.ZipFile(io.BytesIO(export(page, "examples", "Raven")[1])).extractall(tmp_path / "raven")
    for tables in ([tmp_path / name], list((tmp_path / "raven").iterdir())):
        (read,) = read_examples(*tables)
        assert [(one.clip.name, one.start, one.end) for one in read.like] == [("dog 0.wav", 0.01, 1)]
        assert ([one.clip.name for one in read.unlike], read.label) == (["dog 2.wav"], '=Hund/"é"')


def test_several_dropped_files_are_examples_and_each_is_accounted_for(page, studio, files, tmp_path):
    (tmp_path / "notes.txt").write_text("only words " * 99)
    page.goto("/")
    expect(page.locator(".welcome")).to_be_visible()
    drop(page, files / "bark.wav", tmp_path / "notes.txt", files / "home/Effects/dogs/dog 0.wav")
    expect(rows(page, "Right")).to_have_text([re.compile("dog 0.wav"), re.compile("bark.wav")])
    expect(page.locator(".notice")).to_contain_text("notes.txt")
    expect(rows(page, "Similar passages").filter(has_text="dogs")).to_have_count(5)

    search_for(page, studio, "night.wav", start=6, end=7.5)
    page.get_by_text("Add to examples").click()
    button(page.locator(".menu"), "bark.wav").click()
    page.get_by_role("link", name="Search for them").click()
    assert hear(page, button(rows(page, "Right").filter(has_text="night"), "Play").click) == (
        audio_of(studio, "night.wav"),
        {"start": 6, "end": 7.5},
    )


def test_two_tabs_keep_each_others_marks(page, files):
    upload(page, files / "bark.wav")
    button(rows(page, "Similar passages").first, "Right").click()
    page.wait_for_url(re.compile("examples="))
    (other := page.context.new_page()).goto(page.url)
    button(rows(other, "Similar passages").nth(1), "Wrong").click()
    button(rows(page, "Similar passages").nth(2), "Right").click()
    for one in (page, other):
        expect(tally(one)).to_contain_text("3 right, 1 wrong")
        pressed(button(rows(one, "Similar passages").nth(1), "Wrong"))


def test_a_mark_is_neither_shown_nor_left_behind_until_it_is_saved(page, files):
    held = []
    upload(page, files / "bark.wav")
    page.route("**/passages?*", lambda route: route.abort(), times=1)
    (right := button(rows(page, "Similar passages").first, "Right")).click()
    expect(page.locator(".notice")).to_contain_text("does not answer")
    pressed(right, False)
    page.route("**/passages?*", lambda route: held.append(route), times=1)
    right.click()
    with page.expect_event("dialog") as question:
        page.close(run_before_unload=True)
    question.value.dismiss()
    while not held:
        page.evaluate("0")
    held[0].continue_()
    expect(tally(page)).to_contain_text("2 right, 0 wrong")


@pytest.fixture
def spoken(monkeypatch):
    """Each text and its voices, as they reach a stand-in for the synthesiser."""
    spoken = []

    def takes(text, voices):
        spoken.append((text, list(voices)))
        return [(words(1, 1), RATE)]

    monkeypatch.setitem(sys.modules, "earmark.synthesis.takes", SimpleNamespace(takes=takes))
    monkeypatch.setitem(extras._MODULES, "say", ())
    return spoken


def test_typed_words_are_found_and_go_with_their_examples(page, spoken):
    page.goto("/")
    page.get_by_label("Language").fill("de")
    page.get_by_label("Words that are said").fill("<b>Hund</b> & Katze")
    press(page, "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("“<b>Hund</b> & Katze”")
    expect(page.locator(".row").first).to_contain_text(re.compile(r"night.wav.*0:5[89]"))
    assert asked(page) == {"say": "<b>Hund</b> & Katze", "voice": "de"}
    spoken.clear()
    with page.expect_response(re.compile("/api/search.*unlike=")):
        press(page, "j", "n", "r")
    expect(page.locator(".examples")).to_contain_text("Together with “<b>Hund</b> & Katze”")
    assert spoken[0] == ("<b>Hund</b> & Katze", ["de"])


def test_a_description_finds_passages_and_whole_recordings(visit, install, tmp_path):  # noqa: F811
    (library := Library()).add(write_kinds(tmp_path / "kinds", each=3), encoder="bands", jobs=1)
    with serving(library) as address:
        (page := visit(address)).goto("/")
        page.get_by_label("What the text is").select_option("Description")
        page.get_by_label("Describe a sound").fill("hiss")
        press(page, "Enter")
        for section in ("Similar passages", "Neighbours"):
            expect(rows(page, section).first.locator(".names")).to_contain_text("hiss")
        with page.expect_response(re.compile("/api/search.*like=.*describe=hiss")) as answer:
            press(page, "j", "y", "r")
        assert [match["path"].split("/")[-2] for match in answer.value.json()][:2] == ["hiss"] * 2
        page.close()


def test_there_is_no_box_for_text_without_the_extras(page, monkeypatch):
    monkeypatch.setattr(Library, "text_searches", lambda _: [])
    page.goto("/")
    expect(page.locator(".welcome")).to_be_visible()
    expect(page.locator(".typed")).to_be_hidden()
