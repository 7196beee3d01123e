"""Kills, full disks, and other processes at work."""

import itertools
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from earmark import EarmarkError, Library
from earmark.indexing import pool as workers
from earmark.indexing import run as runs
from earmark.storage import compaction
from earmark.storage.writer import writing
from tests.library.shelves import analyse_here, fill, found_at, held, is_true_to_its_files, put, revise

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
FORK = multiprocessing.get_context("fork")  # a real process that has its imports behind it
# Run in each worker before it serves: a decoder that crashes, hangs or is killed, as a file's name says.
TREACHERY = """
import os, signal, time
from earmark.audio.decoder import Decoder
def treacherous(self, real=Decoder.__iter__):
    if self.name.endswith("crash.wav"):
        os.kill(os.getpid(), signal.SIGSEGV)
    if self.name.endswith("hang.wav"):
        open(self.name + ".pid", "w").write(str(os.getpid()))
        time.sleep(600)
    if self.name.endswith("unlucky.wav") and not os.path.exists(self.name + ".log"):
        open(self.name + ".log", "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    return real(self)
Decoder.__iter__ = treacherous
"""


@pytest.fixture
def busy(monkeypatch):
    """A commit for each file and a merge for every few, so that a short run passes through every state."""
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(runs, "_BATCH_WORK", 0)
    monkeypatch.setattr(compaction, "SETTLE_SECONDS", 5)
    monkeypatch.setattr(compaction, "PART_SECONDS", 16)
    return analyse_here(monkeypatch)


def wait_for(condition):
    for _ in range(12_000):
        if answer := condition():
            return answer
        time.sleep(0.01)
    raise TimeoutError


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
    return bool(status.stdout.strip()) and not status.stdout.strip().startswith("Z")


def test_kills_at_random_moments_lose_nothing_committed(tmp_path, busy):
    paths = fill(tmp_path / "audio", 12)
    Library(tmp_path / "warm").add(tmp_path / "audio")
    began = time.monotonic()
    Library(tmp_path / "timed").add(tmp_path / "audio")
    whole_run, moments = time.monotonic() - began, random.Random(0)
    for number in range(4):
        library, before = Library(tmp_path / f"library-{number}"), {}
        library.add(paths[0])
        for _ in range(5):
            run = FORK.Process(target=library.add, args=[tmp_path / "audio"])
            run.start()
            run.join(moments.uniform(0, whole_run / 2))
            run.kill()
            run.join()
            assert library.check().sound
            assert before.items() <= held(library).items()
            before = held(library)
            assert found_at(library, int(max(before).stem)) == {max(before)}
        busy.clear()
        assert library.add(tmp_path / "audio").added == len(busy) == len(paths) - len(before)
        assert is_true_to_its_files(library)
        assert len(list((library.path / "earmark-arrays").iterdir())) == library.check().files - 1


@pytest.mark.parametrize("nth", range(1, 9))
def test_a_kill_at_each_flush_of_a_removal_leaves_it_done_or_not_begun(tmp_path, busy, nth):
    paths, library = fill(tmp_path / "audio", 3), Library()
    library.add(*paths)

    def remove():
        calls = iter(range(1, 99))
        os.fsync = lambda descriptor: next(calls) == nth and os.kill(os.getpid(), signal.SIGKILL)
        library.remove(*paths[1:])

    run = FORK.Process(target=remove)
    run.start()
    run.join()
    assert library.check().sound
    assert held(library).keys() == {paths[0]}
    assert (found_at(library, 0), found_at(library, 1)) == ({paths[0]}, set())


def test_a_kill_at_each_flush_of_a_backfill_loses_nothing_committed(tmp_path, busy, monkeypatch):
    paths = fill(tmp_path / "audio", 3)
    Library().add(tmp_path / "audio")
    before, redone = held(Library()), []
    revise(monkeypatch, "voice")
    for nth in itertools.count(1):
        library = Library(shutil.copytree(Library().path, tmp_path / f"library-{nth}"))

        def backfill(library=library, nth=nth):
            calls = itertools.count(1)
            os.fsync = lambda descriptor: next(calls) >= nth and os.kill(os.getpid(), signal.SIGKILL)
            library.add()

        run = FORK.Process(target=backfill)
        run.start()
        run.join()
        assert library.check().sound
        assert found_at(library, 1) == {paths[1]}
        busy.clear()
        assert library.add().incomplete is None
        assert held(library) == before
        assert is_true_to_its_files(library)
        if run.exitcode == 0:
            break
        redone.append(len(busy))
    assert (redone[0], redone[-1]) == (3, 0)


