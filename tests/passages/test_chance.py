import numpy as np
import pytest

from earmark.passages.chance import MIDPOINTS_AN_HOUR, NullModel

SECONDS = 0.4
FINALISTS = 500


def passing(hours, true_gaps, seed, *, talk_share=1.0):
    """How many chance passages pass, and how many true ones, where chance follows the model's power law."""
    null = NullModel.at_most(SECONDS, hours)
    arrivals = np.random.default_rng(seed).exponential(size=FINALISTS).cumsum()
    by_chance = (arrivals / (MIDPOINTS_AN_HOUR * hours * talk_share)) ** (1 / null.power)
    gaps = np.sort(np.r_[by_chance, true_gaps])[:FINALISTS]
    limit = 1 / null.fitted(gaps).stretch(gaps)
    true = np.sum(np.isin(gaps, true_gaps) & (gaps <= limit))
    return np.sum(gaps <= limit) - true, true


@pytest.mark.parametrize("hours", [0.1, 1, 100, 10_000])
def test_a_word_that_is_never_said_rarely_gets_a_result_in_a_library_of_any_size(hours):
    share = np.mean([passing(hours, [], seed)[0] > 0 for seed in range(1000)])
    assert 0.02 < share < 0.12


@pytest.mark.parametrize("hours", [1, 1000])
def test_most_results_are_true_where_the_word_is_said(hours):
    true_gaps = np.random.default_rng(0).uniform(0.2, 1, 60)
    false, true = np.sum([passing(hours, true_gaps, seed) for seed in range(100)], axis=0)
    assert true / (true + false) > 0.88
    assert true > 100 * 5


def test_hours_of_music_do_not_hide_the_words_in_an_hour_of_talk():
    true_gaps = np.linspace(0.4, 0.8, 40)
    assert passing(1000, true_gaps, 0, talk_share=0.001)[1] == passing(1, true_gaps, 0)[1] == 40


def test_a_word_that_fills_the_list_is_not_taken_for_chance():
    assert passing(10, np.linspace(0.4, 0.7, 2000), 0)[1] > 0.95 * FINALISTS


def test_a_small_library_leaves_the_scores_as_compare_gives_them():
    gaps = np.array([0.9, 2.0, 2.5])
    assert NullModel.at_most(SECONDS, 10 / 3600).fitted(gaps).stretch(gaps) == 1
