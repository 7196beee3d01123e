import os
from contextlib import redirect_stderr, redirect_stdout

import pytest

from earmark import Library
from earmark.cli import main
from tests.sounds import cut, music, write


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("pipes")
    for seed in (1, 2):
        write(home / "audio" / f"{seed}.wav", song := music(8, seed=seed))
        write(home / "clips" / f"{seed}.wav", cut(song, 2, 6))
    Library(home / "library").add(home / "audio", jobs=1)
    return home


@pytest.fixture
def unread(home, monkeypatch):
    """Run a command whose stdout and stderr are pipes that nobody reads any more, and give its status."""
    monkeypatch.chdir(home)
    monkeypatch.setenv("EARMARK_LIBRARY", str(home / "library"))

    def closed_pipe():
        reading, writing = os.pipe()
        os.close(reading)
        return os.fdopen(writing, "w")

    def unread(*words):
        with closed_pipe() as out, closed_pipe() as err, redirect_stdout(out), redirect_stderr(err):
            return main([str(word) for word in words], standalone_mode=False) or 0

    return unread


@pytest.mark.parametrize("form", ["table", "csv"])
def test_every_passage_is_extracted(unread, tmp_path, form):
    assert unread("search", "clips", "--same", "--explain", "--format", form, "--extract", tmp_path) == 0
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == ["1", "2"]


def test_the_playlist_is_whole(unread, tmp_path):
    assert unread("similar", "audio", "--m3u", tmp_path / "all.m3u") == 0
    assert (tmp_path / "all.m3u").read_text().count("#EXTINF") == 2


def test_the_status_is_true(unread, tmp_path):
    assert unread("search", "clips", "missing.wav", "--same", "--extract", tmp_path) == 2


@pytest.mark.parametrize("command", [["search", "--same"], ["similar"]])
def test_a_command_that_only_prints_stops_before_its_later_clips(unread, command):
    assert unread(*command, "clips", "missing.wav") == 0
