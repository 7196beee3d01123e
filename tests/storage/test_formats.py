"""Every later version must open the stored libraries, models and ratings of each format. See `make_fixtures.py`."""

import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import earmark
from earmark import Library
from earmark.analysis import EXTRACTORS, analyse
from earmark.audio import RATE
from earmark.audio.decoder import Decoder
from earmark.perception.model import load_model
from earmark.perception.ratings import read_ratings
from earmark.storage import catalogue, format_1
from earmark.web.app import create_app
from tests.extractors.references import differences
from tests.library.shelves import analyse_here, files_in, fill, found_at, held, revise, same_tables
from tests.sounds import cut, music, write
from tests.storage.make_fixtures import HERE, SECONDS, SEEDS, TRACK_SECONDS, TRACK_SEEDS, write_audio

FORMATS = range(1, catalogue.FORMAT + 1)
only_format_1 = pytest.mark.parametrize("number", [1])


@pytest.fixture(params=FORMATS)
def number(request):
    return request.param


@pytest.fixture
def audio(number):
    return Path(f"/format-{number}/audio")


@pytest.fixture
def library(tmp_path, number):
    return Library(shutil.copytree(HERE / f"format-{number}", tmp_path / "stored/library"))


@pytest.fixture(autouse=True)
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stored_tables(library):
    return {recording.id: library.store.snapshot().tables(recording.id) for recording in held(library).values()}


def has_kept(library, before):
    after = stored_tables(library)
    return all(same_tables(tables, {name: after[n][name] for name in tables}) for n, tables in before.items())


def test_it_opens_whole_and_reading_writes_nothing(library, number, audio):
    before, info = everything_in(library.path), library.info()
    assert (info.format, info.seconds, info.settings) == (number, 3 * SECONDS, {"passages": {"nbest": 3}})
    assert [problem.path for problem in info.skipped] == [audio / "broken.mp3"]
    assert held(library).keys() == {audio / name for name in SEEDS}
    assert library.check().sound
    assert everything_in(library.path) == before


@pytest.mark.parametrize(("name", "seed"), SEEDS.items())
def test_all_three_engines_search_it(library, audio, name, seed):
    sound = music(SECONDS, seed)
    copy, *others = library.search((cut(sound, 1, 2), RATE), min_score=1)
    assert (copy.path, copy.same, copy.track) == (audio / name, True, None)
    assert copy.start - copy.query_start == pytest.approx(1, abs=0.05)
    assert any(not passage.same for passage in others)
    assert library.similar((sound, RATE))[0].path == audio / name


def test_a_stored_analysis_that_counts_as_current_is_what_today_gives(library, audio, tmp_path):
    stored = library.store.snapshot().tables(held(library)[audio / "first.wav"].id)
    fresh = analyse(Decoder(write(tmp_path / "first.wav", music(SECONDS, SEEDS["first.wav"])))).tables
    assert stored
    assert differences(stored, {name: fresh[name] for name in stored}) == []


def test_it_takes_new_recordings_with_its_own_audio_away(library, audio, tmp_path):
    before = stored_tables(library)
    library.add(*fill(tmp_path / "audio", 1))
    assert found_at(library, 0) == {tmp_path / "audio/00.wav"}
    assert library.search((music(SECONDS, SEEDS["first.wav"]), RATE))[0].path == audio / "first.wav"
    assert (library.check().sound, library.info().format) == (True, catalogue.FORMAT)
    assert has_kept(library, before)


def test_it_is_backfilled_and_keeps_no_replaced_table(library, monkeypatch):
    ids = {recording.path.name: recording.id for recording in held(library).values()}
    write_audio(library.path.with_name("audio"))
    revise(monkeypatch, "voice")
    library = Library(library.path)
    report = library.add()
    assert (report.completed, report.incomplete) == (3, None)
    assert {recording.path.name: recording.id for recording in held(library).values()} == ids
    assert len(set(files_in(library, "SELECT file FROM analyses"))) == len(EXTRACTORS)
    assert library.check().sound


def test_a_video_has_both_tracks_after_a_refresh(tmp_path, number, analysed):
    library = Library(shutil.copytree(HERE / f"format-{number}-video", tmp_path / "stored") / "library")
    first, second = ((music(TRACK_SECONDS, seed), RATE) for seed in TRACK_SEEDS)
    (before,) = library.search(second, same=True)
    assert library.add().added == (number == 1)
    assert [(match.recording, match.track) for match in library.search(second, same=True)] == [(before.recording, 2)]
    assert [match.track for match in library.search(first, same=True)] == [1]
    analysed.clear()
    assert (library.add().unchanged, analysed) == (2, [])


