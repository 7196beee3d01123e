"""Cutting a file's bytes at its joins. Each piece is a *link*, as in an Ogg chain, and FFmpeg opens it as a file.

Nearly every file is a single link.
"""

import io
import os
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import BinaryIO, cast

from earmark.audio.feeds import Feed, identity
from earmark.audio.headers import shows_a_join
from earmark.audio.joins import REACH, finder_for
from earmark.audio.signatures import HEAD_BYTES, appended_file, is_transport_stream

_BLOCK_BYTES = 1 << 20
# Searching this much takes some tens of milliseconds. A larger file is searched only if its ends show a join,
# because playing a second of it should not read it all.
_MOST_SEARCHED_BYTES = 64 << 20
_MOST_TRAILER_BYTES = 4 << 20  # the tags and indexes that may lie between a file's last sound and the next file


class Links:
    """`feed` is the present link of `file`. A transport stream is read like a pipe, as its times allow no seeking."""

    def __init__(self, file: BinaryIO, name: str, alive: Callable[[], None], *, seekable: bool) -> None:
        self._file, self._name, self._alive, self.live = file, name, alive, not seekable
        self._size = file.seek(0, os.SEEK_END) if seekable else 0
        self._start = self._stop = 0
        self._splitter: _Splitter | None = None
        self.feed = self._link_at(0) if seekable else self._stream()

    @property
    def share_read(self) -> float:
        return self._file.tell() / self._size if self._size else 0.0

    def measure(self, reached: int | None) -> int:
        """The link's length in bytes, once FFmpeg has stopped. It found sound in the first `reached` bytes.

        A file of any format that begins after those is the next link.
        """
        if self._splitter:
            return self._splitter.skip_link()
        if reached is not None:
            self._file.seek(after := self._start + reached)
            trailer = self._file.read(min(max(self._stop - after, 0), _MOST_TRAILER_BYTES))
            if (appended := appended_file(trailer)) is not None:
                self._stop = after + appended
        return self._stop - self._start

    def advance(self) -> bool:
        """Go to the next link, if there is one."""
        if self._splitter:
            self.feed = Feed(cast(BinaryIO, self._splitter), self._name, seekable=False)
            return self._splitter.next_link()
        if follows := self._stop < self._size:
            self.feed = self._link_at(self._stop)
        return follows

    def _stream(self) -> Feed:
        self._splitter = _Splitter(self._file, self._alive)
        return Feed(cast(BinaryIO, self._splitter), self._name, seekable=False)

    def _link_at(self, start: int) -> Feed:
        file = self._file
        file.seek(start)
        head = file.read(HEAD_BYTES)
        if is_transport_stream(head):
            file.seek(start)
            return self._stream()
        stops = _known_stops(identity(file))
        if start not in stops:
            is_small = self._size <= _MOST_SEARCHED_BYTES
            searched = finder_for(head) and (is_small or start or shows_a_join(file, head))
            file.seek(start)
            stops[start] = start + _Splitter(file, self._alive).skip_link() if searched else self._size
        self._start, self._stop = start, stops[start]
        link = file if self._stop - start == self._size else cast(BinaryIO, _ByteRange(file, start, self._stop))
        link.seek(0)
        return Feed(link, "" if start else self._name, seekable=True)


@lru_cache(maxsize=64)
def _known_stops(file: Hashable) -> dict[int, int]:
    """Where each link ends, by its start, as far as this process has searched the file."""
    return {}


class _Splitter:
    """Reads a file forwards, and gives no bytes past a join until `next_link` is called."""

    def __init__(self, file: BinaryIO, alive: Callable[[], None]) -> None:
        self._alive = alive
        self._read = getattr(file, "read1", file.read)  # a pipe gives what it has
        self._ready, self._held = io.BytesIO(), b""
        self._at_join = self._at_end = False
        self.given = 0
        while len(self._held) < HEAD_BYTES and not self._at_end:
            self._hold_more()
        self._finder = finder_for(self._held[:HEAD_BYTES])

    def read(self, count: int) -> bytes:
        while not (data := self._ready.read(count)) and not self._at_join and (self._held or not self._at_end):
            self._release()
        self.given += len(data)
        return data

    def skip_link(self) -> int:
        """Pass over the rest of the link, and give its length."""
        while self.read(_BLOCK_BYTES):
            pass
        return self.given

    def next_link(self) -> bool:
        self.skip_link()
        follows, self._at_join, self.given = self._at_join, False, 0
        return follows

    def _hold_more(self) -> None:
        self._alive()
        data = self._read(_BLOCK_BYTES) or b""
        self._held, self._at_end = self._held + data, not data

    def _release(self) -> None:
        """The last bytes are held back until it is known that no join begins among them."""
        reach = REACH if self._finder else 0
        while len(self._held) <= reach and not self._at_end:
            self._hold_more()
        stop = len(self._held) - (0 if self._at_end else reach)
        if self._finder and (join := self._finder.find(self._held, stop)) is not None:
            stop, self._at_join = join, True
        self._ready, self._held = io.BytesIO(self._held[:stop]), self._held[stop:]


class _ByteRange:
    """The bytes of `file` from `start` to `stop`, as a file."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        self._file, self._start, self._stop = file, start, stop

    def read(self, count: int) -> bytes:
        return self._file.read(max(min(count, self._stop - self._file.tell()), 0))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: self._start, os.SEEK_CUR: self._file.tell(), os.SEEK_END: self._stop}[whence]
        if origin + offset < self._start:
            raise ValueError("a place before the start")
        return self._file.seek(origin + offset) - self._start

    def tell(self) -> int:
        return self._file.tell() - self._start
