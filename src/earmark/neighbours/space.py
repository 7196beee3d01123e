"""The default method's space, fitted to a library without labels.

It is linear discriminant analysis with each recording as its own class. What varies within a recording says little
about its kind, so summaries are whitened by the within-recording covariance, projected on their principal components,
and compared by cosine distance with local scaling. Both covariances are shrunk towards a prior that ships in
`start.npz`. A place depends only on a summary and the fit, so clips and later recordings are treated like the rest.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Arrays, Floats, unit

START_FILE = Path(__file__).with_name("start.npz")
DIMENSIONS = 64  # 32 lose a little precision, and 96 gain none
START_RECORDINGS = 20  # the prior counts as this many recordings, so it dominates in a tiny library
START_SHARE = 0.15  # the prior's least weight, which keeps directions for kinds of sound that are added later
OWN_WITHIN = 0.5  # the library's within-recording covariance is noisy, and does best mixed evenly with the prior
CHANGES = 0.4  # the weight of codecs, bandwidth, noise, rooms and transposition; much more blurs real differences
RIDGE = 0.7  # regularisation, or whitening would let a nearly constant statistic dominate
DENSITY_NEIGHBOURS = 50  # the nearest anchors from which local density is estimated; 10 are too noisy
LEAST_RADIUS = 0.05  # without a floor, a cluster of duplicates would be scaled infinitely far from everything
_CHUNK = 256


class Places(NamedTuple):
    """Where some recordings lie."""

    vectors: Floats
    """Of length 1: (recordings, DIMENSIONS)."""
    scales: Floats
    """Local scaling factors. They are large in dense regions, which reduces hubness: (recordings,)."""

    def distances(self, others: "Places") -> Floats:
        """The locally scaled cosine distance from each of these to each of `others`."""
        return np.maximum(1 - self.vectors @ others.vectors.T, 0) * self.scales[:, None] * others.scales


def fit_space(summaries: Array, drifts: Array) -> dict[str, Array]:
    """The space for a library of which these rows are a sample. With no rows, it is the shipped one."""
    start, count = _start(), len(summaries)
    own = count / (count + START_RECORDINGS)
    standard = (summaries - start["centre"]) / start["scale"]
    centre = standard.sum(axis=0) / (count + START_RECORDINGS)
    share = own * (1 - START_SHARE)
    between = share * _gram(standard - centre) / max(count, 1) + (1 - share) * _gram(start["between"])
    whitening = _whitening(drifts / start["scale"], own * OWN_WITHIN)
    axes = np.linalg.eigh(whitening.T @ between @ whitening)[1][:, : -DIMENSIONS - 1 : -1]
    space = {
        "centre": (start["centre"] + centre * start["scale"]).astype(np.float32),
        "projection": (whitening @ axes / start["scale"][:, None]).astype(np.float32),
    }
    return space | {"anchors": _directions(summaries, space)}


def place(summaries: Array, space: Arrays) -> Places:
    """The places of any number of summaries, (recordings, STATISTICS), in a fitted space."""
    places = Places(np.empty((len(summaries), DIMENSIONS), np.float32), np.empty(len(summaries), np.float32))
    beyond = max(len(space["anchors"]) - DENSITY_NEIGHBOURS, 0)
    for first in range(0, len(summaries), _CHUNK):
        rows = slice(first, first + _CHUNK)
        places.vectors[rows] = _directions(summaries[rows], space)
        cosines = places.vectors[rows] @ space["anchors"].T
        closest = np.partition(cosines, beyond, axis=1)[:, beyond:] if beyond else cosines
        # In a library with too few anchors, the missing ones count as unrelated.
        radii = 1 - np.maximum(closest, 0).sum(axis=1) / DENSITY_NEIGHBOURS
        places.scales[rows] = np.maximum(radii, LEAST_RADIUS) ** -0.5
    return places


@cache
def _start() -> dict[str, Array]:
    """See training/neighbours.py. Covariances are kept as rows whose Gram matrix they are."""
    with np.load(START_FILE) as file:
        return {name: file[name].astype(np.float64) for name in file.files}


def _whitening(drifts: Array, own: float) -> Array:
    start, seen = _start(), _gram(drifts)
    within = own * seen / (np.trace(seen) + 1e-9) + (1 - own) * _gram(start["within"])
    variances = np.diag(within)
    within = within + CHANGES * _gram(start["changes"]) + RIDGE * np.diag(0.8 * variances + 0.2 * variances.mean())
    return np.linalg.inv(np.linalg.cholesky(within)).T


def _directions(summaries: Array, space: Arrays) -> Floats:
    return unit((summaries.astype(np.float32) - space["centre"]) @ space["projection"])


def _gram(rows: Array) -> Array:
    return np.asarray(rows.T @ rows)
