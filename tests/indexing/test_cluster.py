"""A real Dask scheduler and two workers, on loopback."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from earmark import EarmarkError, Library
from earmark.indexing import executors
from earmark.indexing import run as runs
from tests.indexing.test_crashes import wait_for
from tests.library.shelves import analyse_here, files_in, fill, held, is_true_to_its_files, revise, same_tables


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", file, *options]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path) for _ in range(2)]
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], workers


def test_a_cluster_that_loses_a_worker_gives_what_a_local_run_does(tmp_path, cluster, monkeypatch):
    import distributed

    address, workers = cluster
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    fill(tmp_path / "audio", 16)
    (tmp_path / "audio/bad.mp3").write_text("not sound")
    monkeypatch.setattr(runs, "_BATCH_WORK", 0)
    remote, local = Library(tmp_path / "remote"), Library(tmp_path / "local")

    def kill_midway(progress):
        if 3 <= progress.files_done < progress.files:
            workers[0].kill()

    report = remote.add(tmp_path / "audio", cluster=address, progress=kill_midway)
    assert workers[0].wait(60) == -signal.SIGKILL
    analyse_here(monkeypatch)
    assert local.add(tmp_path / "audio") == report
    assert held(remote) == held(local)
    (one,), (other,) = remote.store.snapshot().parts(), local.store.snapshot().parts()
    assert same_tables(*({name: table.rows for name, table in part.tables.items()} for part in (one, other)))
    assert all(same_tables(one.indexes[engine], other.indexes[engine]) for engine in other.indexes)


def test_a_cluster_backfills_but_only_with_the_version_that_is_asked_for(tmp_path, cluster, monkeypatch):
    fill(tmp_path / "audio", 3)
    with monkeypatch.context() as other_release:
        analyse_here(other_release)
        revise(other_release, "voice")
        Library().add(tmp_path / "audio")
        with pytest.raises(EarmarkError, match="of the voice analysis"):
            Library(tmp_path / "refused").add(tmp_path / "audio", cluster=cluster[0])
    library, others = Library(), "SELECT file FROM analyses WHERE extractor != 'voice'"
    before = held(library), files_in(library, others)
    assert library.add(cluster=cluster[0]).completed == 3
    assert (held(library), files_in(library, others)) == before
    assert is_true_to_its_files(library)


def test_a_scheduler_that_is_not_there_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(EarmarkError, match="No Dask scheduler"):
            Library().add(*fill(tmp_path / "audio", 1), cluster=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
