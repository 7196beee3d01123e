import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark import EarmarkError, Library
from earmark.audio import RATE
from earmark.indexing import run as runs
from tests.audio.files import DAMAGED, KINDS, made
from tests.library.shelves import analyse_here, counts, fill, found_at, held, is_true_to_its_files, put, same_tables
from tests.sounds import cut


@pytest.fixture
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


@pytest.fixture
def audio(tmp_path):
    return tmp_path / "audio"


@pytest.fixture
def library(audio, analysed):
    """Of audio/00.wav, audio/01.wav and audio/album/02.wav."""
    fill(audio, 2)
    fill(audio / "album", 1, first=2)
    Library().add(audio)
    analysed.clear()
    return Library()


def test_files_as_they_come_are_found_at_the_right_second(audio, analysed):
    audio.mkdir()
    for name in KINDS:
        (audio / name).write_bytes(made(name)[0])
    report = Library().add(audio)
    assert (report.added, report.skipped) == (len(KINDS), ())
    assert {problem.path.name for problem in report.warnings} == set(DAMAGED)
    assert Library().info().warnings == report.warnings
    library = Library()
    for name in KINDS:
        best = library.search((cut(made(name)[1], 4.5, 6.5), RATE), same=True)[0]
        assert best.path.name == name
        assert best.start - best.query_start == pytest.approx(4.5, abs=0.05 + KINDS[name][1])


def test_unchanged_files_cost_nothing(library, analysed):
    before = library.store.snapshot()
    assert counts(library.add()) == {"unchanged": 3}
    assert not analysed
    assert library.store.snapshot() is before


def test_a_changed_file_is_analysed_again_under_a_new_id(library, audio):
    before = held(library)
    put(audio / "00.wav", 7)
    assert not before[audio / "00.wav"].is_current()
    assert counts(library.add()) == {"updated": 1, "unchanged": 2}
    assert held(library)[audio / "00.wav"].id > max(recording.id for recording in before.values())
    assert (found_at(library, 0), found_at(library, 7)) == (set(), {audio / "00.wav"})


def test_an_edit_that_keeps_size_and_time_is_seen(library, audio):
    status = (audio / "00.wav").stat()
    os.utime(put(audio / "00.wav", 7), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert library.add().updated == 1


def test_a_touched_file_is_not_analysed(library, audio, analysed):
    os.utime(audio / "00.wav", (1, 1))
    assert counts(library.add()) == {"unchanged": 3}
    assert not analysed
    assert held(library)[audio / "00.wav"].is_current()


@pytest.mark.parametrize("move", [Path.rename, lambda old, new: (shutil.copy(old, new), old.unlink())])
def test_a_moved_file_is_followed(library, audio, analysed, move):
    number = held(library)[audio / "00.wav"].id
    move(audio / "00.wav", audio / "album/new name.wav")
    assert counts(library.add()) == {"moved": 1, "unchanged": 2}
    assert held(library)[audio / "album/new name.wav"].id == number
    assert not analysed


def test_files_that_swap_names_are_followed(library, audio, analysed):
    for old, new in (("00.wav", "x"), ("01.wav", "00.wav"), ("x", "01.wav")):
        (audio / old).rename(audio / new)
    assert library.add().moved == 2
    assert not analysed
    assert is_true_to_its_files(library)


def test_an_edit_under_a_new_name_is_no_move(library, audio):
    data = bytearray((audio / "00.wav").read_bytes())
    data[-5000:-4000] = bytes(1000)
    (audio / "bleeped.wav").write_bytes(data)
    (audio / "00.wav").unlink()
    assert counts(library.add()) == {"added": 1, "removed": 1, "unchanged": 2}


@pytest.mark.parametrize("move", [Path.rename, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))])
def test_a_moved_root_is_followed_when_it_is_named(library, audio, tmp_path, analysed, move):
    (audio / "bad.mp3").write_text("not sound")
    library.add()
    move(audio, tmp_path / "elsewhere")
    assert counts(library.add(tmp_path / "elsewhere")) == {"moved": 3}
    assert [root.path for root in library.info().roots] == [tmp_path / "elsewhere"]
    assert [problem.path for problem in library.info().skipped] == [tmp_path / "elsewhere/bad.mp3"]
    assert set(analysed) == {"bad.mp3"}


def test_deleted_files_and_folders_go(library, audio):
    (audio / "00.wav").unlink()
    shutil.rmtree(audio / "album")
    assert counts(library.add()) == {"removed": 2, "unchanged": 1}
    assert held(library).keys() == {audio / "01.wav"}
    assert not found_at(library, 0)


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


def test_a_file_is_one_recording_however_it_is_reached(library, audio, tmp_path, analysed):
    (tmp_path / "alias").symlink_to(audio)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/favourite.wav").symlink_to(audio / "00.wav")
    for path in (audio / "album", audio / "00.wav", tmp_path / "alias", tmp_path / "links/favourite.wav", tmp_path):
        library.add(path)
    library.add()
    assert len(held(library)) == 3
    assert not analysed
    assert library.store.snapshot().recording_at(tmp_path / "alias/01.wav").path == audio / "01.wav"


def test_a_linked_file_takes_its_own_name_when_its_folder_is_indexed(library, audio, tmp_path):
    real = put(tmp_path / "store/real.wav", 5)
    (audio / "link.wav").symlink_to(real)
    library.add()
    assert library.store.snapshot().recording_at(real).path == audio / "link.wav"
    assert library.add(real.parent).moved == 1
    assert counts(library.add()) == {"unchanged": 4}


def test_a_named_file_brings_no_others_and_is_refreshed(audio, analysed):
    first, second, _ = fill(audio, 3)
    odd = put(audio / "take.txt", 5)
    Library().add(first, second, odd)
    put(first, 7)
    second.unlink()
    assert counts(Library().add()) == {"updated": 1, "removed": 1, "unchanged": 1}
    assert counts(Library().add(audio)) == {"added": 1, "unchanged": 2}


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


