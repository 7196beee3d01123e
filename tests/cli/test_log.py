import csv
import io
import json

import numpy as np
import pytest

import earmark
from tests.sounds import cut, music, words, write

SPOT = music(8, seed=1)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("log")
    earmark.Library(home / "library").add(write(home / "spot.wav", SPOT), jobs=1)
    write(home / "=2026-03-01_0600.wav", np.concatenate([words(3), SPOT, cut(SPOT, 0, 5), words(3, seed=1)]))
    write(home / "talk.wav", words(3))
    return home


@pytest.fixture
def log(run, home, monkeypatch):
    monkeypatch.chdir(home)
    return lambda *words, **options: run("log", *words, "--library", "library", **options)


def test_json_has_the_fields_of_a_copy_and_the_clock(log):
    result = log("=2026-03-01_0600.wav", "--json", "--started", "2026-03-01 05:59:59.5+01:00")
    whole, short = map(json.loads, result.stdout.splitlines())
    assert (whole["query"], whole["same"], whole["complete"]) == ("=2026-03-01_0600.wav", True, True)
    assert (whole["clock_start"][:19], whole["clock_start"][-6:]) == ("2026-03-01T06:00:02", "+01:00")
    assert (short["complete"], short["heard"]) == (False, pytest.approx(5 / 8, abs=0.05))


def test_csv_keeps_a_name_as_text_and_has_totals(log):
    rows = list(csv.DictReader(io.StringIO(log("=2026-03-01_0600.wav", "--format", "csv").stdout)))
    assert [(row["query"], row["clock_start"]) for row in rows] == [("'=2026-03-01_0600.wav", "")] * 2
    result = log("=2026-03-01_0600.wav", "--format", "csv", "--totals", "--name-pattern", "%Y-%m-%d_%H%M")
    (total,) = csv.DictReader(io.StringIO(result.stdout))
    assert [total[name] for name in ("day", "airings", "complete", "cut_short")] == ["2026-03-01", "2", "1", "1"]


@pytest.mark.parametrize("name", ["=2026-03-01_0600.wav", "-"])
def test_a_table_has_one_heading(log, home, name):
    heading, whole, short = log(name, stdin=(home / "=2026-03-01_0600.wav").read_bytes()).stdout.splitlines()
    assert heading.index("airing") == whole.index("complete") == short.index("cut short")


def test_a_live_search_has_one_heading(run, home):
    result = run(
        "search", "-", "--same", "--library", home / "library", stdin=(home / "=2026-03-01_0600.wav").read_bytes()
    )
    assert [line.split()[1] for line in result.stdout.splitlines()] == ["match", "copy", "copy"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["talk.wav"], 1, "No airings"),
        (["gone.wav", "talk.wav"], 2, "gone.wav: it cannot be read"),
        (["talk.wav", "--started", "noon"], 2, "not a date and time"),
        (["talk.wav", "--started", "2026-03-01", "--name-pattern", "%Y%m%d"], 2, "not both"),
        (["talk.wav", "-"], 2, "alone"),
    ],
)
def test_the_status_and_the_message_say_what_happened(log, words, status, message):
    result = log(*words)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr
