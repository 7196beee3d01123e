"""Finding, in a run of bytes, the joins at which FFmpeg must be opened anew.

FFmpeg reads a file's headers once. It loses what follows if another file was appended, if an Ogg chain goes on with
other parameters, or if a transport stream moves its sound to another packet id (PID).
"""

import re
import zlib
from typing import Protocol

from earmark.audio.signatures import FLAC_START, MATROSKA_START, OGG_START, is_transport_stream

REACH = 188
"""The bytes that a finder needs from a possible join onwards."""
_PAT_PID, _PAT, _PMT = 0, 0, 2
_SOUND_TYPES = frozenset({0x03, 0x04, 0x0F, 0x11, 0x1C, *range(0x80, 0x86), 0x87, 0x8A, 0xA1, 0xA2, 0xC1, 0xC2, 0xCF})
_PRIVATE_TYPE = 0x06
# A private stream holds sound if it has a descriptor for AC-3, E-AC-3, DTS or AAC, or is registered as one of these.
_SOUND_DESCRIPTOR = re.compile(rb"[\x6a\x7a\x7b\x7c]|\x05.(AC-3|EAC3|DTS[123]|Opus|BSSD)", re.DOTALL)
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class JoinFinder(Protocol):
    def find(self, data: bytes, stop: int) -> int | None:
        """The first join before `stop`. The next call's `data` begins at that join, or else at `stop`."""


def finder_for(head: bytes) -> JoinFinder | None:
    """For a file that begins with `head`. None for a format in which FFmpeg stops by itself at a join."""
    for magic, start in ((b"OggS", OGG_START), (b"fLaC", FLAC_START), (b"\x1aE\xdf\xa3", MATROSKA_START)):
        if head.startswith(magic):
            return HeaderFinder(start)
    return ProgramFinder() if is_transport_stream(head) else None


class HeaderFinder:
    """Finds the next header of a format. The first pages of Ogg streams that play together count as one header."""

    def __init__(self, start: re.Pattern[bytes]) -> None:
        self._start = start
        self._own_header: int | None = 0
        """Where a header belongs to the present link, counted from the start of the next `data`."""

    def find(self, data: bytes, stop: int) -> int | None:
        for header in self._start.finditer(data):
            if (at := header.start()) >= stop:
                break
            if at != self._own_header:
                self._own_header = 0
                return at
            self._own_header = at + ogg_page_length(data[at : at + REACH]) if self._start is OGG_START else None
        if self._own_header is not None:
            self._own_header -= stop
        return None


def ogg_page_length(page: bytes) -> int:
    """From a page's header and segment table."""
    segments = page[26] if len(page) > 26 else 0
    return 27 + segments + sum(page[27 : 27 + segments])


class ProgramFinder:
    """Finds where a transport stream's program tables (PAT and PMT, ISO 13818-1) declare other sound than before."""

    def __init__(self) -> None:
        self._programs: dict[int, int] = {}
        """The PID of each program's PMT."""
        self._sounds: dict[int, set[tuple[int, int]]] = {}
        """For each program, the PID and the stream type of its sound tracks."""
        self._unfinished: dict[int, bytes] = {}
        self._last_section: dict[int, bytes] = {}
        self._watch()

    def _watch(self) -> None:
        pids = {_PAT_PID, *self._programs.values()}
        headers = [(flags | pid).to_bytes(2) for pid in pids for flags in (0, 0x2000, 0x4000, 0x6000)]
        self._table_packet = re.compile(b"G(?:%b)[\x10-\x1f\x30-\x3f]" % b"|".join(map(re.escape, headers)))

    def find(self, data: bytes, stop: int) -> int | None:
        at = 0
        while (found := self._table_packet.search(data, at)) and (at := found.start()) < stop:
            if len(packet := data[at : at + REACH]) == REACH and self._changes_sound(packet):
                return at
            at += 1
        return None

    def _changes_sound(self, packet: bytes) -> bool:
        """Bytes that look like a table's packet by chance fail the section's checksum."""
        pid, payload = _low_bits(packet, 1, 13), packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
        if packet[1] & 0x40:
            section = payload[1 + payload[0] :] if payload else b""
        elif pid in self._unfinished:
            section = self._unfinished.pop(pid) + payload
        else:
            return False
        if len(section) < (length := 3 + _low_bits(section, 1, 10)):
            self._unfinished[pid] = section
            return False
        section = section[:length]
        if section == self._last_section.get(pid) or length < 16 or not _is_intact(section) or not section[5] & 1:
            return False
        self._last_section[pid] = section
        if pid == _PAT_PID:
            return section[0] == _PAT and self._take_pat(section)
        return section[0] == _PMT and self._take_pmt(section)

    def _take_pat(self, section: bytes) -> bool:
        entries = range(8, len(section) - 7, 4)
        listed = {number: _low_bits(section, at + 2, 13) for at in entries if (number := _low_bits(section, at, 16))}
        before, is_whole = self._programs, section[7] == 0
        self._programs = listed if is_whole else before | listed
        self._watch()
        if changed := is_whole and bool(before) and before != listed:
            self._sounds, self._last_section = {}, {}
        return changed

    def _take_pmt(self, section: bytes) -> bool:
        at, sounds = 12 + _low_bits(section, 10, 12), set()
        while at + 5 <= len(section) - 4:
            kind, pid, end = section[at], _low_bits(section, at + 1, 13), at + 5 + _low_bits(section, at + 3, 12)
            if kind in _SOUND_TYPES or (kind == _PRIVATE_TYPE and _describes_sound(section[at + 5 : end])):
                sounds.add((pid, kind))
            at = end
        program = _low_bits(section, 3, 16)
        before, self._sounds[program] = self._sounds.get(program, sounds), sounds
        return before != sounds


def _low_bits(data: bytes, at: int, bits: int) -> int:
    return int.from_bytes(data[at : at + 2]) & ((1 << bits) - 1)


def _is_intact(section: bytes) -> bool:
    """MPEG's CRC-32 is zlib's with the bits of each byte reversed."""
    return zlib.crc32(section.translate(_REVERSED_BITS)) == 0xFFFFFFFF


def _describes_sound(descriptors: bytes) -> bool:
    at = 0
    while at + 1 < len(descriptors):
        if _SOUND_DESCRIPTOR.match(descriptors, at):
            return True
        at += 2 + descriptors[at + 1]
    return False