@pytest.mark.parametrize("room", [1_000, 20_000, 80_000])
def test_a_full_disk_stops_the_run_and_harms_nothing(tmp_path, busy, room):
    paths, library = fill(tmp_path / "audio", 10, seconds=4), Library()
    library.add(paths[0])
    said = FORK.SimpleQueue()

    def add():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            said.put(library.add(tmp_path / "audio"))
        except EarmarkError as error:
            said.put(str(error))
        finally:
            said.put("nothing")

    run = FORK.Process(target=add)
    run.start()
    run.join()
    assert "What it holds is safe" in said.get()
    assert library.check().sound
    assert found_at(library, 0, seconds=4) == {paths[0]}
    library.add(tmp_path / "audio")
    assert held(library).keys() == set(paths)


def test_searches_during_indexing_see_whole_commits(tmp_path, busy):
    paths, library = fill(tmp_path / "audio", 16), Library()
    library.add(paths[0])
    first = library.store.snapshot()
    run = FORK.Process(target=library.add, args=[tmp_path / "audio"])
    run.start()
    while run.is_alive():
        snapshot = library.store.snapshot()
        ids = [number for part in snapshot.parts() for number in part.ids[part.wanted]]
        assert len(snapshot.recordings(ids)) == len(ids) == len(snapshot)
        assert found_at(library, 0) == {paths[0]}
    assert (run.exitcode, len(held(library))) == (0, 16)
    assert len(first) == 1
    assert all(first.parts()[0].indexes.values())  # their files are long deleted


def test_a_second_writer_waits_and_says_so(tmp_path, busy, caplog):
    paths, library = fill(tmp_path / "audio", 2), Library()
    library.add(paths[0])
    second = threading.Thread(target=library.add, args=[paths[1]])
    with writing(library.path):
        second.start()
        wait_for(lambda: "Waiting" in caplog.text)
        assert len(held(library)) == 1
    second.join()
    assert len(held(library)) == 2


def test_a_decoder_that_crashes_or_hangs_costs_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_START", TREACHERY + workers._START)
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 4)
    names = ["a.wav", "crash.wav", "d.wav", "hang.wav", "unlucky.wav"]
    paths = [put(tmp_path / "audio" / name, seed) for seed, name in enumerate(names)]
    report = Library().add(tmp_path / "audio", jobs=1)
    reasons = {problem.path.name: problem.reason for problem in report.skipped}
    assert reasons == {
        "crash.wav": "the decoder crashed (SIGSEGV)",
        "hang.wav": "the decoder gave nothing for 4 seconds",
    }
    assert held(Library()).keys() == set(paths[::2])
    assert is_true_to_its_files(Library())
    assert not is_running(Path(f"{paths[3]}.pid").read_text())
    analysed = analyse_here(monkeypatch)
    Library().add()
    assert analysed == ["hang.wav"]  # a hang may have been a stalled drive


def test_workers_that_cannot_start_are_an_error_and_no_fault_of_the_files(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_START", "import no_such_module")
    with pytest.raises(EarmarkError, match="no_such_module"):
        Library().add(*fill(tmp_path / "audio", 2))
    assert not Library().info().skipped


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_stopped_command_keeps_its_work_and_leaves_no_worker(tmp_path, stop, status):
    """The script has no main guard, and its second file never ends."""
    done, hang = put(tmp_path / "audio/a.wav", 0, seconds=3), put(tmp_path / "audio/hang.wav", 1)
    script = tmp_path / "script.py"
    script.write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from earmark.cli import main\nfrom earmark.indexing import run as runs, pool as workers\n"
        f"runs._BATCH_WORK = 0\nworkers._START = {TREACHERY!r} + workers._START\nmain()"
    )
    command = [sys.executable, script, "index", tmp_path / "audio", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as run:
        try:
            worker = wait_for(lambda: Path(f"{hang}.pid").exists() and Path(f"{hang}.pid").read_text())
            wait_for(lambda: Library().info().recordings)
        finally:
            (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode == status
    wait_for(lambda: not is_running(worker))
    assert found_at(Library(), 0, seconds=3) == {done}
