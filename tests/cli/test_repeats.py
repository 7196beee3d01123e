import json

import numpy as np
import pytest

from tests.library.shelves import analyse_here
from tests.sounds import music, write


@pytest.fixture
def shows(run, tmp_path, monkeypatch):
    """Three recordings that have one jingle of 4 s, at 1, 2 and 3 s."""
    analyse_here(monkeypatch)
    monkeypatch.chdir(tmp_path)
    paths = [write(tmp_path / f"shows/{n}.wav", np.r_[music(n, n), music(4, 9), music(2, 10 + n)]) for n in (1, 2, 3)]
    run("index", "shows")
    return paths


def test_the_table_and_the_json_show_each_place(run, shows):
    result = run("repeats")
    title, headings, *rows = result.stdout.strip().splitlines()
    assert (result.exit_code, result.stderr) == (0, "1 repeat.\n")
    assert " s at 3 places, " in title
    assert headings.split() == ["start", "end", "recording"]
    assert [row[-5:] for row in rows] == ["1.wav", "2.wav", "3.wav"]

    (repeat,) = map(json.loads, run("repeats", "--json").stdout.splitlines())
    assert repeat["seconds"] == pytest.approx(4, abs=0.3)
    assert [place["path"] for place in repeat["places"]] == list(map(str, shows))
    times = [(place["start"], place["end"]) for place in repeat["places"]]
    assert times == [pytest.approx((start, start + 4), abs=0.3) for start in (1, 2, 3)]


def test_an_extracted_repeat_is_a_spot_and_comes_from_a_file_that_is_there(run, shows, tmp_path):
    clearest = shows.pop(json.loads(run("repeats", "--json").stdout)["clearest"])
    clearest.unlink()
    assert run("repeats", "--extract", "spots").exit_code == 0
    (spot,) = (tmp_path / "spots").iterdir()
    run("index", "spots")
    (match,) = map(json.loads, run("search", shows[1], "--same", "--under", "spots", "--json").stdout.splitlines())
    assert match["path"] == str(spot)
    assert match["query_start"] == pytest.approx(int(shows[1].stem), abs=0.3)

    for path in shows:
        path.unlink()
    result = run("repeats", "--under", "shows", "--extract", "spots")
    assert result.exit_code == 2
    assert "Repeat 1 was not extracted" in result.stderr


@pytest.mark.usefixtures("shows")
def test_no_repeat_is_status_1_and_a_bad_length_is_an_error(run):
    result = run("repeats", "--min-seconds", "5", "--json")
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", "Nothing of 5 s or more recurs.\n")
    result = run("repeats", "--min-seconds", "0.2")
    assert result.exit_code == 2
    assert "1 second or more" in result.stderr
