"""Drives that come and go, and files that have several names. Mounts are simulated."""

import os
import resource
import shutil
from pathlib import Path

import pytest

from earmark import Library
from earmark.audio import files, mounts
from earmark.indexing import moves, twins
from earmark.storage import roots
from tests.library.shelves import analyse_here, counts, files_in, fill, found_at, held, is_true_to_its_files, put, sound

BRIEF = 0.3  # seconds, for files that are only counted


@pytest.fixture(autouse=True)
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


@pytest.fixture
def library():
    return Library()


class Drives:
    """A drive is a folder that is renamed to its mount point, and is entered in a mount table of the test's own.

    Like a bind mount, it has the device of the folder above it.
    """

    def __init__(self, folder):
        self.folder, self.table, self._mounted = folder, folder / "mounts", {}

    def mount(self, name, point):
        point.mkdir(parents=True, exist_ok=True)
        point.rename(self.folder / f"beneath {name}")
        (self.folder / name).rename(point)
        self._mounted[name] = point
        self._list()

    def unmount(self, name):
        point = self._mounted.pop(name)
        point.rename(self.folder / name)
        (self.folder / f"beneath {name}").rename(point)
        self._list()

    def _list(self):
        places = (str(point).replace(" ", r"\040") for point in self._mounted.values())
        self.table.write_text("".join(f"/dev/sdb1 {place} ext4 rw 0 0\n" for place in places))


@pytest.fixture
def drives(tmp_path, monkeypatch):
    monkeypatch.setattr(mounts, "MOUNT_TABLE", (drives := Drives(tmp_path)).table)
    return drives


def kept(report):
    return {problem.path: problem.reason for problem in report.unreachable}


@pytest.mark.parametrize("root", ["home", "home/my usb", "home/my usb/album"])
def test_files_saved_on_a_bare_mount_point_cost_no_recording(library, drives, tmp_path, analysed, root):
    point = tmp_path / "home/my usb"
    fill(tmp_path / "home", 3, first=10, seconds=BRIEF)
    fill(tmp_path / "A/album", 2, seconds=BRIEF)
    drives.mount("A", point)
    library.add(tmp_path / root)
    before = held(library)
    drives.unmount("A")
    fill(point / "album", 3, first=5, seconds=BRIEF)
    for _ in range(2):
        report = library.add()
        assert (report.removed, kept(report)) == (
            0,
            {point: "its drive is not mounted, and the recordings (2) are kept"},
        )
    analysed.clear()
    drives.mount("A", point)
    library.add()
    assert not analysed
    assert before.items() <= held(library).items()


def test_so_does_a_drive_whose_files_were_named_one_by_one(library, drives, tmp_path):
    fill(tmp_path / "A", 2, seconds=BRIEF)
    put(tmp_path / "B/other.wav", 5, BRIEF)
    drives.mount("A", point := tmp_path / "usb")
    library.add(*point.iterdir())
    drives.unmount("A")
    put(point / "stray.wav", 6, BRIEF)
    assert kept(library.add()).keys() == {point}
    drives.mount("B", point)
    assert kept(library.add()).keys() == {point}
    assert len(held(library)) == 2


@pytest.mark.parametrize("root", ["home", "home/usb"])
def test_drives_that_take_turns_at_one_mount_point_are_all_kept(library, drives, tmp_path, analysed, root):
    fill(tmp_path / "home", 3, first=20, seconds=BRIEF)
    for name, count, first in (("A", 1, 0), ("B", 4, 1), ("C", 2, 5)):
        fill(tmp_path / name, count, first=first, seconds=BRIEF)
    for name in "ABCBAC":
        drives.mount(name, tmp_path / "home/usb")
        assert [library.add(tmp_path / root).removed for _ in range(2)] == [0, 0]
        drives.unmount(name)
    assert len(analysed) == len(held(library))
    (tmp_path / "B/01.wav").unlink()
    drives.mount("B", tmp_path / "home/usb")
    report = library.add()
    assert report.removed == 1
    reason = "some of its files are missing, as if it were another drive, and the recordings (3) are kept"
    assert kept(report) == {tmp_path / "home/usb": reason}


