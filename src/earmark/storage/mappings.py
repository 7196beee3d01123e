"""Read-only memory maps that hold no file descriptor.

Python's `mmap` keeps a descriptor open for each map. A library of 1,000 hours has about 150 files, a process may hold
two snapshots of it, and macOS allows 256 descriptors. The system call itself needs none once it has returned.
"""

import ctypes
import mmap
import os
import weakref
from functools import cache
from pathlib import Path

import numpy as np

from earmark.arrays import Array

_MAP_FAILED = ctypes.c_void_p(-1).value


def map_file(path: Path, size: int) -> Array:
    """The first `size` bytes of a file. They stay mapped while any array refers to them, even if it is deleted."""
    with path.open("rb", buffering=0) as file:
        if os.name != "posix":
            return np.frombuffer(mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ), np.uint8)
        return np.asarray(_Pages(file.fileno(), size))


def release_pages(mapped: Array) -> None:
    """Drop the pages of what `map_file` gave from this process's memory. They are read again when needed."""
    if os.name == "posix":
        _libc().madvise(mapped.ctypes.data, mapped.nbytes, mmap.MADV_DONTNEED)


def release_rows(rows: Array) -> None:
    """As `release_pages`, for consecutive rows of a stored array. Any other array is left alone."""
    owner: object = rows
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, _Pages):
        lead = rows.ctypes.data % mmap.PAGESIZE
        _libc().madvise(rows.ctypes.data - lead, rows.nbytes + lead, mmap.MADV_DONTNEED)


class _Pages:
    def __init__(self, descriptor: int, size: int) -> None:
        address = _libc().mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
        if address == _MAP_FAILED:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        weakref.finalize(self, _libc().munmap, address, size).atexit = False  # a daemon thread may still be reading
        self.__array_interface__ = {"version": 3, "shape": (size,), "typestr": "|u1", "data": (address, True)}


@cache
def _libc() -> ctypes.CDLL:
    libc, region = ctypes.CDLL(None, use_errno=True), (ctypes.c_void_p, ctypes.c_size_t)
    libc.mmap.argtypes = [*region, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    libc.mmap.restype = ctypes.c_void_p
    libc.munmap.argtypes = region
    libc.madvise.argtypes = [*region, ctypes.c_int]
    return libc
