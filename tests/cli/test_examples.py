"""Teaching `search` by examples, and getting its results back into the tools that the examples came from."""

import json
import re
from pathlib import Path

import pytest
import soundfile
from click.testing import _NamedTextIOWrapper

import earmark
from tests.animals import ambience, placed, trill, yaps
from tests.sounds import music, write


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    write(folder / "audio/monday.wav", placed(ambience(16), {2: yaps(1), 7: trill(1), 12: yaps(2)}))
    write(folder / "audio/tuesday.wav", placed(ambience(40, seed=1), {n: trill(n) for n in range(2, 38, 3)}))
    for name, sound in {"yap-1": yaps(8), "trill": trill(99), "song": music(2)}.items():
        write(folder / f"{name}.wav", sound)
    earmark.Library(folder / "library").add(folder / "audio")
    return folder


@pytest.fixture(autouse=True)
def _in_the_folder(folder, library_path, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("EARMARK_LIBRARY", str(folder / "library"))


def places(result):
    rows = map(json.loads, result.stdout.splitlines())
    return sorted((row["query"], Path(row["path"]).stem, round(row["start"])) for row in rows)


def test_clips_together_are_one_query(run):
    words = "yap-1.wav", "trill.wav", "--together", "--unlike", "song.wav"
    found = places(run("search", *words, "--under", "audio/monday.wav", "--json"))
    assert found == [("yap-1.wav + trill.wav", "monday", second) for second in (2, 7, 12)]


def test_each_label_of_a_track_is_a_query(run, tmp_path):
    (tmp_path / "labels.txt").write_text("2\t3.3\tfox\n7\t8\twren\n")
    found = places(run("search", "audio/monday.wav", "--examples", tmp_path / "labels.txt", "--top", 20, "--json"))
    assert found == [("fox", "monday", 12), *(("wren", "tuesday", second) for second in range(2, 38, 3))]


@pytest.mark.parametrize(("form", "suffix"), [("labels", ".txt"), ("raven", ".Table.1.selections.txt")])
def test_annotations_go_to_a_file_for_each_recording_and_can_be_read_back(run, tmp_path, form, suffix):
    words = "search", "trill.wav", "--top", 20, "--format", form
    mixed = run(*words)
    assert (mixed.exit_code, mixed.stdout) == (2, "")
    assert "--output" in mixed.stderr
    (tmp_path / f"tuesday{suffix}").write_text("reviewed")
    assert run(*words, "--output", tmp_path).exit_code == 0
    assert (tmp_path / f"tuesday{suffix}").read_text() == "reviewed"
    marked = re.sub(r"\t$", "\tyes", (tmp_path / f"tuesday (2){suffix}").read_text(), flags=re.M)
    (tmp_path / "marked.txt").write_text(re.sub(r" in tuesday.*", "", marked))
    sets = earmark.read_examples(tmp_path / "marked.txt", recording="audio/tuesday.wav")
    assert sorted(round(example.start) for one in sets for example in one.like) == list(range(2, 38, 3))
    printed, saved = run(*words, "--under", "audio/monday.wav").stdout, (tmp_path / f"monday{suffix}").read_text()
    assert printed.rpartition("trill.wav")[0] == saved.rpartition("trill.wav")[0] != ""


def test_results_in_csv_are_a_table_of_examples(run, tmp_path):
    (tmp_path / "found.csv").write_text(run("search", "trill.wav", "--format", "csv").stdout)
    assert len(places(run("search", "--examples", tmp_path / "found.csv", "--json"))) == 3


def test_a_folder_stands_for_its_tables(run, folder, tmp_path):
    assert "no .csv or .txt file" in run("search", "--examples", tmp_path).stderr
    for name, row in {"a.csv": "2,3.3,fox", "b.TXT": "7,8,wren", "._a.csv": "no table"}.items():
        (tmp_path / name).write_text(f"file,start,end,label\n{folder}/audio/monday.wav,{row}\n")
    found = places(run("search", "--examples", tmp_path, "--top", 1, "--json"))
    assert [place[:2] for place in found] == [("fox", "monday"), ("wren", "tuesday")]


def test_a_table_has_times_in_the_clip_only_if_there_is_one_clip(run):
    assert "in the clip" in run("search", "trill.wav").stdout
    together = run("search", "trill.wav", "yap-1.wav", "--together").stdout
    assert ("monday.wav" in together, "in the clip" in together) == (True, False)


def test_a_list_that_was_cut_at_ten_says_so(run):
    assert "more passed" in run("search", "trill.wav").stderr
    assert "more passed" not in run("search", "yap-1.wav").stderr


def test_only_a_terminal_shows_weak_matches(run, monkeypatch):
    assert run("search", "song.wav").stdout == ""
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda self: True)
    table, lines = run("search", "song.wav"), run("search", "song.wav", "--json")
    assert (table.exit_code, table.stdout.count(" weak ")) == (1, 3)
    assert (lines.exit_code, lines.stdout) == (1, "")


def test_padding_stops_at_the_ends_of_the_recording(run, tmp_path):
    result = run("search", "trill.wav", "--under", "audio/monday.wav", "--extract", tmp_path, "--pad", 7.5, "--json")
    assert soundfile.info(next(tmp_path.glob("*.wav"))).duration == pytest.approx(
        json.loads(result.stdout)["end"] + 7.5
    )


@pytest.mark.parametrize(
    "words",
    [[], ["trill.wav", "--pad", 1], ["trill.wav", "--output", "x"], ["trill.wav", "--same", "--unlike", "song.wav"]],
)
def test_options_that_do_not_fit_are_refused(run, words):
    assert run("search", *words).exit_code == 2
