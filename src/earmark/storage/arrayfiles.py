"""Named arrays in one immutable file: the arrays, a JSON list of them, and that list's length and checksum."""

import json
import math
import secrets
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from earmark.arrays import Array, Arrays
from earmark.cores import cached_property
from earmark.storage.catalogue import ARRAYS, damaged
from earmark.storage.flushing import flush_file, flush_folder
from earmark.storage.mappings import map_file, release_pages

PATTERN = "[0-9a-f]" * 16 + ".arrays"
_MAGIC = b"earmark arrays\n\0"
_END = struct.Struct("<II")
_ALIGNMENT = 64
_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class Entry:
    """A row of the catalogue's `files` table."""

    id: int
    size: int
    checksum: int

    def path(self, library: Path) -> Path:
        """The name comes from a number, so no catalogue can point outside its library."""
        if not isinstance(self.id, int):
            raise damaged(library, "a file has no number")
        return library / ARRAYS / f"{self.id:016x}.arrays"


def write_arrays(library: Path, arrays: Iterable[tuple[str, Iterable[Array]]]) -> Entry:
    """Write a new file through to the disk. Each array comes as one or more runs of rows, never joined in memory."""
    number, checksum, listed = secrets.randbits(63), 0, {}
    path = Entry(number, 0, 0).path(library)
    with path.open("xb", buffering=_BUFFER_BYTES) as file:

        def put(data: bytes | memoryview) -> None:
            nonlocal checksum
            checksum = zlib.crc32(data, checksum)
            file.write(data)

        put(_MAGIC)
        for name, pieces in arrays:
            put(bytes(-file.tell() % _ALIGNMENT))
            offset, rows, kinds = file.tell(), 0, set()
            for piece in pieces:
                kinds.add((piece.dtype, piece.shape[1:], piece.ndim))
                rows += len(piece) if piece.ndim else 0
                put(raw_bytes(piece))
            if len(kinds) != 1:
                raise damaged(library, f"the rows of {name!r} differ in type")
            dtype, row_shape, dimensions = kinds.pop()
            listed[name] = {"type": dtype_to_descr(dtype), "shape": [rows, *row_shape][:dimensions], "offset": offset}
        listing = json.dumps(listed).encode()
        put(listing + _END.pack(len(listing), zlib.crc32(listing)))
        file.flush()
        flush_file(file.fileno())
        size = file.tell()
    flush_folder(path.parent)  # the name must be on the disk too, before the catalogue refers to it
    return Entry(number, size, checksum)


def raw_bytes(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


class ArrayFile:
    """A mapped file, which stays readable after a merge has deleted it. Damage is reported when it is first read."""

    def __init__(self, library: Path, entry: Entry) -> None:
        self.entry, self.path = entry, entry.path(library)
        self._map: Array | None = None
        if self.path.is_file() and self.path.stat().st_size == entry.size >= len(_MAGIC) + _END.size:
            self._map = map_file(self.path, entry.size)

    @property
    def present(self) -> bool:
        """Whether the file is there, with the right size."""
        return self._map is not None

    @cached_property
    def arrays(self) -> Arrays:
        """Plain read-only arrays."""
        if self._map is None:
            raise damaged(self.path, "it is missing, or its size has changed")
        length, checksum = _END.unpack(self._map[-_END.size :].tobytes())
        listing = self._map[-_END.size - min(length, _BUFFER_BYTES) : -_END.size].tobytes()
        if zlib.crc32(listing) != checksum:
            raise damaged(self.path, "its list of arrays fails its checksum")
        try:  # `frombuffer` refuses Python objects, and anything that reaches past the end
            return {
                name: np.frombuffer(
                    self._map, descr_to_dtype(place["type"]), math.prod(place["shape"]), place["offset"]
                ).reshape(place["shape"])
                for name, place in json.loads(listing).items()
            }
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise damaged(self.path, error) from error

    def release(self) -> None:
        """Give back the pages that were read, so that a pass over a large file takes flat memory."""
        if self._map is not None:
            release_pages(self._map)

    def pieces(self, array: Array) -> Iterator[Array]:
        """The rows of one of this file's arrays, some megabytes at a time."""
        step = max(len(array) * 16 * _BUFFER_BYTES // max(array.nbytes, 1), 1)
        for begin in range(0, len(array), step):
            yield array[begin : begin + step]
            if len(array) > step:
                self.release()

    @cached_property
    def intact(self) -> bool:
        """Whether every byte is as it was written."""
        if self._map is None:
            return False
        checksum = 0
        for piece in self.pieces(self._map):
            checksum = zlib.crc32(piece.data, checksum)
        return checksum == self.entry.checksum
