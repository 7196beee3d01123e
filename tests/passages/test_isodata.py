import numpy as np
import pytest
from scipy.spatial.distance import cdist

from earmark.passages.isodata import isodata, nearest

CORNERS = np.array([[0, 0], [10, 0], [0, 10], [10, 10]], np.float32)
CLOUDS = (np.repeat(CORNERS, 100, axis=0) + np.random.default_rng(0).normal(0, 0.3, (400, 2))).astype(np.float32)


def assert_at_corners(centres):
    assert len(centres) == 4
    assert cdist(CORNERS, centres).min(axis=1).max() < 0.3


def test_nearest_agrees_with_all_distances():
    labels, distances = nearest(CLOUDS, CORNERS + 1, 3)
    np.testing.assert_allclose(distances, np.sort(cdist(CLOUDS, CORNERS + 1))[:, :3], atol=1e-3)
    np.testing.assert_array_equal(labels, np.argsort(cdist(CLOUDS, CORNERS + 1))[:, :3])


def test_wide_classes_split():
    assert_at_corners(isodata(CLOUDS, 4, initial_classes=1, widest=1))


def test_close_classes_merge():
    assert_at_corners(isodata(CLOUDS, 4, initial_classes=24, widest=1, closest=2, rounds=10))


def test_a_thin_class_is_deleted():
    strays = np.vstack([CLOUDS, [[40, 40]] * 2]).astype(np.float32)
    assert isodata(strays, 402, least_members=1, closest=2, rounds=12).max() == 40
    assert isodata(strays, 402, least_members=3, closest=2, rounds=12).max() < 20


@pytest.mark.parametrize("count", [1, 2, 50])
def test_vectors_that_are_all_alike_give_one_class(count):
    np.testing.assert_array_equal(isodata(np.ones((count, 3), np.float32), 8), [[1, 1, 1]])
