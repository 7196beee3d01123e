import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import filelock
import numpy as np
import pytest

from earmark import Library
from earmark.audio.decoder import read
from earmark.perception.ratings import read_ratings
from earmark.storage.catalogue import ARRAYS, CATALOGUE, LOCK
from earmark.storage.ratings import RATINGS
from earmark.web.services.blind_test import next_pair
from tests.sounds import cut, music, write


def passage(recording, start=0, end=2):
    return {"recording": recording, "start": start, "end": end}


def put(client, a, b, score=3, **more):
    return client.put("/api/ratings", json={"a": a, "b": b, "score": score, **more})


@pytest.fixture
def exported(tmp_path):
    """What `earmark train` makes of a server's export."""

    def exported(client):
        (tmp_path / "ratings.csv").write_bytes(client.get("/api/ratings.csv").content)
        return read_ratings([tmp_path / "ratings.csv"])

    return exported


@pytest.fixture
def pair_library(tmp_path):
    """Two recordings of one size that a test may change. The second is 12 dB quieter."""
    write(tmp_path / "audio" / "a.wav", music(3, 1))
    write(tmp_path / "audio" / "b.wav", music(3, 1)[::-1] / 4)
    (library := Library(tmp_path / "audio" / "library")).add(tmp_path / "audio", jobs=1)
    return library


def test_a_listener_has_one_opinion_of_a_pair(client, exported):
    put(client, passage(1), passage(2), 1)
    second = put(client, passage(2), passage(1), 2).json()
    put(client, passage(1), passage(2), 4, listener="second")
    assert [rating.score for rating in exported(client)] == [3]
    assert client.get("/api/ratings?listener=").json() == [second]
    assert client.delete(f"/api/ratings/{second['id']}").status_code == 204
    assert [rating.score for rating in exported(client)] == [4]


def test_names_and_times_come_through_the_export(client, exported, ids, recordings):
    alpha = recordings / "tunes" / "alpha.flac"
    put(
        client, passage(ids[alpha.name], 0.5, 1.25), passage(ids["=1+1.wav"], 3, 4), listener='=SUM(1,"é")', set="blind"
    )
    [rating] = exported(client)
    assert (rating.pair.a.path, rating.pair.a.start, rating.pair.a.end) == (alpha, 0.5, 1.25)
    assert (rating.set, rating.pair.row.text("listener")) == ("blind", '=SUM(1,"é")')
    heading, row = client.get("/api/ratings.csv").content.decode("utf-8-sig").splitlines()
    assert heading == "a,b,score,set,listener,a_start,a_end,b_start,b_end"
    assert "'=SUM" in row


def test_a_name_that_is_not_utf_8_is_exported_as_its_kept_sound(client, exported, ids, recordings):
    [latin] = recordings.glob("tunes/caf*")
    put(client, passage(ids[latin.name], 0.5, 1.25), passage(1), listener="Zoë")
    [rating] = exported(client)
    assert rating.pair.row.text("listener") == "Zoë"
    assert read(rating.pair.a.path) == pytest.approx(read(latin, start=0.5, end=1.25), abs=1e-6)


def test_an_uploaded_clip_outlives_the_server(client, connect, library, exported, jingle):
    clip = client.post("/api/clips", content=jingle.read_bytes()).json()["id"]
    put(client, {"clip": clip, "start": 1, "end": 3}, passage(1))
    [rating] = exported(connect(library))
    assert rating.pair.a.path.is_relative_to(library.path)
    assert read(rating.pair.a.path) == pytest.approx(read(jingle, start=1, end=3), abs=1e-6)


def test_ratings_follow_a_move_and_outlive_a_change(connect, pair_library, exported):
    client, folder = connect(pair_library), pair_library.path.parent
    put(client, passage(1, 1, 2), passage(2, 1, 2))
    (folder / "a.wav").rename(folder / "moved.wav")
    write(folder / "b.wav", music(3, 5))
    pair_library.add(jobs=1)
    [rating] = exported(client)
    assert (rating.pair.a.path, rating.pair.a.start) == (folder / "moved.wav", 1)
    assert read(rating.pair.b.path) == pytest.approx(cut(music(3, 1)[::-1] / 4, 1, 2), abs=1e-4)
    assert len(pair_library.store.snapshot()) == 2, "the sounds that are kept must not be indexed"
    pair_library.remove(folder)
    assert len(read(exported(client)[0].pair.a.path)) == 16000


