import numpy as np
import pytest
from scipy.signal import resample_poly

from earmark.audio import RATE
from earmark.clips import read_sound
from earmark.features.stretches import Stretches
from earmark.perception.distances import DISTANCES, measure
from earmark.perception.profiles import PROPERTIES, Profiles
from tests import sounds
from tests.features.test_voice import say
from tests.notes import note


def features(samples, rate=RATE):
    return read_sound((samples, rate)).features


@pytest.fixture(scope="module")
def various():
    clips = [sounds.music(3), sounds.music(0.7, 1), sounds.noise(0.03), sounds.tone(300, 9), note(220)]
    return [features(clip) for clip in clips]


def test_every_distance_is_symmetric_and_zero_for_the_same_sound(various):
    table = np.array([measure(clip, Stretches.joined(various), DISTANCES) for clip in various])
    np.testing.assert_allclose(table, table.transpose(1, 0, 2), atol=2e-3, rtol=1e-4)
    np.testing.assert_allclose(table.diagonal(), 0, atol=1e-4)
    assert (table >= 0).all()
    assert (table.max(axis=(0, 1)) > 0.1).all()


def test_a_stretch_is_measured_alike_alone_and_among_others(various):
    alone = np.vstack([measure(various[0], other, DISTANCES) for other in various])
    np.testing.assert_allclose(measure(various[0], Stretches.joined(various), DISTANCES), alone, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "less", "more"),
    [
        ("attack", note(220, attack=0.3), note(220, attack=0.002)),
        ("duration", note(220, decay=12), note(220, decay=1)),
        ("register", note(220), note(330)),
        ("brightness", note(220, tilt=2.5), note(220, tilt=0.5)),
        ("noisiness", note(220), sounds.noise(1)),
        ("flutter", note(220), sounds.noise(1)),
        ("movement", note(220), sounds.music(1)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_property_follows_what_it_is_named_for(name, less, more):
    low, high = Profiles(Stretches.joined([features(less), features(more)]))[name][:, 0]
    assert high > low + 0.5


def test_the_means_are_weighted_by_squared_loudness(various):
    clip = various[0]
    expected = np.average(clip["mfcc"], axis=0, weights=clip["loudness"][:, 0] ** 2)
    np.testing.assert_allclose(Profiles(clip)["mean_mfcc"][0], expected, atol=1e-3)


def test_room_noise_before_a_sound_leaves_its_envelope_alone():
    plain = note(220, decay=8)
    late = np.concatenate([sounds.noise(0.3) * plain.std() / 3, plain])
    assert features(late).lengths > features(plain).lengths + 10
    assert measure(features(plain), features(late), ["envelope"]) < 0.2


def test_properties_forgive_a_lost_upper_band_where_the_papers_features_do_not():
    wide = sounds.music(2) + sounds.noise(2) / 10
    narrow = features(resample_poly(wide, 1, 2), RATE // 2)
    assert measure(features(wide), narrow, ["lsp"]) > 1
    assert measure(features(wide), narrow, list(PROPERTIES)).max() < 0.25


def test_only_a_near_repeat_gets_the_discount_for_retakes():
    clip = say("uai", seconds=1)
    others = Stretches.joined([features(clip + sounds.noise(1) / 500), features(say("iui", seconds=1))])
    (voice, retake), (other_voice, other_retake) = measure(features(clip), others, ["voice", "retake"])
    assert retake < voice / 4
    assert other_retake == pytest.approx(other_voice)
