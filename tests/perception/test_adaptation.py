from dataclasses import replace

import numpy as np
import pytest

from earmark.perception import unrated
from earmark.perception.adaptation import adapt, pull
from earmark.perception.examples import COLUMNS, UNRATED, Examples
from earmark.perception.model import load_model
from earmark.perception.recipes import FIRM, LOOSE, MISS_RATE, Recipe, fit_model, gaps, predicted_scores
from earmark.perception.report import run_training
from earmark.perception.selection import NAMED
from earmark.perception.validation import cross_validate

SPEECH = load_model("speech")
RESULTS = np.array([(11 * clip, 11 * clip + n) for clip in range(15) for n in range(1, 11)])


def pairs(sounds, nearest, furthest, seed=0):
    """Unrated pairs with random distances. Those that the speech model weighs lie in the given range."""
    random = np.random.default_rng(seed)
    measured = random.uniform(0.1, 2, (len(sounds), len(COLUMNS)))
    measured[:, [COLUMNS.index(name) for name in SPEECH.weights]] = random.uniform(nearest, furthest, (len(sounds), 2))
    measured[:, COLUMNS.index("seconds")] = 1
    return Examples(measured, np.ones(len(sounds)), np.full(len(sounds), UNRATED), sounds)


def rated_results(rate):
    """Ten near results for each of 15 clips, with the scores that `rate` gives, and far pairs that are unrated."""
    results = pairs(RESULTS, 0.3, 1.05)
    rated = replace(results, scores=rate(results), sets=np.zeros(len(results), int))
    return rated + pairs(RESULTS.ravel()[unrated.draw(rated)], 1.2, 2.1, seed=1)


def adapted(examples):
    return adapt(examples, SPEECH, cross_validate(lambda _: SPEECH, examples), may_add=True, miss_rate=MISS_RATE)


def by_brightness(limit):
    return lambda results: np.where(results.column("brightness") < limit, 4.0, 1.0)


def test_drawn_pairs_are_new_and_not_linked_by_similar_ones():
    rated = Examples(np.zeros((4, 0)), np.array([4, 4, 1, 1]), np.zeros(4), np.array([(0, 1), (1, 2), (0, 3), (4, 5)]))
    drawn = [tuple(sorted(pair)) for pair in rated.sounds.ravel()[unrated.draw(rated)].tolist()]
    assert sorted(drawn) == [(0, 4), (0, 5), (1, 3), (1, 4), (1, 5), (2, 4), (3, 4)]


def test_the_weights_are_freer_the_more_results_are_rated_unlike():
    few, half = (pull(rated_results(by_brightness(limit)), SPEECH) for limit in (1.9, 0.8))
    assert (few, half) == pytest.approx((FIRM, LOOSE))


def test_unrated_pairs_keep_the_distances_that_results_cannot_show_to_matter():
    examples = rated_results(by_brightness(1))
    recipe = Recipe("both", (*SPEECH.weights, "brightness"), LOOSE, SPEECH)
    alone, supplied = (fit_model(part, recipe) for part in (examples.rated, examples))
    assert np.mean(predicted_scores(examples.unrated, alone) >= 2.5) > 0.2
    assert np.mean(predicted_scores(examples.unrated, supplied) >= 2.5) < 0.05


def test_a_taste_that_the_shipped_model_lacks_is_learned():
    examples = rated_results(by_brightness(1))
    best = adapted(examples)
    weights = best.fit(examples).weights
    assert best.learned == "weights and scale"
    assert max(weights.keys() - SPEECH.weights.keys(), key=weights.get) == "brightness"
    assert best.merit.agreement > 0.6
    assert "embedding" not in weights


def test_ratings_that_the_shipped_model_predicts_leave_it_as_it_is():
    examples = rated_results(lambda results: predicted_scores(results, SPEECH))
    best = adapted(examples)
    model = best.fit(examples)
    assert (best.learned, model.weights, model.scale) == ("nothing", SPEECH.weights, SPEECH.scale)


def test_given_features_that_do_worse_are_fitted_to_the_ratings_alone_and_not_advised():
    examples = rated_results(lambda results: predicted_scores(results, SPEECH))
    training = run_training(examples, features=NAMED["S1"], miss_rate=MISS_RATE, shipped=SPEECH)
    assert training.model == run_training(examples.rated, features=NAMED["S1"], miss_rate=MISS_RATE).model
    assert training.side_by_side.trained.agreement < training.side_by_side.shipped.agreement
    assert not training.advised


def test_new_weights_that_tie_are_kept_only_where_many_results_are_rated_unlike():
    def learned(limit):
        examples = rated_results(lambda results: np.where(gaps(results, SPEECH.weights) < limit, 4.0, 1.0))
        unbeatable = replace(cross_validate(lambda _: SPEECH, examples), error=0)
        return adapt(examples, SPEECH, unbeatable, may_add=True, miss_rate=MISS_RATE).learned

    assert (learned(0.67), learned(0.9)) == ("weights and scale", "nothing")
