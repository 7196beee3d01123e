"""Every later version must open the stored library of format 1, search it, and add to it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from earmark import Library
from earmark.analysis import analyse
from earmark.audio import RATE
from earmark.audio.decoder import Decoder
from tests.library.shelves import analyse_here, fill, found_at, held
from tests.sounds import cut, music, write
from tests.storage.make_format_1 import FOLDER, SECONDS, SEEDS

AUDIO = Path("/format-1/audio")


@pytest.fixture
def library(tmp_path):
    return Library(shutil.copytree(FOLDER, tmp_path / "format-1"))


def test_it_opens_whole(library):
    info = library.info()
    assert (info.format, info.seconds, info.settings) == (1, 3 * SECONDS, {"passages": {"nbest": 3}})
    assert [problem.path for problem in info.skipped] == [AUDIO / "broken.mp3"]
    assert held(library).keys() == {AUDIO / name for name in SEEDS}
    assert library.check().sound


@pytest.mark.parametrize(("name", "seed"), SEEDS.items())
def test_all_three_engines_search_it(library, name, seed):
    sound = music(SECONDS, seed)
    copy, *others = library.search((cut(sound, 1, 2), RATE), min_score=1)
    assert (copy.path, copy.same) == (AUDIO / name, True)
    assert copy.start - copy.query_start == pytest.approx(1, abs=0.05)
    assert any(not passage.same for passage in others)
    assert library.similar((sound, RATE))[0].path == AUDIO / name


def test_todays_analysis_means_what_the_stored_one_does(library, tmp_path):
    """If this fails, old libraries no longer match new clips: that takes a new format, and a way to convert."""
    stored = library.store.snapshot().tables(held(library)[AUDIO / "first.wav"].id)
    fresh = analyse(Decoder(write(tmp_path / "first.wav", music(SECONDS, SEEDS["first.wav"])))).tables
    assert {name: (rows.dtype, rows.shape[1:]) for name, rows in stored.items()} == {
        name: (rows.dtype, rows.shape[1:]) for name, rows in fresh.items()
    }
    for name in ("frames", "chroma", "voice"):
        assert np.mean(np.abs(stored[name].astype(int) - fresh[name]) <= 2) > 0.99


def test_it_takes_new_recordings(library, tmp_path, monkeypatch):
    analyse_here(monkeypatch)
    library.add(*fill(tmp_path / "audio", 1))
    assert found_at(library, 0) == {tmp_path / "audio/00.wav"}
    assert library.search((music(SECONDS, SEEDS["first.wav"]), RATE))[0].path == AUDIO / "first.wav"
    assert library.check().sound
