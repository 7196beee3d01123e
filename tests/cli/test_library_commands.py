import json
import os
import subprocess
import sys

import pytest

from earmark.cli import index
from earmark.cli.amounts import duration
from earmark.indexing.report import Progress
from tests.library.shelves import analyse_here, fill


@pytest.fixture
def audio(tmp_path, monkeypatch):
    analyse_here(monkeypatch)
    fill(tmp_path / "audio", 2)
    (tmp_path / "audio" / os.fsdecode(b"bad\x1b[2J\xff.mp3")).write_text("not sound")
    return tmp_path / "audio"


def test_index_lists_what_it_skipped_and_succeeds(run, audio):
    done = run("index", audio)
    assert (done.exit_code, done.stdout) == (0, "")
    assert r"bad\x1b[2J\xff.mp3: no audio could be decoded" in done.stderr
    assert "Indexed 2 files (4 s)" in done.stderr
    assert "2 unchanged, 1 skipped before" in run("index").stderr


def test_info_shows_roots_settings_and_skipped_files(run, audio):
    run("index", audio, "--exclude", "01*", "--nbest", 3)
    shown = run("info").stdout
    for text in ("1 recording, 2 s", f"{audio}: 1 recording, excluding 01*", "passages.nbest=3", r"bad\x1b[2J\xff"):
        assert text in shown
    assert json.loads(run("index", "--nbest", 0, "--json").stdout)["unchanged"] == 1
    info = json.loads(run("info", "--json").stdout)
    assert (info["format"], info["recordings"], info["settings"], len(info["skipped"])) == (2, 1, {}, 1)


def modules_loaded_by(*words):
    """By a command in a new process."""
    script = "import sys; from earmark.cli import main; main(standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    assert "earmark:" not in done.stderr
    return set(done.stdout.split())


def test_commands_load_only_what_they_need(run, audio):
    run("index", audio)
    recording = min(audio.glob("*.wav"))
    assert not {"numpy", "av", "numba", "rich"} & modules_loaded_by("info")
    assert "numba" not in modules_loaded_by("index") | modules_loaded_by("similar", recording)
    run("search", recording)  # which compiles
    loaded = modules_loaded_by("search", recording)
    assert "numba" in loaded
    assert not {"scipy.fft", "scipy.linalg", "scipy.sparse", "numba.np.arrayobj", "joblib"} & loaded


def test_exit_statuses(run, audio, library_path):
    assert [run(command).exit_code for command in ("info", "check", "index")] == [2, 2, 2]
    run("index", audio)
    assert [run("remove", audio / "00.wav").exit_code for _ in range(2)] == [0, 1]
    assert run("check").exit_code == 0
    next((library_path / "earmark-arrays").iterdir()).unlink()
    assert [run("check", *option).exit_code for option in ([], ["--repair"], [])] == [2, 0, 0]


def test_the_time_left_follows_the_pace(monkeypatch, capsys):
    monkeypatch.setattr(index, "monotonic", iter([5, 45]).__next__)
    monkeypatch.setattr("earmark.cli.progress.monotonic", iter([0, 5, 45]).__next__)
    display = index._Display(None)
    for fraction in (0.1, 0.3):
        display.show(Progress(files_done=3, files=10, seconds=60, fraction=fraction))
    assert capsys.readouterr().err == "Indexing: 30%, 3 of 10 files, 2 min 20 s left\n"


def test_durations_never_show_sixty():
    assert [duration(n) for n in (0.26, 59.99, 3599.9, 7199)] == ["0.3 s", "1 min 0 s", "1 h 0 min", "2 h 0 min"]
