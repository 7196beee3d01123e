import multiprocessing
import os
import shutil
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from earmark import EarmarkError, Library
from earmark.analysis import EXTRACTORS
from earmark.library import index
from earmark.storage.contents import Contents
from earmark.storage.parts import Indexer
from earmark.storage.ratings import RATED
from earmark.storage.registry import Registry
from earmark.storage.store import Store
from tests.library.shelves import analyse_here, fill, found_at, put


@pytest.fixture(autouse=True)
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


@pytest.fixture
def library(tmp_path):
    fill(tmp_path / "audio/Early", 2)
    fill(tmp_path / "audio/Early days", 1, first=2)
    Library().add(tmp_path / "audio")
    return Library()


def execute(path, statement):
    with closing(sqlite3.connect(path)) as catalogue:
        catalogue.executescript(statement)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def counting(path, version=1):
    """A store whose one engine records how many recordings it was fitted on and built from."""
    calls = []

    def fit(parts):
        calls.append("fit")
        return {"count": np.array(sum(len(tables["frames"]) for tables in parts))}

    def build(tables, fitted, settings):
        calls.append("build")
        return {"values": np.array([version, fitted["count"], len(tables["frames"]), settings.get("nbest", 0)])}

    return Store(
        path, Registry(EXTRACTORS, lambda: [Indexer("passages", version, build, fit, needs=("frames",))])
    ), calls


def values(store):
    return [part.indexes["passages"]["values"].tolist() for part in store.snapshot().parts()]


def test_a_snapshot_lasts_until_a_commit_and_does_not_change(library, tmp_path):
    before = library.store.snapshot()
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(lambda _: library.store.snapshot(), range(20))) == {before}
    Library().remove(tmp_path / "audio/Early")
    assert (len(before), len(library.store.snapshot())) == (3, 1)
    assert len(before.recordings(before.parts()[0].ids)) == 3
    assert len(before.tables(before.listing()[-1].id)["frames"]) == 100


def test_a_library_that_is_made_anew_is_seen(library, tmp_path):
    library.store.snapshot()
    shutil.rmtree(library.path)
    with pytest.raises(EarmarkError, match="earmark index"):
        library.store.snapshot()
    Library().add(tmp_path / "audio/Early")
    assert len(library.store.snapshot()) == 2


def test_engines_get_plain_read_only_arrays(library):
    (part,) = library.store.snapshot().parts()
    arrays = [part.ids, part.wanted, *(a for t in part.tables.values() for a in (t.rows, t.offsets))]
    arrays += [array for index in part.indexes.values() for array in index.values()]
    assert all(type(a) is np.ndarray and a.flags.c_contiguous and not a.flags.writeable for a in arrays)


def test_a_snapshot_keeps_no_array_file_open(library):
    """macOS allows a process 256 descriptors, and a large library has more than half as many files."""
    library.store.snapshot().parts()
    before = len(list(Path("/dev/fd").iterdir()))
    contents = [Contents.read(library.store.snapshot()._catalogue, library.path) for _ in range(3)]
    assert all(file.intact for one in contents for part in one.parts.values() for file in part.files)
    assert len(list(Path("/dev/fd").iterdir())) <= before


def test_under_means_a_whole_folder_or_a_file(library, tmp_path):
    def names(under):
        (part,) = (snapshot := library.store.snapshot()).parts(under)
        return sorted(recording.path.stem for recording in snapshot.recordings(part.ids[part.wanted]).values())

    assert names(tmp_path) == names("/") == ["00", "01", "02"]
    assert names(tmp_path / "audio/Early") == ["00", "01"]
    assert names(tmp_path / "audio/Early days/../Early/01.wav") == ["01"]
    with pytest.raises(EarmarkError, match="no recording under"):
        names(tmp_path / "audio/Ear")
    (tmp_path / "empty").mkdir()
    library.add(tmp_path / "empty")
    with pytest.raises(EarmarkError, match="no audio"):
        names(tmp_path / "empty")


def test_listing_filters_by_words_and_pages(library):
    snapshot = library.store.snapshot()
    assert [recording.path.stem for recording in snapshot.listing("DAYS early")] == ["02"]
    assert snapshot.listing("%") == []
    assert snapshot.listing("", 2, 0) + snapshot.listing("", 2, 2) == snapshot.listing()


