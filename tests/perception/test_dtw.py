import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.perception import dtw

weight = st.sampled_from([0.5, 1.0, 2.0])
cases = given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 12), st.tuples(weight, weight, weight))
quick = settings(max_examples=60, derandomize=True, deadline=None)


def formula_5(a, b, weights):
    costs = np.linalg.norm(a[:, None] - b, axis=2)
    totals = np.full((len(a) + 1, len(b) + 1), np.inf)
    for (i, j), cost in np.ndenumerate(costs):
        before = np.array([totals[i, j + 1], totals[i, j], totals[i + 1, j]])
        totals[i + 1, j + 1] = (before + np.multiply(weights, cost)).min() if i or j else cost
    return totals[-1, -1]


def rows(seed, *lengths):
    random = np.random.default_rng(seed)
    return [random.normal(size=(length, 3)).astype(np.float32) for length in lengths]


@quick
@cases
def test_distances_follow_formula_5(seed, n, m, weights):
    a, b, c = rows(seed, n, m, 5)
    found = dtw.distances(a, np.vstack([b, c]), np.array([0, m, m + 5]), radius=20, weights=weights)
    expected = [formula_5(a, other, weights) / (n + len(other)) for other in (b, c)]
    assert found == pytest.approx(expected, abs=1e-4)


@quick
@cases
def test_locate_finds_the_best_of_all_stretches(seed, n, m, weights):
    a, b = rows(seed, n, m)
    found = dtw.locate(a, b, np.array([0, m]), slack=20, weights=weights)
    best = min(formula_5(a, b[start:stop], weights) for stop in range(m + 1) for start in range(stop))
    assert found.distances[0] * n == pytest.approx(best, abs=1e-3)
    assert formula_5(a, b[found.starts[0] : found.stops[0]], weights) == pytest.approx(best, abs=1e-3)


@quick
@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 60), st.integers(1, 4))
def test_a_narrow_band_is_symmetric_and_its_path_has_its_cost(seed, n, m, radius):
    a, b = rows(seed, n, m)
    there = dtw.distances(a, b, np.array([0, m]), radius=radius)[0]
    assert dtw.distances(b, a, np.array([0, n]), radius=radius)[0] == pytest.approx(there, abs=1e-4)
    pairs = dtw.path(a, b, radius=radius)
    costs = np.linalg.norm(a[pairs[:, 0]] - b[pairs[:, 1]], axis=1)
    assert (costs[0] + costs[1:] @ np.diff(pairs, axis=0).sum(axis=1)) / (n + m) == pytest.approx(there, abs=1e-3)


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="same width"):
        dtw.distances(np.zeros((3, 2)), np.zeros((3, 4)), np.array([0, 3]), radius=2)