def test_a_partial_backup_in_the_originals_place_costs_no_recording(library, drives, tmp_path):
    fill(tmp_path / "A", 4, seconds=BRIEF)
    shutil.copytree(tmp_path / "A", tmp_path / "B", ignore=shutil.ignore_patterns("03.wav"))
    for name in "ABB":
        drives.mount(name, tmp_path / "usb")
        assert library.add(tmp_path / "usb").removed == 0
        drives.unmount(name)


def test_a_file_that_is_missing_from_a_copied_collection_is_kept_for_a_true_reason(tmp_path, run, analysed):
    fill(tmp_path / "old/audio", 4, seconds=BRIEF)
    run("index", tmp_path / "old/audio", "--library", tmp_path / "old/library")
    shutil.copytree(tmp_path / "old", tmp_path / "new", ignore=shutil.ignore_patterns("03.wav"))
    for _ in range(2):
        said = run("index", "--library", tmp_path / "new/library").stderr
        assert "some of its files are missing, as if it were another drive" in said
        assert "earmark remove --missing" in said


@pytest.mark.parametrize("left", [0, 2])
def test_most_of_a_root_is_forgotten_only_on_request(library, tmp_path, run, analysed, left):
    paths = fill(audio := tmp_path / "audio", 7, seconds=BRIEF)
    library.add(audio)
    for path in paths[left:]:
        path.unlink()
    new = put(audio / "new.wav", 9, BRIEF)
    for _ in range(2):
        said = run("index").stderr
        assert f"{audio}: most of its files are missing, and the recordings ({7 - left}) are kept" in said
        assert "earmark remove --missing" in said
    assert [run("remove", "--missing", audio).exit_code for _ in range(2)] == [0, 1]
    assert held(library).keys() == {*paths[:left], new}
    assert (counts(library.add()), len(analysed)) == ({"unchanged": left + 1}, 8)


def test_a_reorganised_root_loses_only_what_was_deleted(library, tmp_path):
    paths = fill(tmp_path / "audio/old", 7, seconds=BRIEF)
    library.add(tmp_path / "audio")
    paths[0].unlink()
    (tmp_path / "audio/old").rename(tmp_path / "audio/new")
    assert counts(library.add()) == {"moved": 6, "removed": 1}


@pytest.mark.parametrize("inodes_last", [True, False])
def test_a_drive_at_another_mount_point_is_followed(library, drives, tmp_path, analysed, monkeypatch, inodes_last):
    fill(tmp_path / "A/album", 2)
    drives.mount("A", tmp_path / "usb")
    library.add(tmp_path / "usb")
    ids = {recording.id for recording in held(library).values()}
    drives.unmount("A")
    drives.mount("A", tmp_path / "usb1")
    if not inodes_last:  # as on FAT
        real = files.FileState.of
        monkeypatch.setattr(
            files.FileState, "of", lambda status, *rest: real(status, *rest)._replace(inode=status.st_ino + 99)
        )
    assert counts(library.add(tmp_path / "usb1")) == {"moved": 2}
    assert (library.duplicates(), found_at(library, 1)) == ([], {tmp_path / "usb1/album/01.wav"})
    drives.unmount("A")
    drives.mount("A", tmp_path / "usb")
    assert counts(library.add()) == {"moved": 2}
    assert ({recording.id for recording in held(library).values()}, len(analysed)) == (ids, 2)


@pytest.mark.parametrize("at_once", [True, False])
def test_hard_links_are_one_recording(library, tmp_path, analysed, monkeypatch, at_once):
    first, _ = fill(tmp_path / "a", 2)
    if not at_once:
        library.add(tmp_path / "a")
    (tmp_path / "b").mkdir()
    os.link(first, second := tmp_path / "b/link.wav")
    library.add(tmp_path / "a", tmp_path / "b")
    assert (len(held(library)), len(analysed), library.duplicates()) == (2, 2, [])
    assert library.store.snapshot().recording_at(second).path == first
    assert [match.path for match in library.search((sound(0), 16000), same=True, under=tmp_path / "b")] == [first]
    before = library.store.snapshot()
    with monkeypatch.context() as patch:
        patch.setattr(moves, "glimpse", None)
        assert counts(library.add()) == {"unchanged": 2}
    assert library.store.snapshot() is before
    put(second, 7)
    assert counts(library.add()) == {"updated": 1, "unchanged": 1}
    first.unlink()
    assert counts(library.add()) == {"moved": 1, "unchanged": 1}
    assert found_at(library, 7) == {second}
    library.remove(tmp_path)
    assert library.info().roots == ()


