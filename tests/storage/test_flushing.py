"""File systems and platforms that the tests do not run on, simulated."""

import errno
import fcntl
import os
import stat
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from earmark import Library
from earmark.errors import LibraryError
from earmark.storage.catalogue import connect, file_uri
from earmark.storage.flushing import flush_file
from tests.library.shelves import analyse_here, fill, found_at


def folders_fail_with(patch, number):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    patch.setattr(os, "fsync", fsync)
    analyse_here(patch)


def test_a_mount_that_cannot_flush_a_folder_holds_a_library(tmp_path, monkeypatch):
    folders_fail_with(monkeypatch, errno.EINVAL)
    Library().add(*(paths := fill(tmp_path / "audio", 1)))
    assert found_at(Library(), 0) == set(paths)


def test_a_flush_that_fails_stops_the_run(tmp_path, monkeypatch):
    folders_fail_with(monkeypatch, errno.EIO)
    with pytest.raises(LibraryError, match="Input/output error"):
        Library().add(*fill(tmp_path / "audio", 1))


def test_a_commit_is_on_the_disk_before_the_files_that_it_replaces_are_deleted(tmp_path, monkeypatch):
    analyse_here(monkeypatch)
    library, events, unlink = Library(), [], os.unlink
    library.add(*(paths := fill(tmp_path / "audio", 1)))
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "unlink", lambda path: (events.append("deleted"), unlink(path)))
    library.remove(*paths)
    assert events[events.index("deleted") - 1] == library.path.stat().st_ino
    with closing(connect(library.path)) as catalogue:
        assert catalogue.execute("PRAGMA fullfsync").fetchone()[0] == 1


def test_macos_is_asked_to_empty_the_drives_cache_and_may_refuse(tmp_path, monkeypatch):
    asked = []

    def refuse(descriptor, command):
        asked.append(command)
        raise OSError(errno.ENOTSUP, "not on a network drive")

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    with (tmp_path / "file").open("wb") as file:
        flush_file(file.fileno())
    assert asked == [51]


@pytest.mark.parametrize(
    ("path", "uri"), [(r"C:\a b\c", "file:///C:/a%20b/c"), (r"\\nas\audio\c", "file:////nas/audio/c")]
)
def test_sqlite_is_given_windows_paths_with_no_authority(path, uri):
    assert file_uri(PureWindowsPath(path)) == uri
