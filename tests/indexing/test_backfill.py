"""Libraries whose analyses are missing or stale."""

import os
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from earmark import Library, analysis
from earmark.analysis import EXTRACTORS, Extractor
from earmark.audio import RATE
from earmark.indexing import run as runs
from earmark.indexing import worker
from earmark.passages.candidates import rows_of, step_offsets
from earmark.storage import compaction
from earmark.storage.coverage import Incomplete
from earmark.storage.parts import Indexer
from earmark.storage.upkeep import Upkeep
from tests.library.shelves import (
    analyse_here,
    files_in,
    fill,
    found_at,
    held,
    is_true_to_its_files,
    put,
    revise,
    same_tables,
    sound,
)
from tests.sounds import music

NAMES = [extractor.name for extractor in EXTRACTORS]


@pytest.fixture
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


@pytest.fixture
def before(tmp_path, analysed):
    """The recordings of the default library, which alternate between the folders `here` and `drive`."""
    for seed in range(4):
        Library().add(put(tmp_path / ("here", "drive")[seed % 2] / f"{seed:02}.wav", seed).parent)
    analysed.clear()
    return held(Library())


@pytest.fixture
def extractors_run(monkeypatch):
    names = set()

    def analyse(chunks, extractors, treble=None, **options):
        names.update(extractor.name for extractor in extractors)
        return analysis.analyse(chunks, extractors, treble, **options)

    monkeypatch.setattr(worker, "analyse", analyse)
    return names


def unplug(folder):
    folder.rename(folder.with_name("drawer"))
    return lambda: folder.with_name("drawer").rename(folder)


def passages(library, **options):
    """For a clip that is a copy of nothing, the best passage in each recording."""
    found = library.search((music(0.8, 77), RATE), min_score=1, top=100, **options)
    return {match.path.name: (match.start, round(match.score, 3)) for match in reversed(found)}


@pytest.mark.parametrize("name", NAMES)
def test_only_what_is_stale_is_computed_and_rebuilt(before, monkeypatch, extractors_run, tmp_path, name):
    readers = [one.name for one in analysis.indexers() if name in (*one.needs, *one.optional)]
    unaffected = f"""SELECT file FROM analyses WHERE extractor != '{name}'
        UNION SELECT file FROM indexes WHERE engine NOT IN ({", ".join(map(repr, readers))})"""
    files = files_in(Library(), unaffected)
    revise(monkeypatch, name)
    library, progress = Library(), []
    assert library.info().incomplete == Incomplete(4, (name,))
    report = library.add(progress=progress.append)
    assert (report.completed, report.added, report.incomplete, extractors_run) == (4, 0, None, {name})
    assert (progress[-1].files_done, progress[-1].fraction, progress[-1].seconds) == (4, 1, 8)
    assert (held(library), files_in(library, unaffected)) == (before, files)
    assert is_true_to_its_files(library)
    assert library.check().sound
    fresh = Library(tmp_path / "fresh")
    for path in sorted(before, key=lambda path: path.name):
        fresh.add(path)
    (one,), (other,) = library.store.snapshot().parts(), fresh.store.snapshot().parts()
    assert all(same_tables(one.indexes[engine], other.indexes[engine]) for engine in other.indexes)
    assert len(list((library.path / "earmark-arrays").iterdir())) == fresh.check().files - 1


def test_a_new_extractor_takes_one_entry(before, monkeypatch, tmp_path):
    def build(tables, fit, settings):
        return {"rows": np.diff(tables["loudest"].offsets)}

    module = SimpleNamespace(LAYOUT={"loudest": np.float32}, rows=lambda m: {"loudest": m["energy"].max(keepdims=True)})
    monkeypatch.setitem(sys.modules, "levels", module)
    monkeypatch.setattr(analysis, "EXTRACTORS", (*EXTRACTORS, Extractor("levels", 1, "levels")))
    indexers = [*analysis.indexers(), Indexer("levels", 1, build, needs=("levels",))]
    monkeypatch.setattr(analysis, "indexers", lambda: indexers)
    library = Library()
    for folder, expected in ((None, [0, 0, 0, 0]), ("drive", [0, 1, 0, 1]), ("here", [1, 1, 1, 1])):
        if folder:
            assert library.add(tmp_path / folder).completed == 2
        (part,) = library.store.snapshot().parts()
        assert part.indexes["levels"]["rows"].tolist() == part.having("levels").wanted.tolist() == expected
        assert part.tables["loudest"].rows.dtype == np.float32


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("partly_completed", [False, True])
def test_a_recording_is_found_by_the_analyses_that_it_has(before, monkeypatch, tmp_path, name, partly_completed):
    frames = passages(Library(), model="frames")
    revise(monkeypatch, name)
    library, lacking = Library(), tmp_path / "drive/01.wav"
    unplug(lacking.parent)
    if partly_completed:
        assert library.add().incomplete == Incomplete(2, (name,))
    assert found_at(library, 1) == (set() if name == "peaks" else {lacking})
    assert (lacking in [one.path for one in library.similar((sound(1), RATE))]) == (name != "neighbours")
    assert library.duplicates() == []
    for model in ("general", "speech"):
        found = passages(library, model=model)
        assert ("01.wav" in found) == (name != "frames")
        assert ("02.wav" in found) == (name != "frames" or partly_completed)
        if (name, model) in [("voice", "speech"), ("windows", "general")]:
            assert found["01.wav"] == frames["01.wav"]


