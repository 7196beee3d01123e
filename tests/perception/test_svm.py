import numpy as np
from scipy.optimize import minimize
from sklearn.svm import LinearSVC

from earmark.perception.svm import fit_classifier, fit_ranker, solve


def test_the_solver_agrees_with_scikit_learn_where_no_weight_wants_to_be_negative():
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 4))
    signs = np.sign(rows @ [1, 2, 0.5, 1] + random.normal(size=400))
    reference = LinearSVC(C=0.5, fit_intercept=False, tol=1e-10).fit(rows, signs)
    np.testing.assert_allclose(solve(rows * signs[:, None], np.ones(400), np.eye(4)), reference.coef_[0], atol=1e-3)


def test_the_solver_finds_the_best_weights_that_are_not_negative():
    random = np.random.default_rng(1)
    rows, margins = random.normal([1, -0.5, 0.2], size=(200, 3)), random.uniform(0, 2, 200)
    best = minimize(
        lambda w: (np.maximum(margins - rows @ w, 0) ** 2).sum() + w @ w, np.ones(3), bounds=[(0, None)] * 3
    )
    assert best.x[1] == 0
    np.testing.assert_allclose(solve(rows, margins, np.eye(3)), best.x, atol=1e-3)


def test_a_rare_class_is_not_given_up():
    random = np.random.default_rng(2)
    similar = np.arange(2000) < 60
    distances = random.normal(np.where(similar, 0.7, 1.1), 0.2)[:, None]
    said = fit_classifier(distances, similar).similar(distances)
    assert said[similar].mean() > 0.75 > 0.25 > said[~similar].mean()


def test_the_ranker_compares_pairs_only_within_a_set():
    random = np.random.default_rng(3)
    sets = np.arange(400) % 2
    heard, other = random.uniform(0, 1, 400), random.uniform(0, 1, 400) + 3 * sets  # `other` only tells the sets apart
    weights = fit_ranker(np.column_stack([heard, other]), 4 - heard - 2 * sets, sets, shrinkage=0.001)
    assert weights[0] > 0.9


def test_ratings_that_say_nothing_give_equal_weights():
    distances = np.random.default_rng(4).uniform(size=(20, 4))
    assert fit_ranker(distances, np.arange(20.0), np.arange(20), shrinkage=1).tolist() == [0.25] * 4
