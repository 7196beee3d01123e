"""Files that change, move or are deleted between two runs."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark import Library
from tests.library.shelves import analyse_here, counts, found_at, held, is_true_to_its_files, put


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


def test_deleted_files_and_folders_go(library, audio):
    (audio / "00.wav").unlink()
    shutil.rmtree(audio / "album")
    assert counts(library.add()) == {"removed": 2, "unchanged": 1}
    assert held(library).keys() == {audio / "01.wav"}
    assert not found_at(library, 0)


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
