import numpy as np
import pytest

from earmark.analysis import WINDOWS, analyse
from earmark.features.windows import inputs
from earmark.features.windows.stored import at_steps, embeddings, weights_of
from tests.animals import ambience, placed, trill, yaps
from tests.sounds import RATE


def table(sound):
    return analyse([sound], [WINDOWS]).tables["windows"]


def embedding(rows):
    return embeddings(rows, np.array([0]))[0]


@pytest.mark.parametrize("reach", [1, 3, 17])
def test_a_running_minimum_equals_its_plain_twin(reach):
    rows = np.random.default_rng(0).random((25, 2), np.float32)
    plain = [rows[max(at - reach, 0) : at + reach + 1].min(axis=0) for at in range(len(rows))]
    assert np.array_equal(inputs._nearby(np.minimum, rows, reach), plain)


@pytest.mark.parametrize("seconds", [0.001, 0.24, 0.25, 30.1, 61])
def test_there_is_a_row_for_every_240_ms(seconds):
    assert len(table(ambience(seconds))) == np.ceil(round(seconds / 0.24, 6))


def test_the_gain_moves_the_weights_and_not_the_vectors():
    loud, quiet = table(yaps(1)), table(yaps(1) / 1000)
    assert embedding(loud) @ embedding(quiet) > 0.999
    assert weights_of(quiet).sum() / weights_of(loud).sum() == pytest.approx(1e-6**0.3, rel=0.05)


def test_silence_has_no_weight():
    assert not weights_of(table(np.zeros(RATE, np.float32))).any()


def test_a_sound_in_noise_across_the_join_of_two_blocks_keeps_its_embedding():
    rows = table(placed(ambience(40), {29.5: trill(1)}))
    assert embedding(at_steps(rows, np.arange(737, 763))) @ embedding(table(trill(1))) > 0.9
