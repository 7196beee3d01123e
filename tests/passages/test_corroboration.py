import numpy as np

from earmark.passages.corroboration import expanded


def test_expansion_keeps_the_best_and_favours_what_is_near_it():
    angles = np.radians([20, 40, -40])  # from the clip: the other two are equally far from it
    embeddings = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    distances = 2 * (1 - embeddings[:, 0])
    best, beside, opposite = expanded(distances, np.array([3.5, 2.0, 2.0]), embeddings)
    assert best == distances[0]
    assert beside < distances[1] < opposite
