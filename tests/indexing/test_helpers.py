"""One long file, analysed by several processes."""

import numpy as np
import pytest

from earmark import Library
from earmark.analysis import EXTRACTORS
from earmark.indexing import run, worker
from earmark.indexing.jobs import Job
from earmark.indexing.pool import Workers
from earmark.indexing.report import Failure
from tests.sounds import music, write


@pytest.mark.parametrize("helpers_fail", [False, True])
def test_helpers_give_the_very_same_tables(tmp_path, monkeypatch, helpers_fail):
    write(path := tmp_path / "long.wav", np.tile(music(19), 7))
    if helpers_fail:
        monkeypatch.setattr(Workers, "call", lambda self, work: Failure("killed", lasting=False))
    versions = {one.name: one.version for one in EXTRACTORS}
    (alone,), (helped,) = (worker.analyse_file(Job(str(path), versions, helpers=n), lambda _: None) for n in (0, 2))
    assert helped.seconds == alone.seconds == 133
    for name, extracted in alone.analyses.items():
        assert all(np.array_equal(rows, helped.analyses[name].tables[key]) for key, rows in extracted.tables.items())


@pytest.mark.parametrize(("seconds", "jobs", "helpers"), [([60], 2, [2]), ([60], 1, [0]), ([60, 60], 2, [0, 0])])
def test_only_a_file_that_would_leave_cores_idle_gets_helpers(tmp_path, monkeypatch, seconds, jobs, helpers):
    given = []

    def analyse(self, batch, beat):
        given.extend(job.helpers for job in batch)
        return [Failure("not analysed", lasting=False) for _ in batch]

    monkeypatch.setattr(Workers, "analyse", analyse)
    monkeypatch.setattr(run, "_HELPED_WORK", 100_000)
    for number, length in enumerate(seconds):
        write(tmp_path / f"audio/{number}.wav", np.full(length * 16_000, number / 10))
    Library().add(tmp_path / "audio", jobs=jobs)
    assert given == helpers
