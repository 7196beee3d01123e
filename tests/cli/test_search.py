import csv
import io
import json
import os

import numpy as np
import pytest
import soundfile

import earmark
from earmark.library import copy_workers
from tests.sounds import RATE, cut, music, noise, write

SONG = music(75, seed=1)
NAME = "=SUM(1) [red]\x1b[2J.flac"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    earmark.Library(home / "library").add(write(home / "audio" / NAME, np.column_stack([SONG, SONG / 2])).parent)
    write(home / "=clip.wav", cut(SONG, 62, 66))
    write(home / "noise.wav", noise(2))
    write(home / "silence.wav", np.zeros(RATE))
    (home / "broken.mp3").write_text("not audio")
    return home


@pytest.fixture
def search(run, home, monkeypatch):
    monkeypatch.chdir(home)
    return lambda *words, **options: run("search", *words, "--library", "library", **options)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_first_search_is_one_command(run, home):
    result = run("search", home / "=clip.wav", "--in", home / "audio", "--json")
    best = lines(result)[0]
    assert result.exit_code == 0
    assert (best["query"], best["path"], best["same"]) == (str(home / "=clip.wav"), str(home / "audio" / NAME), True)
    times = [best[name] for name in ("start", "end", "query_start", "query_end", "tempo", "pitch")]
    assert times == pytest.approx([62, 66, 0, 4, 1, 0], abs=0.1)


def test_the_table_shows_times_and_names_as_text(search):
    shown = search("=clip.wav", "--same").stdout
    assert "1:02.0" in shown
    assert "audio/=SUM(1) [red]\\x1b[2J.flac" in shown


def test_a_name_in_csv_is_no_formula(search):
    (row,) = csv.DictReader(io.StringIO(search("=clip.wav", "--same", "--format", "csv").stdout))
    assert row["query"] == "'=clip.wav"
    assert float(row["start"]) == pytest.approx(62, abs=0.1)


def test_a_name_that_is_not_utf_8_keeps_its_bytes_in_csv(search, home):
    name = os.fsdecode(b"caf\xe9.wav")
    (home / name).write_bytes((home / "=clip.wav").read_bytes())
    assert b"\ncaf\xe9.wav," in search(name, "--same", "--format", "csv").stdout_bytes


@pytest.mark.parametrize(("form", "times"), [("labels", [62, 66]), ("clip-labels", [0, 4])])
def test_labels_have_three_fields(search, form, times):
    start, end, text = search("=clip.wav", "--same", "--format", form).stdout.split("\t")
    assert [float(start), float(end)] == pytest.approx(times, abs=0.1)
    assert "\\x1b[2J.flac" in text


def test_extract_writes_the_passage_and_never_over_a_file(search, tmp_path):
    for _ in range(2):
        (match,) = lines(search("=clip.wav", "--same", "--json", "--extract", tmp_path / "out"))
    files = list((tmp_path / "out").iterdir())
    assert len(files) == 2
    sound, _ = soundfile.read(files[0])
    np.testing.assert_allclose(sound[:RATE, 0], cut(SONG, match["start"], match["end"])[:RATE], atol=1e-3)


def test_by_time_gives_a_log(search, tmp_path):
    programme = write(tmp_path / "programme.wav", np.concatenate([cut(SONG, 50, 53), noise(3), cut(SONG, 10, 20)]))
    for words, starts in (([], [10, 50]), (["--by-time"], [50, 10])):
        found = lines(search(programme, "--same", "--json", *words))
        assert [match["start"] for match in found] == pytest.approx(starts, abs=0.3)


def test_times_may_be_typed_as_on_a_clock(search):
    (match,) = lines(search("=clip.wav", "--same", "--json", "--start", "0:00:01.5", "--end", "0:03.5"))
    assert (match["query_start"], match["start"], match["end"]) == pytest.approx((1.5, 63.5, 65.5), abs=0.1)


@pytest.mark.parametrize("same", [[], ["--same"]])
def test_standard_input_is_a_clip(search, home, same):
    result = search("-", "--json", *same, stdin=(home / "=clip.wav").read_bytes())
    assert lines(result)[0]["start"] == pytest.approx(62, abs=0.1)


