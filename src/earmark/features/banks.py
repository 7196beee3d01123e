"""Filter banks and cosine bases. Each is a matrix that multiplies spectra from the right."""

import numpy as np

from earmark.arrays import Array, Floats


def mel_edges(bands: int, lowest_hertz: float, highest_hertz: float) -> Array:
    """`bands + 2` frequencies, evenly spaced in mels: the lower edge, each band's centre, and the upper edge."""
    return np.geomspace(700 + lowest_hertz, 700 + highest_hertz, bands + 2) - 700


def triangles(edges: Array, hertz: Array) -> Floats:
    """Triangular filters of height 1, each from one edge through the next to the third: (bins, bands)."""
    rising = (hertz[:, None] - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hertz[:, None]) / (edges[2:] - edges[1:-1])
    return np.asarray(np.maximum(np.minimum(rising, falling), 0), np.float32)


def cosines(bands: int, coefficients: int) -> Floats:
    """The orthonormal DCT-II, without its zeroth coefficient: (bands, coefficients)."""
    angles = np.outer(np.arange(bands) + 0.5, np.arange(1, coefficients + 1)) * np.pi / bands
    return np.asarray(np.cos(angles) * np.sqrt(2 / bands), np.float32)


def floored(bands: Floats, floor_db: float) -> Floats:
    """Add to each row a floor that lies `floor_db` under its mean.

    A logarithm then ignores holes that a codec left and nobody hears, and still does not depend on the gain.
    """
    floor = bands @ np.full(bands.shape[1], 10 ** (-floor_db / 10) / bands.shape[1], np.float32) + np.float32(1e-30)
    return bands + floor[:, None]