def test_a_skipped_file_is_remembered_until_it_changes(library, audio, analysed):
    (audio / "bad.mp3").write_text("not sound")
    (problem,) = library.add().skipped
    again = library.add()
    assert (again.skipped, again.still_skipped, library.info().skipped) == ((), (problem,), (problem,))
    assert analysed == ["bad.mp3"]
    put(audio / "bad.mp3", 5)
    assert library.add().added == 1
    assert not library.info().skipped


def test_a_skipped_file_is_forgotten_when_it_is_deleted(library, audio):
    (audio / "00.wav").write_text("no longer sound")
    assert library.add().removed == 1
    (audio / "00.wav").unlink()
    library.add()
    assert not library.info().skipped


def test_a_cause_that_may_pass_is_tried_again_and_loses_nothing(library, audio, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    put(audio / "00.wav", 7, seconds=3)
    with monkeypatch.context() as patch:
        patch.setattr("earmark.indexing.worker.glimpse", refuse)
        assert "Permission denied" in library.add().skipped[0].reason
    assert len(held(library)) == 3
    assert library.add().updated == 1
    assert not library.info().skipped


def test_a_new_decoder_tries_skipped_files_again(library, audio, monkeypatch):
    (audio / "bad.mp3").write_text("not sound")
    with monkeypatch.context() as patch:
        patch.setattr(runs, "decoder_version", lambda: "an older one")
        library.add()
    assert len(library.add().skipped) == 1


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


def test_any_name_is_kept_as_it_is(audio, analysed):
    names = ["a:b [c].wav", "new\nline\x1b[2J.wav", os.fsdecode(b"caf\xe9/\xff.wav"), "-%s'\"?*.wav"]
    paths = {put(audio / name, seed) for seed, name in enumerate(names)}
    library = Library(audio.parent / os.fsdecode(b"lib?#%41\xff"))
    library.add(audio)
    assert held(library).keys() == paths
    assert library.add().unchanged == len(names)


def test_bad_arguments_make_no_library(tmp_path, audio):
    fill(audio, 1)
    os.mkfifo(tmp_path / "pipe.wav")
    for paths, options, message in [
        ([tmp_path / "typo"], {}, "no such file"),
        ([""], {}, "empty path"),
        ([tmp_path / "pipe.wav"], {}, "pipe"),
        ([], {}, "no library"),
        ([[audio]], {}, "not a list"),
        ([audio], {"jobs": 0}, "one job"),
        ([audio], {"settings": {"passages": {"nbest": 99}}}, "nbest"),
        ([audio], {"settings": {"pasages": {}}}, "passages.classes"),
    ]:
        with pytest.raises(EarmarkError, match=message):
            Library().add(*paths, **options)
    assert not Library().path.exists()


def test_progress_runs_to_the_end(audio, analysed):
    fill(audio, 5)
    seen = []
    Library().add(audio, progress=seen.append)
    assert [step.fraction for step in seen] == sorted(step.fraction for step in seen)
    assert (seen[0].files_done, seen[-1].files_done, seen[-1].fraction, seen[-1].seconds) == (0, 5, 1, 10)


def test_a_library_grown_in_steps_equals_one_built_at_once(audio, tmp_path, analysed):
    grown, at_once = Library(tmp_path / "grown"), Library(tmp_path / "at once")
    for first, count in ((0, 1), (1, 1), (2, 2)):
        fill(audio, count, first=first)
        grown.add(audio)
    at_once.add(audio)
    (one,), (other,) = grown.store.snapshot().parts(), at_once.store.snapshot().parts()
    assert all(same_tables(one.indexes[engine], other.indexes[engine]) for engine in other.indexes)


NAMES = st.sampled_from(["a.wav", "b.wav", "in/a.wav", "in/c.wav"])
STEPS = st.one_of(
    st.tuples(st.just("write"), NAMES, st.integers(0, 3)),
    st.tuples(st.just("move"), NAMES, NAMES),
    st.tuples(st.just("delete"), NAMES),
    st.tuples(st.just("remove"), NAMES | st.just("in")),
    st.tuples(st.just("add"), st.sampled_from(["", None])),
)


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(st.lists(STEPS, min_size=4, max_size=12))
def test_add_move_and_remove_against_a_model(steps):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        analyse_here(patch)
        audio, library = Path(scratch, "audio").resolve(), Library(Path(scratch, "library"))
        disk = {"stays.wav": 4, "a.wav": 0, "in/a.wav": 1}
        for name, seed in disk.items():
            put(audio / name, seed, seconds=0.3)
        model = {}
        for verb, name, *rest in [("add", ""), *steps, ("add", None)]:
            if verb == "write":
                put(audio / name, rest[0], seconds=0.3)
                disk[name] = rest[0]
            elif verb == "move" and name in disk:
                (audio / name).replace(audio / rest[0])
                disk[rest[0]] = disk.pop(name)
            elif verb == "delete" and disk.pop(name, None) is not None:
                (audio / name).unlink()
            elif verb == "remove":
                kept = {key: seed for key, seed in model.items() if not Path(key).is_relative_to(name)}
                assert library.remove(audio / name) == len(model) - len(kept)
                model = kept
            elif verb == "add":
                library.add(*([] if name is None else [audio]))
                model = dict(disk)
                assert is_true_to_its_files(library)
            assert held(library).keys() == {audio / key for key in model}
            wanted = [number for part in library.store.snapshot().parts() for number in part.ids[part.wanted]]
            assert sorted(wanted) == sorted(recording.id for recording in held(library).values())
        assert library.check().sound
