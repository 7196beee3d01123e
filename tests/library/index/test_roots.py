"""Indexed folders: their exclusions, and what happens when they move or are out of reach."""

import os
import shutil
from pathlib import Path

import pytest

from earmark import Library
from tests.library.shelves import counts, fill, found_at, held, put


@pytest.mark.parametrize("move", [Path.rename, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))])
def test_a_moved_root_is_followed_when_it_is_named(library, audio, tmp_path, analysed, move):
    (audio / "bad.mp3").write_text("not sound")
    library.add()
    move(audio, tmp_path / "elsewhere")
    assert counts(library.add(tmp_path / "elsewhere")) == {"moved": 3}
    assert [root.path for root in library.info().roots] == [tmp_path / "elsewhere"]
    assert [problem.path for problem in library.info().skipped] == [tmp_path / "elsewhere/bad.mp3"]
    assert set(analysed) == {"bad.mp3"}


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_is_no_deletion(library, audio, tmp_path, analysed, mount_point_stays):
    audio.rename(tmp_path / "in a drawer")
    if mount_point_stays:
        audio.mkdir()
    for report in (library.add(), library.add(audio)):
        assert (counts(report), [problem.path for problem in report.unreachable]) == ({}, [audio])
    assert found_at(library, 0) == {audio / "00.wav"}
    assert not library.info().roots[0].reachable
    (tmp_path / "in a drawer").rename(audio)
    assert counts(library.add()) == {"unchanged": 3}
    assert not analysed


def test_nor_is_one_that_was_mounted_inside_a_root(audio, tmp_path, analysed, monkeypatch):
    fill(audio, 1)
    usb = fill(audio / "usb/album", 1, first=1)[0]
    with monkeypatch.context() as mounted:
        mounted.setattr(os.path, "ismount", lambda path: str(path) in ("/", str(audio / "usb")))
        Library().add(audio, usb.parent)
    shutil.rmtree(audio / "usb")
    assert [problem.path for problem in Library().add().unreachable] == [audio / "usb"]
    assert usb in held(Library())


def test_nor_is_one_behind_a_link(library, audio, tmp_path):
    fill(tmp_path / "drive", 1, first=5)
    (audio / "link").symlink_to(tmp_path / "drive")
    library.add()
    (tmp_path / "drive").rename(tmp_path / "in a drawer")
    assert library.add().removed == 0
    (audio / "link").unlink()
    assert library.add().removed == 1


def test_nor_is_a_folder_that_cannot_be_listed(library, audio, monkeypatch, caplog):
    def scandir(path, real=os.scandir):
        if str(path).endswith("album"):
            raise OSError(5, "Input/output error", str(path))
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert counts(library.add()) == {"unchanged": 2}
    assert "Input/output error" in caplog.text


def test_a_copy_does_not_take_the_place_of_an_unplugged_original(library, audio, tmp_path, analysed):
    (tmp_path / "other").mkdir()
    copy = shutil.copy(audio / "00.wav", tmp_path / "other")
    os.utime(copy, (1, 1))
    audio.rename(tmp_path / "in a drawer")
    assert counts(library.add(tmp_path / "other")) == {"added": 1}
    assert found_at(library, 0) == {audio / "00.wav", Path(copy)}
    assert not analysed


@pytest.mark.parametrize("move", [Path.rename, shutil.copytree])
@pytest.mark.parametrize("inside", ["index", "audio/index", "audio"])
def test_a_library_moves_with_its_audio(tmp_path, analysed, move, inside):
    fill(tmp_path / "old/audio", 2)
    Library(tmp_path / "old" / inside).add(tmp_path / "old/audio")
    move(tmp_path / "old", tmp_path / "new")
    library = Library(tmp_path / "new" / inside)
    assert found_at(library, 1) == {tmp_path / "new/audio/01.wav"}
    assert counts(library.add()) == {"unchanged": 2}
    assert len(analysed) == 2


def test_a_library_moves_without_its_audio(library, audio, tmp_path):
    put(tmp_path / "far/audio/unrelated.wav", 9)
    moved = Library(library.path.rename(tmp_path / "far/library"))
    assert counts(moved.add()) == {"unchanged": 3}
    assert found_at(moved, 0) == {audio / "00.wav"}


def test_exclusions_are_remembered_until_they_are_replaced(library, audio):
    assert library.add(audio, exclude=["album"]).removed == 1
    assert counts(library.add()) == counts(library.add(audio)) == {"unchanged": 2}
    assert library.add(audio, exclude=[""]).added == 1


def test_a_bare_refresh_adds_its_patterns_to_those_of_every_root(library, audio, tmp_path):
    other = fill(tmp_path / "other", 2, first=4)[0].parent
    library.add(audio, exclude=["album"])
    library.add(other, exclude=["04*"])
    other.rename(tmp_path / "in a drawer")
    assert counts(library.add(exclude=["01*", "06*"])) == {"removed": 1, "unchanged": 1}
    put((tmp_path / "in a drawer").rename(other) / "06.wav", 6)
    assert counts(library.add(exclude=["01*"])) == {"unchanged": 2}
    assert [root.exclude for root in library.info().roots] == [("album", "01*", "06*"), ("04*", "01*", "06*")]
    assert library.add(exclude=[""]).added == 4


def test_a_folder_inside_a_root_keeps_out_what_the_root_does(library, audio):
    fill(audio / "album", 3, first=3)
    library.add(audio, exclude=["03*", "album/04.wav", "other/02.wav"])
    assert counts(library.add(audio / "album", exclude=["05*"])) == {"removed": 1, "unchanged": 1}
    assert {path.name for path in held(library)} == {"00.wav", "01.wav", "02.wav"}


def test_a_moved_root_keeps_its_patterns(library, audio, tmp_path):
    library.add(audio, exclude=["album"])
    assert counts(library.add(audio.rename(tmp_path / "elsewhere"))) == {"moved": 2}
    assert [root.exclude for root in library.info().roots] == [("album",)]


def test_removing_gives_space_back_and_forgets_the_root(library, audio):
    def size():
        return sum(path.stat().st_size for path in (library.path / "earmark-arrays").iterdir())

    before, highest = size(), max(recording.id for recording in held(library).values())
    assert library.remove(audio / "alb") == 0
    assert library.remove(audio / "album") == 1
    assert size() < before
    assert library.remove(audio) == 2
    assert (size(), library.info().roots, counts(library.add())) == (0, (), {})
    library.add(audio)
    assert min(recording.id for recording in held(library).values()) > highest
    assert found_at(library, 2) == {audio / "album/02.wav"}
