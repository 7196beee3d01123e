import io

import numpy as np
import pytest

import earmark
from earmark.audio import RATE
from earmark.errors import SilentClipError
from earmark.pairs.compare import UnscoredPair, compare_table
from tests import sounds
from tests.notes import note, table

MODELS = ["general", "speech"]


def score(a, b, model=None):
    return earmark.compare((a, RATE), (b, RATE), model=model).score


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seconds", [0.02, 0.3, 70])
def test_the_same_sound_scores_four_at_any_length(model, seconds):
    clip = sounds.noise(seconds)
    assert score(clip, clip, model) == pytest.approx(4)


@pytest.mark.parametrize("model", MODELS)
def test_order_gain_and_quiet_ends_do_not_matter(model):
    a, b = sounds.music(2), sounds.music(3, 1)
    assert score(a, b, model) == pytest.approx(score(b, a, model), abs=1e-4)
    assert score(a, b, model) == pytest.approx(score(a / 50, b * 2, model), abs=0.02)
    assert score(a, np.pad(a, RATE), model) > 3.8
    assert 1 < score(a, sounds.noise(2), model) < 2.5
    assert score(a, b, model) < 3.5


@pytest.mark.parametrize(("name", "rate"), [("copy.wav", 8000), ("copy.mp3", 44100), ("copy.ogg", 22050)])
def test_a_copy_in_another_form_is_almost_the_same(tmp_path, name, rate):
    copy = sounds.write(tmp_path / name, sounds.music(3, rate=rate), rate)
    assert earmark.compare((sounds.music(3), RATE), io.BytesIO(copy.read_bytes())).words == "almost the same"


def test_the_features_that_differ_are_named():
    result = earmark.compare((note(220), RATE), (note(220, attack=0.5), RATE))
    assert result.model == "general"
    assert {"attack", "envelope"} <= set(result.differ[:4])
    assert {"register", "brightness"} <= set(result.agree)
    assert sorted(result.agree + result.differ) == sorted(result.distances)


def test_silence_has_no_score():
    with pytest.raises(SilentClipError):
        score(sounds.music(1), np.zeros(RATE))


def test_a_table_gives_a_result_for_each_row_in_order(tmp_path):
    paths = [sounds.write(tmp_path / f"{seed}.wav", sounds.music(2, seed)) for seed in range(3)]
    rows = [
        ("0.wav", "1.wav"),
        (paths[2], "2.wav"),
        ("0.wav", "gone.wav"),
        ("0.wav", "2.wav"),
        ("1.wav", "1.wav", 0, 1),
    ]
    results = compare_table(table(tmp_path / "pairs.csv", rows, "a,b,b_start,b_end"))
    assert isinstance(results[2], UnscoredPair)
    assert "line 4" in results.pop(2).error
    alone = [earmark.compare(paths[a], paths[b]).score for a, b in [(0, 1), (2, 2), (0, 2)]]
    assert [result.score for result in results[:3]] == pytest.approx(alone)
    assert results[3].score < 3.9


def test_compare_agrees_with_search(tmp_path):
    fading = np.exp(-np.linspace(0, 3, RATE))
    recording = sounds.write(tmp_path / "audio" / "hit.wav", sounds.noise(1, 1) * fading)
    clip, library = (sounds.noise(1, 2) * fading, RATE), earmark.Library(tmp_path / "library")
    library.add(recording)
    best = library.search(clip)[0]
    assert not best.same
    assert best.score == pytest.approx(earmark.compare(clip, recording).score, abs=0.1)


def test_a_stream_is_scored_but_not_read_again_for_shared_ranges(tmp_path):
    path = sounds.write(tmp_path / "a.wav", sounds.music(3))
    files, streamed = earmark.SoundPair(path, path), earmark.SoundPair(path, io.BytesIO(path.read_bytes()))
    assert streamed.comparison.score == files.comparison.score
    assert (len(files.shared_ranges()), streamed.shared_ranges()) == (1, [])