def test_two_recordings_that_turn_out_to_be_one_file_are_no_duplicates(library, tmp_path):
    first, second = put(tmp_path / "audio/a.wav", 0), put(tmp_path / "audio/b.wav", 0)
    library.add(first.parent)
    assert len(library.duplicates()) == 1
    second.unlink()
    os.link(first, second)
    assert library.duplicates() == []
    assert counts(library.add()) == {"removed": 1, "unchanged": 1}
    assert counts(library.add()) == {"unchanged": 1}


@pytest.mark.parametrize("inode", [0, 12])
def test_other_files_with_the_same_numbers_stay_apart(library, tmp_path, monkeypatch, inode):
    """As on the cards of two recorders that keep one schedule, or on a network drive that has no inodes."""
    real = files.FileState.of
    monkeypatch.setattr(
        files.FileState, "of", lambda *given: real(*given)._replace(modified_ns=1, changed_ns=1, inode=inode)
    )
    fill(tmp_path / "audio", 2)
    assert counts(library.add(tmp_path / "audio")) == {"added": 2}
    put(tmp_path / "audio/02.wav", 2)
    assert counts(library.add()) == {"added": 1, "unchanged": 2}


def test_another_spelling_of_a_root_is_that_root(library, tmp_path, monkeypatch):
    """As where the file system ignores case, or one drive is mounted twice."""
    fill(tmp_path / "music/album", 2)
    shutil.copytree(tmp_path / "music", tmp_path / "Music", copy_function=os.link)
    real = roots.folder_key
    monkeypatch.setattr(roots, "folder_key", lambda folder: real(str(folder).replace("/Music", "/music")))
    library.add(tmp_path / "music")
    assert counts(library.add(tmp_path / "Music")) == {"unchanged": 2}
    assert [root.path for root in library.info().roots] == [tmp_path / "music"]
    assert library.duplicates(under=tmp_path / "Music/album") == []
    assert library.remove(tmp_path / "Music/album") == 2


@pytest.fixture
def few_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + 20, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def back_up_and_unplug(library, drives, tmp_path):
    drives.mount("A", tmp_path / "usb")
    library.add(tmp_path / "usb")
    drives.unmount("A")
    return shutil.copytree(tmp_path / "A", tmp_path / "backup")


@pytest.mark.usefixtures("few_descriptors")
def test_a_large_backup_takes_few_descriptors_and_bounded_commits(library, drives, tmp_path, analysed, monkeypatch):
    fill(tmp_path / "A", 30, seconds=BRIEF)
    backup, sizes, commit = back_up_and_unplug(library, drives, tmp_path), [], twins.Twins._commit
    monkeypatch.setattr(twins, "SETTLE_SECONDS", 9.5 * BRIEF)
    monkeypatch.setattr(twins.Twins, "_commit", lambda self, batch: (sizes.append(len(batch)), commit(self, batch)))
    assert counts(library.add(backup)) == {"added": 30}
    assert (len(held(library)), len(analysed), sizes) == (60, 30, [10, 10, 10])


def test_a_backup_does_not_inherit_a_damaged_analysis(library, drives, tmp_path):
    fill(tmp_path / "A", 1)
    backup = back_up_and_unplug(library, drives, tmp_path)
    (file,) = files_in(library, "SELECT file FROM analyses WHERE extractor = 'frames'")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    assert library.add(backup).completed == 1
    library.remove(tmp_path / "usb")
    assert is_true_to_its_files(library)