def test_a_fit_is_redone_when_the_library_has_changed_by_a_tenth(tmp_path):
    store, _ = counting(tmp_path / "library")
    paths, fitted = fill(tmp_path / "audio", 29, seconds=0.25), []
    for added in (paths[:25], *zip(paths[25:]), [put(tmp_path / "long.wav", 0)]):
        index.add(store, added)
        fitted.append(int(store.snapshot().fit("passages")["count"]))
    assert fitted == [25, 25, 25, 28, 28, 30]
    index.remove(store, paths[:3])
    assert values(store) == [[1, 27, 27, 0]]


def test_an_outdated_index_is_built_in_memory_and_then_stored(tmp_path):
    index.add(counting(tmp_path / "library")[0], fill(tmp_path / "audio", 2))
    store, calls = counting(tmp_path / "library", version=2)
    before = contents(store.path)
    assert values(store) == values(store) == [[2, 2, 2, 0]]
    assert (calls, contents(store.path)) == (["fit", "build"], before)
    index.add(store, [])
    store, calls = counting(tmp_path / "library", version=2)
    assert (values(store), calls) == ([[2, 2, 2, 0]], [])


def test_settings_are_kept_and_rebuild_only_the_index(tmp_path, analysed):
    store, calls = counting(tmp_path / "library")
    index.add(store, fill(tmp_path / "audio", 2))
    for settings, expected in (({"nbest": 3}, 3), ({}, 3), ({"nbest": None}, 0)):
        index.add(store, [], settings={"passages": settings})
        assert values(store) == [[1, 2, 2, expected]]
    assert (calls, len(analysed)) == (["fit", "build", "build", "build"], 2)


def test_a_newer_format_is_refused_by_name_and_left_alone(library):
    execute(library.path / "earmark.sqlite", "PRAGMA user_version = 7")
    before = contents(library.path)
    for action in (library.info, library.add, library.check, library.store.snapshot, lambda: library.remove("/")):
        with pytest.raises(EarmarkError, match=r"format 7.*format 2"):
            action()
    assert contents(library.path) == before


def test_other_things_in_the_folder_are_never_harmed(tmp_path):
    folder = tmp_path / "things"
    paths = fill(folder, 2)
    for name in ("ratings.sqlite", "catalogue.sqlite", "lock", "x.tmp", "earmark-arrays/mine.arrays"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    put(folder / RATED / "excerpt.wav", 5)
    before, library = contents(folder), Library(folder)
    assert library.add(folder).added == len(paths)
    library.check(repair=True)
    library.remove(folder)
    assert before.items() <= contents(folder).items()


@pytest.mark.parametrize("make", [lambda path: execute(path, "CREATE TABLE mine (x)"), lambda path: put(path, 0)])
def test_a_file_with_the_catalogues_name_is_not_taken_over(tmp_path, make):
    (tmp_path / "things").mkdir()
    make(tmp_path / "things/earmark.sqlite")
    before = contents(tmp_path / "things")
    with pytest.raises(EarmarkError, match=r"earmark\.sqlite"):
        Library(tmp_path / "things").add(*fill(tmp_path / "audio", 1))
    assert contents(tmp_path / "things") == before


def test_a_catalogue_with_a_program_in_it_is_refused(library):
    execute(library.path / "earmark.sqlite", "CREATE TRIGGER t AFTER DELETE ON files BEGIN SELECT 1; END")
    with pytest.raises(EarmarkError, match="not written by earmark"):
        library.info()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_read_only_library_is_searched_and_not_written(library, tmp_path):
    found_at(library, 0)  # everything is imported while that is still allowed
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(library.path, Path(scratch, "library")))
        for path in [Path(scratch), copy, *copy.rglob("*")]:
            path.chmod(0o555)

        def use():
            if os.geteuid() == 0:  # who may write anything
                os.setuid(65534)
            assert {path.name for path in found_at(Library(copy), 1)} == {"01.wav"}
            assert Library(copy).check().sound
            with pytest.raises(EarmarkError, match="Permission denied"):
                Library(copy).add()

        reader = multiprocessing.get_context("fork").Process(target=use)
        reader.start()
        reader.join()
    assert reader.exitcode == 0
