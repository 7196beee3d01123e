import os
from pathlib import Path

import numpy as np
import pytest

from earmark.audio import RATE
from earmark.clips import read_sound
from earmark.perception.speech import is_speech
from tests import sounds
from tests.animals import yaps
from tests.features.test_voice import say
from tests.notes import note

DATA = Path(os.environ.get("EARMARK_DATA", "absent"))


def test_notes_music_and_noise_are_not_speech():
    clips = [note(130), note(220, attack=0.1, seconds=0.3), sounds.music(3), sounds.noise(1), sounds.noise(0.02)]
    assert not any(is_speech(read_sound((clip, RATE)).features) for clip in clips)


def test_yelps_are_not_speech_but_a_high_voice_is():
    assert not is_speech(read_sound((yaps(9), RATE)).features)
    assert is_speech(read_sound((say("uai", hertz=300, formant_scale=1.2), RATE)).features)


@pytest.mark.skipif(not DATA.is_dir(), reason="needs $EARMARK_DATA")
@pytest.mark.parametrize(("pattern", "share"), [("words/*_0.flac", 1), ("ratings/singing/sounds/m*", 0)])
def test_words_are_speech_and_sung_vowels_are_not(pattern, share):
    found = [is_speech(read_sound(path).features) for path in DATA.glob(pattern)]
    assert np.mean(found) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("snr_db", [30, 20])
def test_the_rooms_noise_around_a_word_is_left_out(snr_db):
    word = say("uai", seconds=0.4)
    clip = np.pad(word, RATE) + sounds.noise(2.4) * word.std() * 10 ** (1 - snr_db / 20)
    heard = read_sound((clip, RATE))
    assert (heard.start, heard.end) == pytest.approx((1, 1.4), abs=0.13)
