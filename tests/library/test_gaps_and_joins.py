"""Files with gaps or joins, from indexing to each result."""

import io
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import soundfile
from fastapi.testclient import TestClient

from earmark import Library
from earmark.audio import RATE
from earmark.indexing import worker
from earmark.library.extract import extract
from earmark.storage.catalogue import CATALOGUE
from earmark.web.app import create_app
from earmark.web.services.sources import recording_source
from earmark.web.services.waveforms import waveform
from tests.audio.files import plain, with_gaps
from tests.library.shelves import analyse_here, held, sound
from tests.sounds import cut, music, write
from tests.storage.make_fixtures import HERE, SECONDS, SEEDS, write_audio

SOUNDS = {0: sound(0, 4), 3000: sound(1, 4), 18_000: sound(2, 4)}


@pytest.fixture(autouse=True)
def decoded(monkeypatch):
    """The name of each file that is decoded in full, and the samples that it gives."""
    analyse_here(monkeypatch)
    samples, chunks = {}, worker._FileAnalysis._chunks

    def counted(self, decoder):
        name = decoder.name.rpartition("/")[2]
        for chunk in chunks(self, decoder):
            samples[name] = samples.get(name, 0) + len(chunk)
            yield chunk

    monkeypatch.setattr(worker._FileAnalysis, "_chunks", counted)
    return samples


@pytest.fixture
def library(tmp_path):
    (tmp_path / "gaps.mka").write_bytes(with_gaps(SOUNDS))
    (library := Library()).add(tmp_path / "gaps.mka")
    return library


def test_hours_of_gap_cost_seconds(library, decoded):
    assert library.info().seconds == pytest.approx(18_004)
    assert library.info().size < 500_000
    assert decoded["gaps.mka"] / RATE == pytest.approx(12 + 20, abs=0.1)


def test_copies_passages_and_extracts_have_a_players_times(library, tmp_path):
    (copy,) = library.search((cut(SOUNDS[18_000], 1, 3), RATE), same=True)
    assert copy.start - copy.query_start == pytest.approx(18_001, abs=0.02)
    heard = soundfile.read(extract(copy, tmp_path))[0]
    assert np.allclose(heard, SOUNDS[18_000][round((copy.start - 18_000) * RATE) :][: len(heard)], atol=1e-4)
    _, *passages = library.search((cut(SOUNDS[18_000], 1, 3), RATE), min_score=1)
    assert any(2999 < passage.start < 3004 for passage in passages)
    assert not any(copy.start < (passage.start + passage.end) / 2 < copy.end for passage in passages)


def test_the_page_draws_and_plays_a_players_times(library):
    (recording,) = held(library).values()
    levels = waveform(recording_source(library.store.snapshot(), recording.id), None, None, 18_004).levels
    assert np.flatnonzero(np.array(levels) > 0.02).tolist() == [at + n for at in SOUNDS for n in range(4)]
    with TestClient(create_app(library), "http://127.0.0.1:8440") as client:
        wave = client.get(f"/api/recordings/{recording.id}/audio", params={"start": 3001, "end": 3002}).content
    assert np.allclose(soundfile.read(io.BytesIO(wave))[0][99:-99], cut(SOUNDS[3000], 1, 2)[99:-99], atol=1e-4)


def test_duplicates_have_a_players_times(library, tmp_path):
    library.add(write(tmp_path / "part.wav", SOUNDS[3000]))
    (group,) = library.duplicates()
    (shared,) = group.members[1].shared
    assert (shared.start, shared.first_start) == pytest.approx((0, 3000), abs=0.1)


@pytest.mark.parametrize("muxing", [{}, {"live": "1"}])
def test_a_file_past_the_limit_is_refused_before_its_analysis(tmp_path, decoded, muxing):
    (tmp_path / "long.mka").write_bytes(with_gaps({3500 * n: sound(0)[:160] for n in range(100)}, **muxing))
    (problem,) = Library().add(tmp_path / "long.mka").skipped
    assert "longer than 64 hours" in problem.reason
    assert decoded.get("long.mka", 0) <= (70 * RATE if muxing else 0)


def test_chains_with_different_second_halves_are_not_copies(tmp_path):
    for name, seed in (("a.ogg", 1), ("b.ogg", 2)):
        (tmp_path / name).write_bytes(plain(sound(0, 4), RATE, "OGG") + plain(sound(seed, 4)[::2], RATE // 2, "OGG"))
    Library().add(tmp_path / "a.ogg", tmp_path / "b.ogg")
    (group,) = Library().duplicates()
    assert [member.relation for member in group.members] == ["first", "overlaps"]


@pytest.mark.parametrize("fault", ["cut short", "gap"])
def test_what_version_0_1_misread_is_mended_and_nothing_else_is_decoded(tmp_path, decoded, fault):
    """The stored library is told that `first.wav` had these bytes when it was indexed as 4 s."""
    library = Library(shutil.copytree(HERE / "format-1", tmp_path / "library"))
    path, first = write_audio(tmp_path / "audio") / "first.wav", music(SECONDS, SEEDS["first.wav"])
    if fault == "gap":
        path.write_bytes(with_gaps({0: first, 1000: sound(5)}))
        seconds, warning, start = 1002, "it is damaged at 4.0 s", 1000
    else:
        path.write_bytes(plain(first, RATE, "OGG") + plain(np.column_stack([sound(5)] * 2), RATE, "OGG"))
        seconds, warning, start = SECONDS, None, SECONDS
    with closing(sqlite3.connect(library.path / CATALOGUE)) as catalogue, catalogue:
        catalogue.execute(
            "UPDATE recordings SET size = ?, glimpse = ?, digest = ?, seconds = ?, warning = ? WHERE path = ?",
            (path.stat().st_size, worker.glimpse(path), worker.digest(path), seconds, warning, b"first.wav"),
        )
    ids = {recording.path.name: recording.id for recording in held(library).values()}
    current = library.info().incomplete is None
    report = library.add()
    assert (report.updated, report.unchanged) == (1, 2)
    assert decoded.keys() == ({"first.wav"} if current else ids.keys())
    assert [name for name, r in held(library).items() if r.id != ids[name.name]] == [path]
    (match,) = library.search((sound(5), RATE), same=True)
    assert match.start - match.query_start == pytest.approx(start, abs=0.02)
    decoded.clear()
    assert (library.add().unchanged, decoded) == (3, {})
