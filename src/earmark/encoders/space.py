"""The space in which an encoder's vectors are compared, fitted to a library without labels.

What changes from moment to moment within one sound says little about its kind. So the vectors are centred, whitened by
that covariance, and projected on their principal components: as many as the built-in embedding has dimensions.
"""

from collections.abc import Sequence

import numpy as np

from earmark.arrays import Array, Arrays, Floats, Integers, unit
from earmark.encoders import ENCODER
from earmark.features.windows.stored import DIMENSIONS
from earmark.storage.parts import Tables

_SAMPLE = 8192  # the most rows that the fit uses
_LAG = 3  # hops between two windows of one sound that no longer overlap
_RIDGE = 0.3  # added to the covariance's diagonal, as a share of its mean
_PRIOR_PAIRS = 50  # with fewer pairs than this, the whitening fades out
_PRIOR_ROWS = 30  # with fewer rows than this, the encoder's share in a distance fades out
_CHUNK = 4096


def fit(parts: Sequence[Tables]) -> Arrays:
    """`centre`, `projection`, and a `trust` from 0 to 1 that grows with the number of rows. Empty without rows."""
    tables = [tables[ENCODER] for tables in parts]
    share, random = min(_SAMPLE / max(sum(len(table.rows) for table in tables), 1), 1), np.random.default_rng(0)
    sampled, changes = [], []
    for table in tables:
        chosen = np.sort(random.choice(len(table.rows), int(np.ceil(share * len(table.rows))), replace=False))
        chosen = chosen[table.rows[chosen].any(axis=1)]
        paired = chosen[chosen + _LAG < table.offsets[table.offsets.searchsorted(chosen, "right")]]
        sampled.append(_roots(table.rows[chosen]))
        changes.append(_roots(table.rows[paired + _LAG]) - _roots(table.rows[paired]))
    if not len(rows := np.vstack(sampled)):
        return {}
    centre = rows.sum(axis=0) / (len(rows) + 1)
    whitening = _whitening(np.vstack(changes))
    whitened = (rows - centre) @ whitening
    axes = np.linalg.eigh(whitened.T @ whitened)[1][:, : -DIMENSIONS - 1 : -1]
    # A rotation spreads the variance evenly, so that every coordinate fits the byte that the index has for it.
    rotation = np.linalg.qr(random.normal(size=(DIMENSIONS, DIMENSIONS)))[0][: axes.shape[1]]
    return {
        "centre": centre.astype(np.float32),
        "projection": (whitening @ axes @ rotation).astype(np.float32),
        "trust": np.array([len(rows) / (len(rows) + _PRIOR_ROWS)], np.float32),
    }


def directions(rows: Array, space: Arrays) -> Floats:
    """Stored rows in the space, at length 1: (rows, DIMENSIONS). A row of zeros stays one."""
    found = np.zeros((len(rows), DIMENSIONS), np.float32)
    for first in range(0, len(rows), _CHUNK):
        chunk = rows[first : first + _CHUNK]
        centred = (_roots(chunk) - space["centre"]) * chunk.any(axis=1, keepdims=True)
        found[first : first + _CHUNK] = unit(centred @ space["projection"])
    return found


def row_weights(windows: Integers, weights: Floats, hop_windows: int, rows: int) -> Floats:
    """The weight of each of a sound's rows, from the `weights` of those windows of its built-in embedding."""
    return np.bincount(np.minimum(windows // hop_windows, rows - 1), weights, rows).astype(np.float32)


def _whitening(changes: Floats) -> Floats:
    """Whiten by the smaller half of the changes, which are assumed to lie within one sound."""
    sizes = np.vecdot(changes, changes)
    calm = changes[np.argsort(sizes)[: len(changes) // 2]]
    within = calm.T @ calm
    within *= len(within) / (np.trace(within) + np.float32(1e-9))
    ridge = np.float32(_RIDGE + _PRIOR_PAIRS / (len(calm) + 1))
    return np.asarray(np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(len(within)))).T, np.float32)


def _roots(rows: Array) -> Floats:
    return unit(rows.astype(np.float32))
