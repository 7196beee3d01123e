import itertools
import multiprocessing
import os
import shutil
import signal

import pytest

from earmark import EarmarkError, Library
from earmark.audio import RATE
from earmark.storage.coverage import Incomplete
from earmark.storage.writer import Writer
from tests.library.shelves import analyse_here, files_in, fill, found_at, held, is_true_to_its_files, sound


@pytest.fixture
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


@pytest.fixture
def library(tmp_path, analysed):
    Library().add(fill(tmp_path / "audio", 3)[0].parent)
    analysed.clear()
    return Library()


FRAMES_FILE = "SELECT file FROM analyses WHERE extractor = 'frames'"


def flip(path, at=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if at is None else at] ^= 1
    path.write_bytes(data)


def shorten(path):
    path.write_bytes(path.read_bytes()[:-9])


HARMS = [flip, shorten, lambda path: path.unlink(), lambda path: flip(path, -20)]


def test_what_a_killed_run_left_is_no_damage(library):
    (left := library.path / "earmark-arrays/0123456789abcdef.arrays").write_bytes(b"half")
    assert (library.check().sound, library.check().recordings) == (True, 3)
    assert not library.check(repair=True).repaired
    assert not left.exists()


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("query", ["SELECT file FROM indexes", "SELECT fit FROM engines WHERE fit"])
def test_derived_files_are_rebuilt_without_the_audio(library, tmp_path, analysed, harm, query):
    shutil.rmtree(tmp_path / "audio")
    files = files_in(library, query)
    for path in files:
        harm(path)
    assert files
    assert {problem.path for problem in library.check().damage} == set(files)
    assert library.check(repair=True).repaired
    assert library.check().sound
    assert found_at(library, 1) == {tmp_path / "audio/01.wav"}


def test_a_search_does_without_a_missing_index(library, tmp_path):
    for path in files_in(library, "SELECT file FROM indexes"):
        path.unlink()
    assert found_at(library, 1) == {tmp_path / "audio/01.wav"}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("query", [FRAMES_FILE, "SELECT file FROM analyses"])
def test_damaged_analyses_are_made_again(library, harm, query):
    before = held(library)
    for path in files_in(library, query):
        harm(path)
    assert not library.check().sound
    assert library.check(repair=True).lost == ()
    assert library.check().sound
    assert held(library) == before
    assert is_true_to_its_files(library)


def test_one_bad_byte_costs_one_analysis_of_one_recording_even_after_a_merge(library, tmp_path, analysed):
    (part,) = files_in(library, FRAMES_FILE)
    frames = library.store.snapshot().tables(held(library)[tmp_path / "audio/01.wav"].id)["frames"]
    flip(part, part.read_bytes().index(frames.tobytes()))
    library.add(*fill(tmp_path / "audio", 1, first=3))
    (tmp_path / "audio").rename(tmp_path / "unplugged")
    assert [problem.path.name for problem in library.check(repair=True).lost] == ["01.wav"]
    assert len(held(library)) == 4
    assert library.info().incomplete == Incomplete(1, ("frames",))
    assert found_at(library, 1) == {tmp_path / "audio/01.wav"}
    (tmp_path / "unplugged").rename(tmp_path / "audio")
    assert library.add().completed == 1
    assert analysed == ["03.wav", "01.wav"]


def test_recordings_that_lose_every_analysis_wait_for_their_drive(library, tmp_path):
    before = held(library)
    for path in files_in(library, "SELECT file FROM analyses"):
        path.unlink()
    (tmp_path / "audio").rename(tmp_path / "unplugged")
    assert len(library.check(repair=True).lost) == 3
    assert library.check().sound
    assert library.search((sound(1), RATE), min_score=1) == library.similar((sound(1), RATE)) == []
    assert library.duplicates() == []
    (tmp_path / "unplugged").rename(tmp_path / "audio")
    assert library.add().completed == 3
    assert held(library) == before
    assert is_true_to_its_files(library)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_repair_that_is_killed_at_any_commit_keeps_every_recording_and_says_what_is_left(library, tmp_path, run):
    before, transaction, lacked = held(library), Writer.transaction, []
    files_in(library, FRAMES_FILE)[0].unlink()

    def killed_at(nth, stopped):
        calls = itertools.count(1)
        Writer.transaction = lambda self: (
            os.kill(os.getpid(), signal.SIGKILL) if next(calls) == nth else transaction(self)
        )
        stopped.check(repair=True)

    for nth in itertools.count(1):
        stopped = Library(shutil.copytree(library.path, tmp_path / f"killed at {nth}"))
        repair = multiprocessing.get_context("fork").Process(target=killed_at, args=[nth, stopped])
        repair.start()
        repair.join()
        assert repair.exitcode in (0, -signal.SIGKILL)
        report = stopped.check()
        assert report.recordings == 3
        if report.incomplete:
            lacked.append(nth)
            assert "3 recordings lack a current analysis (frames)" in run("check", "--library", stopped.path).stdout
        assert report.damage or report.incomplete or is_true_to_its_files(stopped)
        assert stopped.check(repair=True).incomplete is None
        assert held(stopped) == before
        assert is_true_to_its_files(stopped)
        if not repair.exitcode:
            break
    assert lacked


def test_damage_between_the_arrays_costs_no_recording(library, analysed):
    flip(*files_in(library, FRAMES_FILE), 20)
    assert library.check(repair=True).repaired
    assert library.check().sound
    assert not analysed


def test_a_search_of_a_missing_part_says_what_to_do(library):
    files_in(library, FRAMES_FILE)[0].unlink()
    with pytest.raises(EarmarkError, match="check --repair"):
        found_at(library, 0)


def test_a_ruined_catalogue_is_named_and_left_alone(library):
    catalogue = library.path / "earmark.sqlite"
    catalogue.write_bytes(ruined := catalogue.read_bytes()[:5000])
    for action in (library.check, lambda: library.check(repair=True), library.info, library.add):
        with pytest.raises(EarmarkError, match=r"earmark\.sqlite is damaged"):
            action()
    assert catalogue.read_bytes() == ruined
    assert any((library.path / "earmark-arrays").iterdir())
