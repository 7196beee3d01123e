import numpy as np
import pytest

import earmark
from tests.features.test_voice import say
from tests.sounds import RATE, noise, write

WORD = "iai"
CLIP = say(WORD, hertz=120, seconds=0.4)
SLOT_SECONDS = 2


def takes(count, word=WORD):
    return [say(word, hertz=130 + 9 * n, formant_scale=1.02 + 0.01 * n, seconds=0.44) for n in range(count)]


def inside(take):
    return np.concatenate([say("ue", seconds=0.4)[:-800], take[400:-400], say("eu", seconds=0.4)[800:]])


def scores(folder, sounds, **options):
    """The best score in each sound's part of a recording that has them one after another."""
    talk = np.concatenate(
        [np.pad(sound, (RATE // 4, SLOT_SECONDS * RATE - RATE // 4 - len(sound))) for sound in sounds]
    )
    library = earmark.Library(folder / "library")
    library.add(write(folder / "talk.wav", talk + noise(len(talk) / RATE) / 300), jobs=1)
    best = np.ones(len(sounds))
    for match in library.search((CLIP, RATE), model="speech", min_score=1, top=50, **options):
        slot = int((match.start + match.end) / 2 // SLOT_SECONDS)
        best[slot] = max(best[slot], match.score)
    return best


def test_a_scrap_of_longer_speech_falls_back_only_where_the_word_is_said_alone(tmp_path):
    scrap, others = inside(takes(1)[0]), [take for word in ("uau", "eue", "uiu") for take in takes(4, word)]
    among_whole = scores(tmp_path / "whole", [scrap, *takes(9), *others])
    among_running = scores(tmp_path / "running", [scrap, *map(inside, takes(9)), *others])
    assert among_whole[1:10].min() > max(among_whole[0], 2.5)
    assert among_running[0] > max(np.median(among_running[:10]), 2.5)
    assert among_running[10:].max() < among_running[:10].min()


def test_a_word_that_is_said_once_is_not_outvoted_by_another_that_is_said_often(tmp_path):
    found = scores(tmp_path, [*takes(1), *takes(12, "iei")])
    assert found.argmax() == 0


def test_pauses_inside_a_phrase_do_not_count():
    def phrase(first, second, pause_seconds):
        return np.concatenate([say(first), np.zeros(round(pause_seconds * RATE), np.float32), say(second)]), RATE

    def apart(a, b):
        return earmark.compare(a, b, model="speech").distances["words"]

    same, other = phrase("iai", "uau", 0.3), phrase("eue", "iui", 0.3)
    assert apart(same, phrase("iai", "uau", 2)) < 0.1
    assert apart(phrase("iai", "uau", 2), phrase("eue", "iui", 2)) == pytest.approx(apart(same, other), rel=0.1)
