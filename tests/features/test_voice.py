import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly

from earmark.audio import RATE
from earmark.features import voice
from earmark.features.blocks import MARGIN_FRAMES, STEP_FRAMES, blocks
from earmark.features.layers import read_weights
from earmark.features.voice import DIMENSIONS, speech_share, voice_codes, voice_vectors
from earmark.perception import dtw
from tests.sounds import music, noise, tone

FORMANTS = {"a": (730, 1090, 2440), "i": (270, 2290, 3010), "u": (300, 870, 2240), "e": (530, 1840, 2480)}
WORDS = ["aia", "aua", "iai", "uau", "iui", "uiu", "eue"]


def say(vowels, *, hertz=115, formant_scale=1.0, seconds=0.5):
    """Pulses of falling pitch, through resonances that glide from vowel to vowel."""
    time = np.linspace(0, 1, round(seconds * RATE))
    sound = np.diff(np.floor(np.cumsum(hertz * (1.15 - 0.3 * time)) / RATE), prepend=0)
    sound = lfilter([1], [1, -0.9], sound - sound.mean())
    pieces = np.array_split(np.arange(len(time)), 100)
    for track in np.array([FORMANTS[vowel] for vowel in vowels]).T * formant_scale:
        state, radius = np.zeros(2), np.exp(-np.pi * 90 / RATE)
        for piece in pieces:
            formant = np.interp(time[piece[0]], np.linspace(0.15, 0.85, len(track)), track)
            poles = [1, -2 * radius * np.cos(2 * np.pi * formant / RATE), radius**2]
            sound[piece], state = lfilter([sum(poles)], poles, sound[piece], zi=state)
    return (0.3 * sound / np.abs(sound).max() * np.sin(np.pi * time) ** 0.5).astype(np.float32)


def codes_of(sound, **options):
    cut = blocks([np.asarray(sound, np.float32)], **options)
    return np.concatenate([voice_codes(block)[block.core_steps] for block in cut])


def apart(a, b):
    return np.linalg.norm(voice_vectors(a) - voice_vectors(b), axis=1)


def nearest(clip, sounds):
    rows = [voice_vectors(codes_of(sound)) for sound in sounds]
    offsets = np.cumsum([0, *map(len, rows)])
    found = dtw.locate(voice_vectors(codes_of(clip)), np.concatenate(rows), offsets, slack=12, weights=(1.5, 1, 0.5))
    return found.distances.argmin()


@pytest.mark.parametrize(("samples", "steps"), [(1, 1), (640, 1), (641, 2), (1920, 3), (16000, 25)])
def test_every_step_has_a_unit_vector_in_24_bytes(samples, steps):
    codes = codes_of(music(1)[:samples])
    assert (codes.shape, codes.dtype) == ((steps, 24), np.int8)
    vectors = voice_vectors(codes)
    assert (vectors.shape, vectors.dtype) == ((steps, DIMENSIONS), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.015)


@pytest.mark.parametrize("gain", [1e-4, -1, 3e4])
def test_gain_changes_nothing(gain):
    sound = np.concatenate([say("aia"), music(1)])
    np.testing.assert_allclose(codes_of(sound * gain), codes_of(sound), atol=1)


def test_narrow_band_matches_wide_band():
    sound = np.concatenate([say(word) for word in WORDS]) + noise(3.5) / 30
    narrow = resample_poly(resample_poly(sound, 1, 2), 2, 1)
    assert apart(codes_of(narrow), codes_of(sound)).mean() < 0.05


def test_blocks_give_what_the_whole_gives():
    sound = music(6) * np.repeat(10 ** np.random.default_rng(0).uniform(-3, 0, 30), RATE // 5)
    np.testing.assert_allclose(codes_of(sound, frames=20), codes_of(sound), atol=1)
    assert (voice.CONTEXT_STEPS + voice.LEVEL_STEPS) * STEP_FRAMES <= MARGIN_FRAMES


def test_the_network_is_its_plain_twin():
    levels, weights = (
        np.random.default_rng(0).normal(size=(25, 64)).astype(np.float32),
        read_weights(voice.WEIGHTS_PATH),
    )

    def layer(name, row):
        return row @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def hidden(blocks, step):
        if not blocks:
            return layer("first", levels[step - 1 : step + 2].ravel()).clip(0)
        block, reach = blocks - 1, voice.DILATIONS[blocks - 1]
        seen = np.array([hidden(block, step + shift) for shift in (-reach, 0, reach)])
        inner = layer(f"widen.{block}", (seen * weights["taps"][block]).sum(axis=0)).clip(0)
        return seen[1] + layer(f"narrow.{block}", inner)

    steps = range(voice.CONTEXT_STEPS, 25 - voice.CONTEXT_STEPS)
    expected = [layer("out", hidden(len(voice.DILATIONS), step)) for step in steps]
    np.testing.assert_allclose(voice.network(levels), expected, rtol=1e-3, atol=1e-3)


def test_a_tightly_cut_word_is_heard_as_it_is_between_silences():
    word = say("aia", seconds=0.48)
    assert apart(codes_of(word), codes_of(np.pad(word, 6400))[10:-10]).mean() < 0.1


def test_a_word_finds_itself_in_a_higher_and_slower_voice():
    higher = [say(word, hertz=215, formant_scale=1.17, seconds=0.6) for word in WORDS]
    assert [nearest(say(word), higher) for word in WORDS] == list(range(len(WORDS)))


def test_a_trimmed_word_finds_itself_between_pauses():
    padded = [np.pad(say(word), 5000) + noise(1.125) / 100 for word in WORDS]
    assert [nearest(say(word), padded) for word in WORDS] == list(range(len(WORDS)))


def test_silence_is_steady_and_far_from_any_word():
    silence = codes_of(np.zeros(RATE))
    assert apart(silence, silence[12:13]).max() < 0.3
    assert apart(codes_of(say("aia"))[2:-2], silence[12:13]).min() > 0.8
    assert speech_share(silence) == speech_share(silence[:0]) == 0


@pytest.mark.parametrize("pause_seconds", [0, 5])
def test_one_word_is_speech_whatever_pauses_surround_it(pause_seconds):
    assert speech_share(codes_of(np.pad(say("uai", seconds=0.4), pause_seconds * RATE))) > 0.5


@pytest.mark.parametrize(
    "sound",
    [noise(0.3), noise(2), noise(20), tone(220), tone(1000, 0.3), music(0.06, 4), music(0.3, 5), music(3)],
    ids=["burst", "noise", "long noise", "tone", "beep", "attack", "notes", "music"],
)
def test_other_sound_is_not_speech(sound):
    assert 0 <= speech_share(codes_of(sound)) < 0.5
