import json
import os
from dataclasses import replace

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.clips import read_sound
from earmark.errors import ModelError
from earmark.features.stretches import Stretches
from earmark.perception.model import SHIPPED, load_model
from earmark.perception.scale import Scale, words
from tests import sounds


def test_the_scale_falls_from_four_towards_one_without_ties():
    scale, gaps = Scale([0.1, 10], [0.2, 0.8], [1, 1], 3), np.linspace(0, 10, 200)
    scores = scale.score(gaps, np.ones(200))
    assert scores[0] == 4
    assert (np.diff(scores) < 0).all()
    assert scores[-1] > 1
    assert scale.score(np.array([0.2, 0.4, 0.8]), np.array([0.04, 1, 600])) == pytest.approx(2.5)
    assert scale.score(np.ones(2), np.array([0.3, 3])) == pytest.approx(1.5)


def test_words():
    said = [words(score) for score in (1, 1.5, 2.49, 2.5, 3.5, 4)]
    assert said == ["not similar", *["a little similar"] * 2, "similar", *["almost the same"] * 2]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_scores_less_as_noise_grows(name):
    clip, noise = sounds.music(2), sounds.noise(2)
    others = [read_sound((clip + noise * level, RATE)).features for level in (0, 0.003, 0.02, 0.3, 100)]
    scores = load_model(name).score(others[0], Stretches.joined(others))
    assert scores[0] == pytest.approx(4)
    assert (np.diff(scores[:-1]) < 0).all()
    assert 1 < scores[-1] < 2.5


@pytest.mark.parametrize("name", SHIPPED)
def test_shorter_sounds_must_be_nearer(name):
    assert (np.diff(load_model(name).scale.midpoints) >= 0).all()


def test_a_saved_model_reads_back_and_is_read_again_when_it_changes(tmp_path):
    path, general = tmp_path / "model.json", load_model("general")
    general.save(path)
    assert load_model(path) == replace(general, name=str(path))
    load_model("speech").save(path)
    os.utime(path, (1, 1))
    assert load_model(path).rough == "voice"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"earmark_model": 2}, "its format is not 1"),
        ({"weights": {"colour": 1}}, "no distance is called 'colour'"),
        ({"weights": {"mfcc": -1}}, "above 0"),
        ({"weights": {"mfcc": float("nan")}}, "finite"),
        ({"weights": {}}, "it needs weights"),
        ({"weights": [1]}, "not a usable model"),
        ({"weights": {"mfcc": "1"}}, "not a usable model"),
        ({"rough": "plp"}, "rough must be"),
        ({"scale": {"seconds": [2, 1], "midpoints": [1, 1], "limits": [2, 2], "near": 2}}, "rising order"),
        ({"thresholds": {}}, "not a usable model"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, cause):
    (tmp_path / "model").write_text(json.dumps(json.loads(SHIPPED["general"].read_text()) | change))
    with pytest.raises(ModelError, match=cause):
        load_model(tmp_path / "model")


def test_what_is_no_model_is_refused_with_the_way_out(tmp_path):
    for path in ("speach", tmp_path, sounds.write(tmp_path / "tone.wav", sounds.tone(440))):
        with pytest.raises(ModelError, match="Give general, speech, paper, frames or a file"):
            load_model(path)
