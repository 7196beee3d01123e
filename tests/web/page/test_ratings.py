"""Rating results, and the listening test."""

import re

from playwright.sync_api import expect

from earmark.storage.ratings import RatingStore
from tests.web.page.driving import button, downloaded, hear, press, rows, search_for, tab, table_rows, upload


def stored(studio):
    return [(rating.listener, rating.score) for rating in RatingStore(studio.path).all()]


def type_name(page, name):
    page.get_by_label("Your name").fill(name)
    press(page, "Enter")


def hear_pair(page):
    """A short sound may end before its clock is seen to move, so the scale's buttons tell."""
    expect(page.locator(".pad.a")).to_be_visible()
    hear(page, lambda: press(page, "a"))
    press(page, "b")
    expect(button(page, "3 Similar")).to_be_enabled()


def rate_pair(page, score):
    hear_pair(page)
    with page.expect_response("**/api/pair?*"):
        press(page, str(score))


def test_results_are_rated_by_mouse_and_by_key(page, files):
    upload(page, files / "jingle.au")
    copy, neighbour = rows(page, "Copies").first, rows(page, "Neighbours").last
    button(copy, "4: Almost the same").click()
    expect(copy).to_contain_text("You: almost the same")
    button(neighbour, "Play").click()
    for key, caption in [("3", "You: similar"), ("0", "How alike?"), ("1", "You: not similar")]:
        press(page, key)
        expect(neighbour).to_contain_text(caption)
    page.reload()
    expect(copy).to_contain_text("You: almost the same")
    expect(neighbour).to_contain_text("You: not similar")
    tab(page, "Listening test")
    exported = table_rows(downloaded(page, page.get_by_role("link", name="Export ratings").click)[1])
    assert [(row["score"], row["set"]) for row in exported] == [("4", "results"), ("1", "results")]


def test_identical_files_share_a_rating_that_outlasts_a_reload(page, studio, files):
    upload(page, files / "home/Effects/birds/=1+1.wav")
    button(page, "Show more neighbours").click()
    twins, itself = (rows(page, "Neighbours").filter(has_text=name) for name in ("twin", "=1+1.wav"))
    button(itself, "4: Almost").click()
    button(twins.first, "3: Similar").click()
    expect(twins).to_contain_text(["You: similar"] * 2)
    with page.expect_response("**/api/ratings?*"):
        button(twins.last, "3: Similar").click()
    page.reload()
    expect(itself).to_contain_text("You: almost the same")
    expect(twins).to_contain_text(["You: similar"] * 2)
    assert stored(studio) == [("", 4), ("", 3)]

    search_for(page, studio, "=1+1.wav")
    button(twins.last, "Take the rating back").click()
    expect(twins).to_contain_text(["How alike?"] * 2)
    assert stored(studio) == [("", 4)]


def test_a_name_takes_the_earlier_ratings_along_in_every_tab(page, studio):
    search_for(page, studio, "dog 0.wav")
    button(nearest := rows(page, "Neighbours").first, "3: Similar").click()
    expect(nearest).to_contain_text("You: similar")
    (other := page.context.new_page()).goto("/#listen")
    type_name(other, "Ann")
    expect(nearest).to_contain_text("Ann: similar")
    button(nearest, "2: A little").click()
    expect(nearest).to_contain_text("Ann: a little similar")
    assert stored(studio) == [("Ann", 2)]

    tab(page, "Listening test")
    type_name(page, "Anne")
    expect(other.get_by_label("Your name")).to_have_value("Anne")
    rate_pair(other, 1)
    assert stored(studio) == [("Ann", 2), ("Anne", 1)]
    button(page, "They are mine").click()
    expect(page.locator(".harvest")).to_contain_text("“Anne” now has the 1 rating made before")
    button(page, "They are not mine").click()
    expect(page.locator(".tally")).to_have_text("2 ratings in the library, 1 by you")


def test_a_new_listener_gets_a_new_pair_and_the_keys_go_on(page, studio):
    page.goto("/#listen")
    type_name(page, "Ann")
    rate_pair(page, 4)
    hear_pair(page)
    with page.expect_response("**/api/pair?*listener=Ben"):
        type_name(page, "Ben")
    expect(button(page, "3 Similar")).to_be_disabled()
    press(page, "1", "0")
    rate_pair(page, 2)
    assert stored(studio) == [("Ann", 4), ("Ben", 2)]
    expect(page.locator(".harvest pre")).to_contain_text(f"serve --model mine.json --library {studio.path}")


def test_a_blind_pair_is_heard_before_it_is_rated(page, studio):
    page.goto("/#listen")
    expect(button(page, "3 Similar")).to_be_disabled()
    press(page, "1", "Space")
    expect(button(page, "3 Similar")).to_be_enabled()
    assert not re.search(r"\.(wav|mp3|aiff|ogg|flac)|\d:\d\d", page.locator("body").inner_text())
    press(page, "3")
    expect(page.locator(".tally")).to_contain_text("1 rating")
    assert [(rating.score, rating.set) for rating in RatingStore(studio.path).all()] == [(3, "blind")]


def test_undo_is_for_the_rating_being_saved_and_can_be_tried_again(page, studio):
    page.goto("/#listen")
    rate_pair(page, 1)
    hear_pair(page)
    held = []
    page.route("**/api/ratings?*", lambda route: held.append(route), times=1)
    page.route("**/api/ratings/*", lambda route: route.abort(), times=1)
    with page.expect_request("**/api/ratings?*"):
        press(page, "2")
    press(page, "0")
    while not held:
        page.evaluate("0")
    held[0].continue_()
    expect(page.locator(".notice")).to_contain_text("does not answer")
    assert stored(studio) == [("", 1), ("", 2)]
    button(page, "Undo").click()
    expect(page.locator(".tally")).to_contain_text("1 rating ")
    assert stored(studio) == [("", 1)]
