"""The page while its library is indexed, rebuilt or replaced."""

import re
import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect

from earmark import Library
from earmark.storage.catalogue import ARRAYS, CATALOGUE
from tests.animals import trill
from tests.sounds import write
from tests.web.page.driving import audio_of, button, come_back, hear, press, rows, search_for, tab
from tests.web.page.studio import SONG, recording, serving, tagged


def test_the_map_follows_by_itself(own_page, own):
    own_page.goto("/#map")
    effects = own_page.locator(".legend li").filter(has_text="Effects")
    expect(effects).to_have_text("Effects12")
    press(own_page, "ArrowDown")
    chosen = own_page.locator(".row.current").get_attribute("data-key")
    write(own.path.parent / "home/Effects/birds/new.wav", trill(20))
    own.add(jobs=1)
    expect(effects).to_have_text("Effects13")
    expect(own_page.locator(".row.current")).to_have_attribute("data-key", chosen)


def test_duplicates_and_repeats_follow_deleting_and_renaming(own_page, own):
    page, songs = own_page, own.path.parent / "home/Music"
    own.add(jobs=1)  # until it has seen the copies, the library takes a missing file for an unplugged one
    page.goto("/#duplicates")
    expect(page.locator(".row.lead").filter(has_text="song.flac")).to_be_visible()
    (songs / "Albums/song.flac").unlink()
    come_back(page)
    expect(gone := page.locator(".row").filter(has_text="song.flac")).to_contain_text("The file is missing")
    expect(page.locator(".row.lead").filter(has_text="song.mp3")).to_be_visible()
    expect(gone.get_by_role("link", name="Download")).to_have_count(0)

    (songs / "Albums/two pieces.wav").rename(songs / "Albums/medley.wav")
    own.add(jobs=1)
    come_back(page)
    expect(page.locator(".path").filter(has_text="medley.wav")).to_be_visible()
    expect(gone).to_have_count(0)

    tab(page, "Repeats")
    expect(monday := page.locator(".row").filter(has_text="monday again")).to_be_visible()
    own.remove(songs / "monday again.mp3")
    come_back(page)
    expect(monday).to_have_count(0)


def test_results_say_that_they_are_stale_and_take_new_names(own_page, own):
    page, dogs = own_page, own.path.parent / "home/Effects/dogs"
    search_for(page, own, "dog 0.wav")
    found = rows(page, "Similar passages")
    expect(found.filter(has_text="dog 2.wav")).to_be_visible()
    for old, new in [("dog 0.wav", "clip.wav"), ("dog 1.wav", "renamed.wav")]:
        (dogs / old).rename(dogs / new)
    own.add(jobs=1)
    come_back(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("clip.wav")
    expect(found.filter(has_text="renamed.wav")).to_be_visible()
    expect(rows(page, "Library").filter(has_text="renamed.wav")).to_be_visible()

    (dogs / "dog 2.wav").unlink()
    own.add(jobs=1)
    come_back(page)
    expect(found.filter(has_text="dog 2.wav")).to_contain_text("No longer in the library")
    expect(page.locator(".updating")).to_contain_text("The library has changed since this search")
    button(page, "Update").click()
    expect(found.filter(has_text="renamed.wav")).to_be_visible()
    expect(found.filter(has_text="dog 2.wav")).to_have_count(0)
    expect(page.locator(".updating")).to_be_hidden()


def test_a_bookmark_outlasts_new_tags_a_rename_and_a_rebuilt_library(own_page, own):
    page, song = own_page, recording(own, "song.flac")
    page.goto(f"/#search?recording={song.id}&start=1&end=4")
    expect(rows(page, "Copies").first).to_be_visible()
    bookmark = page.url
    assert "recording=" not in bookmark

    tagged(song.path, SONG, title="New title")
    own.add(jobs=1)
    page.goto("about:blank")
    page.goto(bookmark)
    expect(page).to_have_title(re.compile(r"New title · 0:01.00 . 0:04.00"))
    bookmark = page.url

    page.goto("about:blank")
    song.path.rename(song.path.with_name("moved.flac"))
    (own.path / CATALOGUE).unlink()
    shutil.rmtree(own.path / ARRAYS)
    own.add(song.path.parent, jobs=1)
    page.goto(bookmark)
    assert hear(page, button(page, "Play the clip").click) == ("/api/recordings/1/audio", {"start": 1, "end": 4})


def test_old_rows_never_play_another_librarys_files(visit, studio, tmp_path):
    dogs, birds = (studio.path.parent / "home/Effects" / name for name in ("dogs", "birds"))
    (first := Library(tmp_path / "first")).add(dogs, jobs=1)
    (second := Library(tmp_path / "second")).add(birds, jobs=1)
    with serving(first) as address:
        page = visit(address)
        search_for(page, first, "dog 0.wav")
        expect(rows(page, "Neighbours")).to_have_count(5)
        page.route("**/api/library?*", lambda route: route.abort())  # the page has not noticed yet
    with serving(second, urlsplit(address).port):
        with page.expect_response("**/audio?*") as audio:
            button(rows(page, "Neighbours").first, "Play").click()
        assert audio.value.status == 412
        page.unroute("**/api/library?*")
        come_back(page)
        expect(page.locator(".stage .failure")).to_contain_text(re.compile("does not hold .*dog 0.wav"))
        assert page.evaluate("heard") == []

        tab(page, "Map")
        expect(page.locator(".legend")).to_have_text("birds6")
        shutil.rmtree(second.path)
        first.path.rename(second.path)  # the same server, with the same ids for other sounds
        come_back(page)
        expect(page.locator(".legend")).to_have_text("dogs6")
        played = hear(page, lambda: press(page, "ArrowDown"))[0]
        assert played == audio_of(second, page.locator(".row h3").inner_text())
        page.close()
