"""Keeping time through damage. Lost sound becomes silence of the same length, so what follows stays in place."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import av

from earmark.audio import LONGEST_SECONDS

Packet: TypeAlias = "av.Packet[av.AudioStream]"

# In these formats frames simply follow each other, and FFmpeg's times only count the frames that it found.
BARE_FORMATS = frozenset({"mp3", "aac", "loas", "ac3", "eac3", "dts"})
# The clocks of these may be set anew at any point, as where two broadcasts were joined.
RESETTING_FORMATS = frozenset({"mpegts", "mpeg"})
_JITTER_SECONDS = 0.06  # containers round their times, and Vorbis is stamped up to a long block out
_LONGEST_DROPOUT_SECONDS = 30.0  # in those formats and in live Ogg, a longer jump is a new clock, not a gap
_TAGS = re.compile(rb"ID3[\2-\4]\0|APETAGEX|LYRICSBEGIN|^TAG", re.DOTALL)
_LONGEST_AC3_FRAME = 3840
_ADTS_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350)
_ADTS_CHECKS = 16  # packets between looks at the file
_ADTS_REACH = 1 << 22  # bytes of ruin that are looked across


class Clock:
    """Follows the times that a container gives its frames. `now` is where the sound so far ends, in seconds."""

    def __init__(self, container_format: str, stated_seconds: float, *, live: bool) -> None:
        self.now = 0.0
        self._origin: float | None = None
        self._stamped = container_format not in BARE_FORMATS
        self._jitter = 0.001 if container_format == "flac" else _JITTER_SECONDS
        resets = container_format in RESETTING_FORMATS or (live and container_format == "ogg")
        self._longest = _LONGEST_DROPOUT_SECONDS if resets else stated_seconds or LONGEST_SECONDS

    def gap_before(self, stamp: float | None, *, exactly: bool = False) -> float:
        """The seconds that are missing before a frame with that time. `exactly` is for one that follows a break."""
        if stamp is None or not self._stamped:
            return 0.0
        if self._origin is None:
            self._origin = stamp - self.now
        late = stamp - self._origin - self.now
        if late < -self._jitter or late > self._longest:
            self._origin += late
            return 0.0
        return max(late, 0.0) if exactly or late > self._jitter else 0.0

    def stamp_at(self, seconds: float) -> float | None:
        return None if self._origin is None else self._origin + seconds

    def resume(self, stamp: float | None) -> None:
        """Set the clock by a timestamp, as after a seek."""
        if stamp is not None and self._stamped and self._origin is not None:
            self.now = stamp - self._origin


class ByteClock:
    """Times the ruined bytes of a bare stream by its mean bit rate: exactly if that is constant, and otherwise nearly.

    It looks only at packets, so it agrees with itself whether they are decoded or passed over. `peek(at, count)` reads
    the file, if that can be done.
    """

    def __init__(self, container_format: str, peek: Callable[[int, int], bytes] | None) -> None:
        self._format, self._peek = container_format, peek
        self._bytes = self._ticks = self._count = 0
        self._owed_ticks = 0.0
        self.dropped_bytes = 0
        """By which a packet lies later in the file than FFmpeg says."""
        self._verified = 0
        self._previous: Packet | None = None

    @property
    def totals(self) -> tuple[int, int, int, float]:
        return self._bytes, self._ticks, self._count, self._owed_ticks

    def restore(self, totals: tuple[int, int, int, float]) -> None:
        self._bytes, self._ticks, self._count, self._owed_ticks = totals

    def lost_ticks(self, packet: Packet) -> int:
        """The time that is missing at `packet`, in whole frames and the stream's time base."""
        size, ticks = packet.size, packet.duration
        if not ticks or size < 2:
            return 0
        if self._format == "mp3":  # FFmpeg joins ruined bytes to the next good frame
            head = memoryview(packet)
            ruined = head[0] != 0xFF or head[1] < 0xE0
        elif self._format == "aac":  # noise that looks like a header swallows the frames after it
            previous, self._previous = self._previous, packet
            is_huge = size * self._count > 4 * self._bytes
            ruined = is_huge and previous is not None and bytes(packet)[:3] != bytes(previous)[:3]
        else:
            ruined = self._format == "ac3" and size > _LONGEST_AC3_FRAME
        if ruined:
            return 0 if holds_tag(bytes(packet)) else self._owe(size, ticks, counted=ticks)
        self._bytes += size
        self._ticks += ticks
        self._count += 1
        if self._format == "aac" and self._count % _ADTS_CHECKS == 0:
            return self._owe(self._newly_dropped(packet), ticks, counted=0)
        return 0

    def _owe(self, size: int, ticks: int, *, counted: int) -> int:
        if not size or not self._bytes:
            return 0
        self._owed_ticks += size * self._ticks / self._bytes - counted
        paid = max(round(self._owed_ticks / ticks), 0) * ticks
        self._owed_ticks -= paid
        return paid

    def _newly_dropped(self, packet: Packet) -> int:
        """FFmpeg drops ruined ADTS without a trace, so the packet is looked for in the file."""
        if self._peek is None or packet.pos is None:
            return 0
        data, expected, dropped = bytes(packet), packet.pos + self.dropped_bytes, 0
        if self._peek(expected, len(data)) != data:
            dropped = max(self._peek(expected, _ADTS_REACH >> 8).find(data), 0)
            dropped = dropped or max(self._peek(expected, _ADTS_REACH).find(data), 0)
        between, self._verified = self._verified, expected + dropped
        self.dropped_bytes += dropped
        if dropped and holds_tag(self._peek(between, min(self._verified - between, _ADTS_REACH))):
            return 0
        return dropped


class Bookmark(NamedTuple):
    """A packet of an MP3 file, and the clocks as they stood before it."""

    position: int
    seconds: float
    totals: tuple[int, int, int, float]


@lru_cache(maxsize=64)
def bookmarks(file: Hashable) -> dict[int, Bookmark]:
    """Those that this process has left in a file as it counted packets, so that a second visit is quick."""
    return {}


def restamped_page(first: Packet, later: Iterator[Packet]) -> list[Packet]:
    """The packets of the Ogg page at which a seek has landed, and the first of the next page.

    FFmpeg stamps a page too late if it begins with the rest of a packet. So the stamps are counted back from the next.
    """
    page = [first]
    for packet in later:
        page.append(packet)
        if packet.pos != first.pos:
            break
    if (stamp := page[-1].pts) is not None:
        for packet in reversed(page[:-1]):
            packet.pts = packet.dts = stamp = stamp - (packet.duration or 0)
    return page


def adts_seconds(packet: Packet) -> float:
    """By the frame's own header, or 0. FFmpeg times every packet by the stream's first rate, which may change."""
    head = memoryview(packet)
    if len(head) < 7 or head[0] != 0xFF or head[1] & 0xF6 != 0xF0 or (code := head[2] >> 2 & 15) >= len(_ADTS_RATES):
        return 0.0
    return 1024 * (1 + (head[6] & 3)) / _ADTS_RATES[code]


def holds_tag(data: bytes) -> bool:
    """Where files were joined, a tag lies between frames. It is neither damage nor time."""
    return _TAGS.search(data) is not None