@pytest.mark.parametrize(("clip", "message"), [("noise.wav", "nothing scores 2.5"), ("silence.wav", "is silent")])
def test_nothing_found_is_status_1(search, clip, message):
    result = search(clip, "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_bad_clip_is_reported_and_the_rest_run(search):
    result = search("broken.mp3", "missing.wav", "silence.wav", "=clip.wav", "--same", "--json")
    assert result.exit_code == 2
    assert [match["query"] for match in lines(result)] == ["=clip.wav"]
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == ["broken.mp3", "missing.wav", "silence.wav"]


def test_explain_goes_to_stderr(search):
    result = search("=clip.wav", "--json", "--explain", "--cascade", "candidates=5", "--cascade", "score=s1")
    assert lines(result)
    assert all(name in result.stderr for name in ("copies", "0 index", "1 means", "2 DTW", "3 model"))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--start", "soon"], "not a time"),
        (["--start", "3", "--end", "2"], "no sound from 3 s to 2 s"),
        (["--cascade", "depth=3"], "not one of"),
        (["--cascade", "nbest=many"], "whole number"),
        (["--model", "missing.json"], "missing.json"),
        (["--under", "audio", "--under", "."], "give it once"),
        (["--extract", "noise.wav"], "is a file"),
        (["--in", "audio", "--under", "audio"], "leave out --under"),
    ],
)
def test_bad_options_are_status_2_with_their_cause(search, words, cause):
    result = search("=clip.wav", *words)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_missing_library_says_how_to_make_one(run, home):
    result = run("search", home / "=clip.wav")
    assert result.exit_code == 2
    assert "earmark index" in result.stderr


def test_a_fault_is_not_mistaken_for_nothing_found(search, monkeypatch):
    monkeypatch.setattr(earmark.Library, "search", lambda *_, **__: 1 / 0)
    result = search("=clip.wav")
    assert result.exit_code == 2
    assert "ZeroDivisionError" in result.stderr


def test_a_result_whose_file_has_gone_says_so(run, home, tmp_path):
    earmark.Library().add(song := write(tmp_path / "song.flac", cut(SONG, 60, 70)))
    song.unlink()
    result = run("search", home / "=clip.wav", "--same")
    assert result.exit_code == 0
    assert f"{song} is out of reach" in result.stderr


def test_a_folder_stands_for_its_audio_files(search, tmp_path):
    clips = [write(tmp_path / "clips" / name, cut(SONG, at, at + 4)) for name, at in (("a/z.wav", 9), ("b.flac", 30))]
    (tmp_path / "clips" / "notes.txt").write_text("no clip")
    result = search(tmp_path / "clips", "=clip.wav", "--same", "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    found = [(match["query"], round(match["start"])) for match in lines(result)]
    assert found == [(str(clips[0]), 9), (str(clips[1]), 30), ("=clip.wav", 62)]


def test_a_folder_without_audio_is_an_error(search, tmp_path):
    result = search(tmp_path)
    assert result.exit_code == 2
    assert f"{tmp_path}: there is no audio file in this folder" in result.stderr


def test_many_clips_are_searched_in_worker_processes_with_the_same_results_and_errors(search, monkeypatch):
    clips = ["=clip.wav", "noise.wav", "broken.mp3", "=clip.wav", "silence.wav", "=clip.wav"]
    expected, here, search_here = search(*clips, "--same", "--json"), [], earmark.Library.search

    def counted(library, clip, **options):
        here.append(clip)
        return search_here(library, clip, **options)

    monkeypatch.setattr(copy_workers, "_LEAST_CLIPS_PER_CORE", 1)
    monkeypatch.setattr(copy_workers, "core_count", lambda: 2)
    monkeypatch.setattr(earmark.Library, "search", counted)
    result = search(*clips, "--same", "--json")
    assert len(lines(result)) == 3
    assert (result.stdout, result.stderr, result.exit_code) == (expected.stdout, expected.stderr, expected.exit_code)
    assert len(here) == 3  # the first, and the two that fail
