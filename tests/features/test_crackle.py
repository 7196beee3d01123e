import numpy as np

from earmark.features import crackle
from tests.sounds import noise


def test_unevenness_matches_its_plain_twin():
    samples, result = noise(0.1), np.empty((5, 3), np.float32)
    crackle._measure_unevenness(samples, result)
    energies = [np.square(samples).reshape(5, -1, width).mean(axis=2) for width in (1, 16, 64)]
    np.testing.assert_allclose(result.T, [(e**2).mean(axis=1) / e.mean(axis=1) ** 2 for e in energies], rtol=1e-4)