@only_format_1
def test_the_upgrade_rewrites_no_table_and_gives_todays_schema(library, tmp_path):
    def schema(folder):
        with closing(sqlite3.connect(folder / catalogue.CATALOGUE)) as database:
            columns = "SELECT m.name, c.name, c.type, c.pk FROM sqlite_master m, pragma_table_info(m.name) c"
            indexes = "SELECT m.name, c.name FROM sqlite_master m, pragma_index_info(m.name) c"
            return {*database.execute(columns), *database.execute(indexes)}

    (part,) = files_in(library, "SELECT file FROM parts")
    library.add()
    assert set(files_in(library, "SELECT file FROM analyses")) == {part}
    Library().add(*fill(tmp_path / "audio", 1))
    assert schema(library.path) == schema(Library().path)


@only_format_1
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_each_statement_of_the_upgrade_loses_nothing(library):
    before, upgrade = stored_tables(library), format_1.upgrade

    def killed_at(nth):
        def dying(database, *, for_writing):
            calls = itertools.count(1)
            database.execute("PRAGMA cache_size = 1")  # so that pages reach the file before the commit
            database.set_trace_callback(lambda _: next(calls) == nth and os.kill(os.getpid(), signal.SIGKILL))
            upgrade(database, for_writing=for_writing)
            os._exit(0)

        format_1.upgrade = dying
        library.add()

    for nth in itertools.count(1):
        run = multiprocessing.get_context("fork").Process(target=killed_at, args=[nth])
        run.start()
        run.join()
        assert library.info().format == (1 if run.exitcode else 2)
        assert library.check().sound
        assert has_kept(Library(library.path), before)
        if not run.exitcode:
            break
    assert nth > 10


@only_format_1
def test_damage_in_format_1_outlasts_a_merge(library, audio, tmp_path):
    (part,) = files_in(library, "SELECT file FROM parts")
    data, frames = bytearray(part.read_bytes()), stored_tables(library)[held(library)[audio / "first.wav"].id]["frames"]
    data[data.index(frames.tobytes())] ^= 1
    part.write_bytes(data)
    for _ in ("before", "after"):
        assert [problem.path for problem in library.check().damage if problem.path.suffix == ".wav"] == [
            audio / "first.wav"
        ]
        library.add(*fill(tmp_path / "audio", 1))
    assert not part.exists()


@only_format_1
def test_a_model_file_opens_and_scores(library):
    path, sound = HERE / "model-format-1.json", music(SECONDS, SEEDS["first.wav"])
    assert list(load_model(path).weights) == ["mfcc", "voice", "attack"]
    alike, unlike = (earmark.compare((sound, RATE), (b, RATE), model=path).score for b in (sound, music(SECONDS, 1)))
    assert alike > 3.9 > unlike
    assert any(not match.same for match in library.search((music(1, 1), RATE), min_score=1, model=path))


def test_ratings_open_with_their_sounds_and_take_more(library, tmp_path):
    shutil.copytree(HERE / "ratings-format-1", library.path, dirs_exist_ok=True)
    with closing(sqlite3.connect(library.path / "ratings.sqlite")) as ratings:
        ratings.execute("CREATE VIEW my_study AS SELECT avg(score) FROM ratings")
    write_audio(library.path.with_name("audio"))
    library.add()
    ids = {recording.path.name: recording.id for recording in held(library).values()}
    with TestClient(create_app(library), "http://127.0.0.1:8440") as client:
        blind, seen = client.get("/api/ratings").json()
        assert (blind["score"], blind["set"], blind["listener"], seen["score"]) == (2, "blind", "Zoë", 3)
        assert (blind["a"]["recording"], blind["b"]["recording"]) == (ids["first.wav"], ids["thïrd.wav"])
        client.put("/api/ratings", json={"a": blind["a"], "b": blind["b"], "score": 4}).raise_for_status()
        (tmp_path / "ratings.csv").write_bytes(client.get("/api/ratings.csv").content)
    assert sorted(rating.score for rating in read_ratings([tmp_path / "ratings.csv"])) == [2, 3, 4]
