"""ISODATA (Algorithm 2): k-means that deletes thin classes, splits wide ones and merges close ones."""

import numpy as np

from earmark.arrays import Array, Floats, Integers

_CACHED_VALUES = 1 << 17


def nearest(vectors: Floats, centres: Floats, count: int) -> tuple[Integers, Floats]:
    """The `count` nearest centres of each vector, nearest first, and the distances to them: both (vectors, count)."""
    count = min(count, len(centres))
    labels, closeness = np.empty((len(vectors), count), np.int64), np.empty((len(vectors), count), np.float32)
    planes = np.vstack([centres.T, -np.vecdot(centres, centres) / 2])
    lifted = np.hstack([vectors, np.ones((len(vectors), 1), np.float32)])
    size = max(_CACHED_VALUES // len(centres), 128)
    for begin in range(0, len(vectors), size):
        products = lifted[begin : begin + size] @ planes
        rows = np.arange(len(products))
        for rank in range(count):
            labels[begin : begin + size, rank] = best = products.argmax(axis=1)
            closeness[begin : begin + size, rank] = products[rows, best]
            products[rows, best] = -np.inf
    return labels, np.sqrt(np.maximum(np.vecdot(vectors, vectors)[:, None] - 2 * closeness, 0))


def isodata(
    vectors: Floats,
    classes: int,
    *,
    initial_classes: int | None = None,
    least_members: int = 3,
    widest: float | None = None,
    closest: float | None = None,
    rounds: int = 5,
) -> Floats:
    """About `classes` centres for `vectors`, and never more than a quarter above that.

    A class goes when it has under `least_members`, and splits when its standard deviation along some axis is above
    `widest`. Two merge when their centres are nearer than `closest`. By default those two limits follow the median
    class, so that the scale of the vectors does not matter.
    """
    first = min(initial_classes or classes, len(vectors))
    centres = vectors[np.random.default_rng(0).choice(len(vectors), first, replace=False)]
    for _ in range(rounds - 1):
        centres, members, spreads = _allot(vectors, centres, least_members)
        typical = float(np.median(spreads.max(axis=1)))
        centres, members, spreads = _merge(centres, members, spreads, typical / 2 if closest is None else closest)
        limit = widest if widest is not None else typical * (1.5 if len(centres) >= classes else 0.5)
        room = (classes if len(centres) < classes else classes + classes // 4) - len(centres)
        centres = _split(centres, members * (members >= 2 * least_members), spreads, limit, room)
    return _allot(vectors, centres, least_members)[0]


def _allot(vectors: Floats, centres: Floats, least_members: int) -> tuple[Floats, Integers, Floats]:
    """Each class's new centre, size and standard deviations, less the classes that are too thin."""
    labels = nearest(vectors, centres, 1)[0][:, 0]
    order = np.argsort(labels, kind="stable")
    _, firsts, members = np.unique(labels[order], return_index=True, return_counts=True)
    grouped, sizes = vectors[order], members[:, None].astype(np.float32)
    centres = np.asarray(np.add.reduceat(grouped, firsts) / sizes, np.float32)
    spreads = np.sqrt(np.maximum(np.add.reduceat(grouped**2, firsts) / sizes - centres**2, 0))
    kept = members >= min(least_members, members.max())
    return centres[kept], members[kept], spreads[kept]


def _split(centres: Floats, members: Integers, spreads: Floats, widest: float, room: int) -> Floats:
    """Halve wide classes along their widest axis, those with the most error first."""
    width = spreads.max(axis=1)
    wide = np.flatnonzero((width > widest) & (members > 0))
    wide = wide[np.argsort(-members[wide] * width[wide] ** 2, kind="stable")[: max(room, 0)]]
    nudges = np.zeros_like(centres)
    nudges[wide, spreads[wide].argmax(axis=1)] = width[wide] / 2
    return np.vstack([centres - nudges, (centres + nudges)[wide]])


def _merge(centres: Floats, members: Integers, spreads: Floats, closest: float) -> tuple[Array, Array, Array]:
    """Join each two classes that are each other's nearest and too close."""
    if len(centres) < 2:
        return centres, members, spreads
    labels, distances = nearest(centres, centres, 2)
    own = np.arange(len(centres))
    partner = np.where(labels[:, 0] == own, labels[:, 1], labels[:, 0])
    stays = np.flatnonzero((distances[:, 1] < closest) & (partner[partner] == own) & (own < partner))
    goes = partner[stays]
    centres, members = centres.copy(), members.copy()
    members[stays] += members[goes]
    centres[stays] += (centres[goes] - centres[stays]) * (members[goes] / members[stays])[:, None]
    return np.delete(centres, goes, axis=0), np.delete(members, goes), np.delete(spreads, goes, axis=0)
