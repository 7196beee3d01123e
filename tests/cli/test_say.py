"""`search --say`, with a stand-in for Piper that gives each text its own syllables."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from earmark import extras
from tests.sounds import RATE, noise, words, write

WORDS = {"pound key": words(0.8, seed=1), "and/or": words(0.8, seed=2)}


@pytest.fixture
def asked(tmp_path, library_path, monkeypatch):
    """Each text and its voices, as they reach the synthesiser. The library has each text's sound once."""
    asked = []

    def takes(text, voices):
        asked.append((text, list(voices)))
        return [(WORDS[text], RATE)]

    monkeypatch.setitem(sys.modules, "earmark.synthesis.takes", SimpleNamespace(takes=takes))
    monkeypatch.setitem(extras._MODULES, "say", ())
    talk = np.concatenate([noise(2) / 50, WORDS["pound key"], noise(2.2) / 50, WORDS["and/or"], noise(2) / 50])
    earmark.Library(library_path).add(write(tmp_path / "audio" / "talk.wav", talk), jobs=1)
    return asked


def test_each_text_is_a_query_and_has_no_copies(run, asked):
    result = run("search", "--say", "pound key", "--say", "and/or", "--voice", "de", "--top", 1, "--json")
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(one["query"], round(one["start"]), one["same"]) for one in found] == [
        ("pound key", 2, False),
        ("and/or", 5, False),
    ]
    assert sorted(asked) == [("and/or", ["de"]), ("pound key", ["de"])]
    assert "\tand/or in talk.wav" in run("search", "--say", "and/or", "--format", "labels").stdout


def test_words_are_joined_by_results_that_are_marked(asked):
    library, stages = earmark.Library(), []
    (best,) = library.search(say="pound key", voice="de", top=1, explain=stages.append)
    assert (asked, library.text_searches()) == ([("pound key", ["de"])], ["say"])
    assert "events" not in [stage.name for stage in stages]
    for marked in (library.search(best, say="pound key", min_score=1), library.search(say="pound key", unlike=best)):
        assert all(match.query == "pound key" and abs(match.start - best.start) > 0.3 for match in marked)


def test_without_the_extra_the_message_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(extras._MODULES, "say", ("a_package_that_is_missing",))
    result = run("search", "--say", "pound key")
    assert (result.exit_code, earmark.Library().text_searches()) == (2, [])
    assert "pip install 'earmark[say]'" in result.stderr


@pytest.mark.parametrize("options", [("--say", "a", "--same"), ("--say", "a", "--end", 1), ("a.wav", "--voice", "de")])
def test_options_that_do_not_go_together_are_refused(run, options):
    result = run("search", *options)
    assert result.exit_code == 2
    assert options[-1 if "--same" in options else -2] in result.stderr.partition("Error:")[2]


def test_a_missing_clip_that_looks_like_words_gets_a_hint(run, asked):
    names = ["pound key", "Dr. Müller", "clip.wav", "takes/one", "take_1", "0042"]
    lines = run("search", *names).stderr.splitlines()
    assert ["--say" in line for line in lines] == [True, True, False, False, False, False]
    assert "--say 'pound key'" in lines[0]
