"""Which files a run takes, under which names, and what it reports."""

import os

import pytest

from earmark import EarmarkError, Library
from earmark.audio import RATE
from tests.audio.files import DAMAGED, KINDS, made
from tests.library.shelves import counts, fill, held, put, same_tables
from tests.sounds import cut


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