def test_voice_rows_line_up_in_a_part_where_some_are_lacking(before, monkeypatch, tmp_path):
    expected = passages(Library(), model="speech", under=tmp_path / "here")
    revise(monkeypatch, "voice")
    Library().add(tmp_path / "here")
    assert passages(Library(), model="speech", under=tmp_path / "here").keys() == expected.keys()
    (part,) = Library().store.snapshot().parts()
    has_voice, offsets = part.having("voice").wanted, step_offsets(part.tables)
    assert 0 < has_voice.sum() < len(has_voice)
    for slot in np.flatnonzero(has_voice):
        rows = rows_of(part.tables)["voice"].take(np.arange(offsets[slot], offsets[slot + 1]), axis=0)
        np.testing.assert_array_equal(rows, part.tables["voice"][slot])


def test_a_stale_voice_leaves_the_stored_passage_index_in_use(before, monkeypatch):
    (part,) = Library().store.snapshot().parts()
    revise(monkeypatch, "voice")
    (stale,) = Library().store.snapshot().parts()
    assert not stale.tables["voice"].rows.size
    assert same_tables(stale.indexes["passages"], part.indexes["passages"])


def test_an_unplugged_recording_keeps_its_stale_tables(before, monkeypatch, tmp_path, analysed):
    recording = before[tmp_path / "drive/01.wav"].id
    tables, plug_in = Library().store.snapshot().tables(recording), unplug(tmp_path / "drive")
    with monkeypatch.context() as upgraded:
        revise(upgraded, "voice")
        library = Library()
        library.add(*fill(tmp_path / "here", 2, first=4))
        library.add()
        library.remove(tmp_path / "here/00.wav", tmp_path / "drive/03.wav")
        files_in(library, "SELECT file FROM indexes")[0].unlink()
        assert library.check(repair=True).repaired
        assert "voice" not in library.store.snapshot().tables(recording)
        shutil.copytree(library.path, tmp_path / "copy")
        plug_in()
        analysed.clear()
        assert library.add(tmp_path / "drive/01.wav").incomplete is None
        assert analysed == ["01.wav"]
        assert len(files_in(library, "SELECT file FROM analyses")) == len(EXTRACTORS)
    assert same_tables(Library(tmp_path / "copy").store.snapshot().tables(recording), tables)


def test_one_line_says_how_many_are_incomplete(before, monkeypatch, run, tmp_path):
    revise(monkeypatch, "voice")
    line = "4 recordings lack a current analysis (voice)"
    assert run("search", *before, "--same").stderr.count(line) == 1
    assert line in run("info").stdout
    unplug(tmp_path / "drive")
    said = run("index").stderr
    assert "Completed the analyses of 2 recordings" in said
    assert "2 recordings lack" in said


def test_a_file_that_changed_unseen_is_indexed_anew(before, monkeypatch, tmp_path):
    path, backfill = tmp_path / "here/00.wav", worker._FileAnalysis.backfill

    def edited_after_the_scan(self):
        put(path, 9)
        return backfill(self)

    revise(monkeypatch, "voice")
    monkeypatch.setattr(worker._FileAnalysis, "backfill", edited_after_the_scan)
    library = Library()
    report = library.add()
    assert (report.completed, report.updated, report.added) == (3, 1, 0)
    assert held(library)[path].id != before[path].id
    assert is_true_to_its_files(library)


def test_a_backfill_that_fails_loses_nothing_and_is_tried_again(before, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    revise(monkeypatch, "voice")
    library = Library()
    with monkeypatch.context() as patch:
        patch.setattr(worker, "glimpse", refuse)
        assert len(library.add().skipped) == 4
    assert (held(library), library.info().skipped) == (before, ())
    assert library.add().completed == 4


def test_moved_files_and_copies_of_unplugged_ones_are_completed(before, monkeypatch, tmp_path, extractors_run):
    (tmp_path / "here/00.wav").rename(tmp_path / "here/moved.wav")
    os.utime(shutil.copy(tmp_path / "drive/01.wav", tmp_path / "here/copy.wav"), (1, 1))
    unplug(tmp_path / "drive")
    revise(monkeypatch, "voice")
    report = Library().add()
    assert (report.moved, report.added, report.completed, extractors_run) == (1, 1, 3, {"voice"})


def test_parts_are_completed_one_by_one_beside_new_files(tmp_path, analysed, monkeypatch):
    monkeypatch.setattr(runs, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(runs, "_BATCH_WORK", 0)
    monkeypatch.setattr(compaction, "SETTLE_SECONDS", 3)
    monkeypatch.setattr(compaction, "PART_SECONDS", 8)
    Library().add(fill(tmp_path / "audio", 10)[0].parent)
    revise(monkeypatch, "voice", "neighbours")
    fill(tmp_path / "audio", 3, first=10)
    library, left, keep_up = Library(), [], Upkeep.keep_up

    def and_wait(upkeep, backfilled):
        keep_up(upkeep, backfilled)
        upkeep._running.result()
        left.append((library.info().incomplete or Incomplete(0, ())).recordings)

    monkeypatch.setattr(Upkeep, "keep_up", and_wait)
    report = library.add()
    assert (report.added, report.completed, report.incomplete) == (3, 10, None)
    assert min(left) < 10
    assert is_true_to_its_files(library)
    assert library.similar((sound(3), RATE))[0].path.name == "03.wav"
