import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from earmark.evaluation.scores import score


def test_figures_worked_by_hand():
    rankings = [(0, np.array([0, 1, 0, 1])), (1, np.array([0, 0, 2, 1])), (1, np.array([1, 0])), (2, np.array([0, 1]))]
    overall, classes = score(rankings, ["a", "b", "alone"], 4)
    assert list(classes) == ["a", "b"]
    assert classes["a"].precision == pytest.approx({3: 2 / 3, 5: 2 / 5, 10: 2 / 10})
    assert classes["a"].recall == [0.5, 0.5, 1, 1]
    assert classes["a"].mean_average_precision == pytest.approx((1 + 2 / 3) / 2)
    assert classes["b"].retrieved == pytest.approx({"a": (2 / 3 + 1 / 2) / 2, "b": 1 / 4, "alone": 1 / 6})
    assert (overall.queries, overall.precision[3]) == (3, pytest.approx(1 / 3))
    assert overall.recall == pytest.approx([0.5, 0.5, 2 / 3, 1])


def test_average_precision_is_scikit_learns():
    found = np.random.default_rng(0).integers(4, size=(8, 60))
    expected = np.mean([average_precision_score(row == 2, -np.arange(60)) for row in found])
    assert score([(2, row) for row in found], list("abcd"), 60)[0].mean_average_precision == pytest.approx(expected)