def test_ratings_find_their_recordings_in_a_new_index(connect, pair_library, exported):
    client, folder = connect(pair_library), pair_library.path.parent
    put(client, passage(1), passage(2))
    (pair_library.path / CATALOGUE).unlink()
    shutil.rmtree(pair_library.path / ARRAYS)
    for name in ("b.wav", "a.wav"):
        pair_library.add(folder / name, jobs=1)
    [rating] = exported(client)
    assert [rating.pair.a.path.name, rating.pair.b.path.name] == ["a.wav", "b.wav"]
    assert client.get("/api/ratings").json()[0]["a"]["recording"] == 2


def test_listeners_rate_at_once_while_the_index_is_written(client, library):
    with filelock.FileLock(library.path / LOCK), ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda n: put(client, passage(1), passage(2), listener=str(n)), range(12)))
    assert {answer.status_code for answer in answers} == {200}
    assert len(client.get("/api/ratings").json()) == 12


def test_ratings_of_a_newer_format_are_left_alone(client, library, ids):
    put(client, passage(1), passage(2))
    with closing(sqlite3.connect(library.path / RATINGS)) as ratings:
        ratings.execute("PRAGMA user_version = 99")
    before = (library.path / RATINGS).read_bytes()
    assert "Upgrade earmark" in put(client, passage(1), passage(3)).json()["detail"]
    assert (library.path / RATINGS).read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"score": 5}, "score"),
        ({"score": 2.5}, "score"),
        ({"set": "mine"}, "set"),
        ({"listener": "a\nb"}, "listener"),
        ({"b": passage(999)}, "no recording 999"),
        ({"b": passage(2, 2, 1)}, "after the start"),
        ({"b": {"start": 0, "end": 1}}, "either a recording or a clip"),
        ({"b": passage(1, 4.3, 5)}, "silent"),
    ],
)
def test_a_bad_rating_gets_its_cause_and_is_not_kept(client, change, cause):
    response = client.put("/api/ratings", json={"a": passage(1), "b": passage(2), "score": 3} | change)
    assert response.status_code in (404, 422)
    assert cause in response.json()["detail"]
    assert client.get("/api/ratings").json() == []


def test_a_pair_tells_nothing_and_is_matched_in_loudness(connect, pair_library):
    pair = next_pair(pair_library, "", model=None, random=np.random.default_rng(0))
    assert {side.recording: side.volume for side in (pair.a, pair.b)} == pytest.approx({1: 0.25, 2: 1}, rel=0.2)
    assert set(connect(pair_library).get("/api/pair").json()["a"]) == {"recording", "start", "end", "volume"}


def test_a_pair_is_served_once_to_each_listener(client, library):
    def sides(pair):
        return frozenset((side.recording, side.start, side.end) for side in (pair.a, pair.b))

    random, served = np.random.default_rng(1), {"first": [], "second": []}
    for listener in ["first"] * 6 + ["second"] * 8:
        served[listener].append(sides(next_pair(library, listener, model=None, random=random)))
        put(client, *(passage(*side) for side in served[listener][-1]), set="blind", listener=listener)
    assert [len(set(pairs)) for pairs in served.values()] == [6, 8]
    assert set(served["first"]) & set(served["second"])


def test_a_library_that_cannot_be_heard_has_no_pair(connect, pair_library):
    for file in pair_library.path.parent.glob("*.wav"):
        file.unlink()
    assert "plug their drive in" in connect(pair_library).get("/api/pair").json()["detail"]


def test_ratings_take_a_name_but_never_replace_its_own(client):
    ids = [put(client, passage(1), passage(other), 1).json()["id"] for other in (2, 3)]
    put(client, passage(2), passage(1), 4, listener="Ann")
    assert client.patch("/api/ratings", json={"ratings": ids, "listener": "Ann"}).json() == ids[1:]
    assert [(r["listener"], r["score"]) for r in client.get("/api/ratings").json()] == [("", 1), ("Ann", 1), ("Ann", 4)]


def test_a_recording_is_never_paired_with_itself_or_its_twin(connect, tmp_path):
    shutil.copy(write(tmp_path / "audio" / "a.wav", music(6)), tmp_path / "audio" / "b.wav")
    (library := Library()).add(tmp_path / "audio", jobs=1)
    assert "No pair" in connect(library).get("/api/pair").json()["detail"]
