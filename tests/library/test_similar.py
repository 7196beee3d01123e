import shutil

import numpy as np
import pytest

from earmark import EarmarkError, Library
from earmark.audio import RATE
from earmark.errors import SilentClipError
from earmark.library.similar import recording_map
from tests.kinds import KINDS, hiss, plucks, thump, write_kinds
from tests.sounds import write


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    folder = write_kinds(tmp_path_factory.mktemp("audio"))
    write(folder / "silence.wav", np.zeros(RATE))
    return folder


@pytest.fixture(scope="module")
def library(audio, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("library"))
    library.add(audio, jobs=1)
    return library


def kinds(neighbours):
    return [neighbour.path.parent.name for neighbour in neighbours]


@pytest.mark.parametrize("method", ["default", "wmfcc", "mfcc"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_clip_from_outside_finds_its_kind(library, kind, method):
    assert kinds(library.similar((KINDS[kind](99), RATE), top=3, method=method)) == [kind] * 3


def test_a_recording_is_not_its_own_neighbour_and_silence_is_nobodys(library, audio):
    found = {neighbour.path for neighbour in library.similar(audio / "tick/0.wav", top=100)}
    assert found == set(audio.glob("*/*.wav")) - {audio / "tick/0.wav"}


def test_a_copy_from_outside_lies_at_no_distance(library, audio):
    with (audio / "plucks/2.wav").open("rb") as file:
        first = library.similar(file)[0]
    assert (first.path, first.distance) == (audio / "plucks/2.wav", pytest.approx(0, abs=1e-4))


def test_under_only_filters(library, audio):
    everywhere = library.similar(audio / "tick/0.wav", top=100)
    expected = [neighbour for neighbour in everywhere if neighbour.path.parent.name == "thump"]
    assert library.similar(audio / "tick/0.wav", under=audio / "thump") == expected


def test_unlike_steers_a_query_of_two_examples(library, audio):
    examples = audio / "tick/0.wav", audio / "plucks/0.wav"
    assert set(kinds(library.similar(*examples, top=8))) == {"tick", "plucks"}
    assert kinds(library.similar(*examples, unlike=[audio / "tick/1.wav"], top=4)) == ["plucks"] * 4
    assert kinds(library.similar(*examples, unlike=[(plucks(9), RATE)], top=4)) == ["tick"] * 4


def test_silent_clips_are_refused(library, audio):
    for clip in (audio / "silence.wav", (np.zeros(RATE), RATE)):
        with pytest.raises(SilentClipError, match="silent"):
            library.similar(clip)


@pytest.mark.parametrize(("options", "cause"), [({"top": 0}, "top must be"), ({"method": "x"}, "default, wmfcc, mfcc")])
def test_bad_options_are_named(library, audio, options, cause):
    with pytest.raises(EarmarkError, match=cause):
        library.similar(audio / "tick/0.wav", **options)


def test_a_query_needs_a_clip(library):
    with pytest.raises(EarmarkError, match="at least one clip"):
        library.similar()


def test_a_small_library_as_it_changes(tmp_path):
    folder, library = tmp_path / "audio", Library()
    query = write(folder / "query.wav", hiss(0))

    def names():
        return [neighbour.path.stem for neighbour in library.similar(query)]

    library.add(folder, jobs=1)
    assert names() == []
    write(folder / "hiss.wav", hiss(1))
    write(folder / "thump.wav", thump(1))
    library.add(folder, jobs=1)
    assert names() == ["hiss", "thump"]
    write(query, thump(2))  # not indexed again, so it must be decoded
    assert names() == ["thump", "hiss"]
    library.remove(folder / "thump.wav")
    shutil.rmtree(folder)  # as when its drive is unplugged
    assert names() == ["hiss"]


@pytest.mark.parametrize("emptied", [False, True])
def test_a_library_with_no_sound_has_no_neighbours_and_no_map(tmp_path, emptied):
    library = Library()
    library.add(silence := write(tmp_path / "silence.wav", np.zeros(RATE)), jobs=1)
    if emptied:
        library.remove(silence)
    assert library.similar((hiss(0), RATE)) == []
    assert [array.shape for array in recording_map(library.store.snapshot(), 10)] == [(0,), (0, 2)]


def test_the_map_holds_a_sample_with_kinds_together(library):
    snapshot = library.store.snapshot()
    assert len(recording_map(snapshot, 7)[0]) == 7
    ids, xy = recording_map(snapshot, 100)
    recordings = snapshot.recordings(ids)
    names = np.array([recordings[id_].path.parent.name for id_ in ids])
    closest = np.linalg.norm(xy[:, None] - xy, axis=2).argsort(axis=1)[:, 1]
    assert len(ids) == 20
    assert (names[closest] == names).all()
