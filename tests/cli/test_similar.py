import json
import os
from pathlib import Path

import numpy as np
import pytest

from earmark import Library, Neighbour
from earmark.cli.playlists import write_playlist
from earmark.summaries import summarise
from tests.kinds import write_kinds
from tests.sounds import noise, write


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    folder = write_kinds(tmp_path_factory.mktemp("similar") / "audio", each=3)
    Library(folder.parent / "library").add(folder, jobs=1)
    return folder


@pytest.fixture
def similar(run, audio, monkeypatch):
    monkeypatch.chdir(audio)
    return lambda *arguments: run("similar", *arguments, "--library", audio.parent / "library")


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_file_is_a_query(similar):
    found = lines(similar("tick/0.wav", "hiss/0.wav", "--top", 2, "--json"))
    expected = [("tick/0.wav", "tick")] * 2 + [("hiss/0.wav", "hiss")] * 2
    assert [(line["query"], Path(line["path"]).parent.name) for line in found] == expected
    assert 0 < found[0]["distance"] <= found[1]["distance"]


def test_extract_copies_each_file_once_and_goes_on_past_one_that_is_gone(run, tmp_path):
    audio, out = write_kinds(tmp_path / "audio", each=3), tmp_path / "out"
    Library().add(audio, jobs=1)
    (audio / "tick/1.wav").unlink()
    write(out / "2.wav", noise(0.1))
    result = run("similar", audio / "tick/0.wav", audio / "tick/0.wav", "--top", 2, "--extract", out)
    assert (result.exit_code, "1.wav: it cannot be read" in result.stderr) == (2, True)
    assert sorted(path.name for path in out.iterdir()) == ["2 (2).wav", "2.wav"]
    assert (out / "2 (2).wav").read_bytes() == (audio / "tick/2.wav").read_bytes()
    assert "Wrote 1 file to" in result.stderr


def test_together_they_are_one(similar):
    found = lines(similar("tick/0.wav", "hiss/0.wav", "--together", "--unlike", "tick/1.wav", "--top", 2, "--json"))
    assert {(line["query"], Path(line["path"]).parent.name) for line in found} == {("tick/0.wav + hiss/0.wav", "hiss")}


def test_the_table_keeps_to_a_folder(similar):
    title, headings, *rows = similar("tick/0.wav", "--under", "thump", "--method", "wmfcc").stdout.splitlines()
    assert (title, headings.split()) == ("tick/0.wav", ["distance", "recording"])
    assert sorted(row.split()[1] for row in rows) == [f"thump/{number}.wav" for number in range(3)]


def test_bad_queries_are_reported_and_the_rest_make_a_playlist(similar, tmp_path):
    silence, playlist = write(tmp_path / "silence.wav", np.zeros(8000)), tmp_path / "list.m3u"
    result = similar("missing.wav", silence, "tick/0.wav", "--top", 3, "--json", "--m3u", playlist)
    assert result.exit_code == 2
    assert "missing.wav" in result.stderr
    assert "silence.wav: the clip is silent" in result.stderr
    assert playlist.read_text().splitlines()[2::2] == [line["path"] for line in lines(result)]
    assert len(lines(result)) == 3


def test_nothing_found_is_status_1_and_spares_an_old_playlist(similar, tmp_path):
    (playlist := tmp_path / "list.m3u").write_text(old := "#EXTM3U\n#EXTINF:-1,old\n/old.wav\n")
    result = similar("tick/0.wav", "--under", "tick/0.wav", "--m3u", playlist)
    assert (result.exit_code, playlist.read_text()) == (1, old)
    assert "no other recording" in result.stderr


def test_a_playlist_cannot_overwrite_audio(similar):
    result = similar("--m3u", "tick/1.wav", "tick/0.wav")
    assert result.exit_code == 2
    assert "must end in .m3u" in result.stderr


def test_names_and_tags_add_no_lines_to_a_playlist(tmp_path):
    def neighbour(name, **tags):
        return Neighbour(query="", path=Path("/music", name), distance=1, recording=1, **tags)

    odd = [neighbour("a\nb.wav", title="x\r\n/other.wav", artist="é\u2028"), neighbour(os.fsdecode(b"\xff.wav"))]
    write_playlist(tmp_path / "list.m3u", [neighbour("é #1.wav"), *odd, neighbour("é #1.wav")])
    assert (tmp_path / "list.m3u").read_text(encoding="utf-8").splitlines() == [
        "#EXTM3U",
        "#EXTINF:-1,é #1",
        "/music/é #1.wav",
        r"#EXTINF:-1,é\u2028 - x\r\n/other.wav",
        "file:///music/a%0Ab.wav",
        r"#EXTINF:-1,\xff",
        "file:///music/%FF.wav",
    ]


def test_a_counter_example_is_decoded_once_for_all_queries(similar, tmp_path, monkeypatch):
    outside, decoded = write(tmp_path / "outside.wav", noise(1)), []
    monkeypatch.setattr("earmark.library.similar.summarise", lambda clip: decoded.append(clip) or summarise(clip))
    found = lines(similar("tick/0.wav", "hiss/0.wav", "--unlike", outside, "--top", 1, "--json"))
    assert (len(found), decoded) == (2, [str(outside)])


def test_a_folder_stands_for_its_audio_files(similar):
    ticks, hisses = ([f"{kind}/{number}.wav" for number in range(3)] for kind in ("tick", "hiss"))
    assert [line["query"] for line in lines(similar("tick", "--top", 1, "--json"))] == ticks
    by_name = lines(similar(*ticks, "--together", *(f"--unlike={file}" for file in hisses), "--json"))
    assert by_name
    by_folder = lines(similar("tick", "--together", "--unlike", "hiss", "--json"))
    assert by_folder == [line | {"query": "tick"} for line in by_name]
