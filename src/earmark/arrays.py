"""The arrays that pass between layers."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = Mapping[str, Array]

# Analyses and searches make and free arrays of a few megabytes. glibc would hand each back to the system, and the page
# faults would take a sixth of the time. Once it has freed a block this large, it keeps smaller ones for reuse.
np.empty(31 << 20, np.uint8)


def read_only(array: Array) -> Array:
    """In C order and not writable, as from a file: Numba compiles a kernel again for any other kind of array."""
    view = np.asarray(array, order="C").view()
    view.flags.writeable = False
    return view


def ranges(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every number of each `range(starts[i], stops[i])`, end to end, and the offsets that bound the ranges."""
    offsets = np.concatenate([[0], np.cumsum(stops - starts)])
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts), offsets


def unit(vectors: Floats) -> Floats:
    """Each row at length 1."""
    return np.asarray(vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + 1e-12), np.float32)
