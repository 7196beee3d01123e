"""Files with several sound tracks."""

import io
import json
import os
import shutil

import numpy as np
import pytest
import soundfile
from fastapi.testclient import TestClient

from earmark import EarmarkError, Library
from earmark.audio import RATE, SoundTrack
from earmark.audio.decoder import read
from earmark.perception.ratings import read_ratings
from earmark.web.app import create_app
from tests.audio.files import with_tracks
from tests.library.shelves import analyse_here, is_true_to_its_files, put, revise, sound


@pytest.fixture
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


@pytest.fixture
def video(tmp_path):
    """Its tracks are the sounds 1, 2 and 3, and the second is the default. A copy of the third lies beside it."""
    path = put(tmp_path / "audio/third.wav", 3).with_name("film.mkv")
    path.write_bytes(with_tracks(sound(1), sound(2), sound(3), default=1))
    return path


@pytest.fixture
def library(video, analysed):
    assert Library().add(video.parent).added == 4
    analysed.clear()
    return Library()


def tracks(library):
    return {one.track: one.id for one in library.store.snapshot().listing("mkv")}


def is_sound(samples, seed):
    middle = slice(RATE // 4, RATE)
    return np.allclose(samples[middle], sound(seed)[middle], atol=1e-3)


def test_the_decoder_takes_the_default_track_unless_one_is_named(video):
    assert is_sound(read(video), 2)
    assert all(is_sound(read(SoundTrack(video, track)), track) for track in (1, 2, 3))
    for path, track in ((video, 4), (video, 0), (video.with_name("third.wav"), 2)):
        with pytest.raises(EarmarkError, match=f"no sound track {track}"):
            read(SoundTrack(path, track))


def test_results_name_the_track_only_where_there_are_several(library, video):
    expected = {(video, 3), (video.with_name("third.wav"), None)}
    assert {(match.path, match.track) for match in library.search((sound(3), RATE), same=True)} == expected
    assert {(one.path, one.track) for one in library.similar((sound(3), RATE), top=2)} == expected
    (group,) = library.duplicates()
    assert {(member.path, member.track) for member in group.members} == expected


def test_a_video_as_a_clip_is_its_default_track(library, video):
    assert library.search(video, same=True) == []
    assert {match.track for match in library.search(video, min_score=1)} == {1, 3, None}
    assert {neighbour.track for neighbour in library.similar(video)} == {1, 3, None}


def test_the_command_shows_and_extracts_the_track(library, run, tmp_path):
    clip = put(tmp_path / "clip.wav", 1)
    heading, row = run("search", clip, "--same", "--extract", tmp_path / "out").stdout.splitlines()[1:]
    assert (heading.split()[-1], row.split()[-1]) == ("track", "1")
    (extracted,) = (tmp_path / "out").iterdir()
    assert extracted.name.startswith("film track 1 ")
    assert is_sound(read(extracted), 1)
    found = map(json.loads, run("search", put(clip, 3), "--same", "--json").stdout.splitlines())
    assert {match.get("track", "left out") for match in found} == {3, "left out"}
    assert all("track" in run(*words).stdout.split() for words in (["similar", clip], ["duplicates"]))


def test_the_tracks_of_a_file_share_its_fate(library, video, analysed, tmp_path):
    before = tracks(library)
    os.utime(video, (1, 1))
    assert library.add().unchanged == 4
    video = video.rename(video.with_name("renamed.mkv"))
    assert (library.add().moved, tracks(library), analysed) == (3, before, [])
    video.write_bytes(with_tracks(sound(4), sound(5)))
    report = library.add()
    assert (report.added, report.updated, report.removed, list(tracks(library))) == (0, 2, 1, [1, 2])
    assert is_true_to_its_files(library)
    assert library.remove(video) == library.add().added == 2
    video.unlink()
    assert library.add().removed == 2


def test_a_copy_of_an_unplugged_video_takes_all_of_its_tracks(library, video, analysed, tmp_path):
    (tmp_path / "other").mkdir()
    os.utime(shutil.copy(video, tmp_path / "other"), (1, 1))
    video.parent.rename(tmp_path / "drawer")
    assert (library.add(tmp_path / "other").added, analysed) == (3, [])
    assert "(4) are kept" in library.add().unreachable[0].reason


def test_each_track_is_backfilled_from_its_own_sound(library, monkeypatch):
    before = tracks(library)
    revise(monkeypatch, "frames")
    assert (Library().add().completed, tracks(Library())) == (4, before)
    assert is_true_to_its_files(Library())


@pytest.mark.parametrize("default", [0, 1])
def test_a_track_without_sound_costs_only_itself(video, analysed, default):
    video.write_bytes(with_tracks(None, sound(1), default=default))
    (warning,) = Library().add(video).warnings
    assert "sound track 1 is left out" in warning.reason
    assert list(tracks(Library())) == [2]


@pytest.mark.parametrize("has_frames", [True, False])
def test_the_page_plays_draws_and_searches_with_each_track(library, monkeypatch, has_frames):
    revise(monkeypatch, *([] if has_frames else ["frames"]))
    with TestClient(create_app(Library()), "http://127.0.0.1:8440") as client:
        for track, number in tracks(library).items():
            assert client.get(f"/api/recordings/{number}").json()["track"] == track
            assert is_sound(soundfile.read(io.BytesIO(client.get(f"/api/recordings/{number}/audio").content))[0], track)
            (level,) = client.get(f"/api/recordings/{number}/waveform?points=1").json()["levels"]
            assert level == pytest.approx(sound(track).std(), rel=0.01)
        for question in ("search", "similar"):
            found = client.get(f"/api/{question}?recording={tracks(library)[3]}").json()
            assert found[0]["path"].endswith("third.wav")
            assert tracks(library)[3] not in [result["recording"] for result in found]


def test_ratings_tell_the_tracks_apart(library, tmp_path):
    sides = {track: {"recording": number, "start": 0, "end": 1.5} for track, number in tracks(library).items()}
    with TestClient(create_app(library), "http://127.0.0.1:8440") as client:
        for other in (1, 3):
            client.put("/api/ratings", json={"a": sides[2], "b": sides[other], "score": other}).raise_for_status()
        rated = [rating["b"] for rating in client.get("/api/ratings").json()]
        assert [{field: side[field] for field in sides[1]} for side in rated] == [sides[1], sides[3]]
        (tmp_path / "ratings.csv").write_bytes(client.get("/api/ratings.csv").content)
    for rating in read_ratings([tmp_path / "ratings.csv"]):
        heard = [read(side.path) for side in (rating.pair.a, rating.pair.b)]
        assert all(any(is_sound(samples, seed) for samples in heard) for seed in (2, int(rating.score)))
