from types import SimpleNamespace

import numpy as np
import pytest

from earmark.features.stretches import TABLES, Stretches
from earmark.passages.corroboration import corroborated, expanded


def corroborate(scores, links):
    """Passage `i` holds the number `i`, and the model scores two passages as `links` says."""
    numbers = np.arange(len(scores))[:, None]
    tables = dict.fromkeys(TABLES, numbers) | {"frames": numbers.repeat(2, axis=0)}
    model = SimpleNamespace(score=lambda witness, _: np.array(links[witness.tables["voice"][0, 0]]))
    return corroborated(np.array(scores), Stretches(tables, 2 * np.arange(len(scores) + 1)), model)


def test_a_passage_like_a_sure_one_is_lifted_over_one_that_is_not():
    sure, alike, other = corroborate([3.0, 1.4, 1.5], [[4, 3.5, 1.2], [3.5, 4, 1.1], [1.2, 1.1, 4]])
    assert (sure, other) == pytest.approx((3.0, 1.5))
    assert other < alike < sure


def test_chance_matches_that_resemble_each_other_do_not_pass_the_best():
    links = [[4, 1, 1, 1], *[[1, 3.9, 3.9, 3.9]] * 3]
    best, *others = corroborate([2.4, 2.3, 2.2, 2.1], links)
    assert best == 2.4
    assert max(others) <= 2.3


def test_expansion_keeps_the_best_and_favours_what_is_near_it():
    angles = np.radians([20, 40, -40])  # from the clip: the other two are equally far from it
    embeddings = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    distances = 2 * (1 - embeddings[:, 0])
    best, beside, opposite = expanded(distances, np.array([3.5, 2.0, 2.0]), embeddings)
    assert best == distances[0]
    assert beside < distances[1] < opposite
