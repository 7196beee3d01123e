"""The little that we read of containers ourselves: where a decoder would believe a length that is wrong."""

import os
import re
import struct
import sys
from itertools import pairwise
from typing import BinaryIO, Literal

from earmark.audio.joins import ogg_page_length
from earmark.audio.signatures import FILE_START

_CHUNK = struct.Struct("<4sI")
_CHUNK_NAME = re.compile(rb"[\w ]{4}|ID3.|TAG.", re.DOTALL)
_MOST_CHUNKS = 64
_MOST_PADDING = 4096  # some programs fill a file up to a whole block of the disk
_PACKED_SURROUND = re.compile(rb"\xff\x1f\x00\xe8.\x07|\xfe\x7f\x01\x80|\x72\xf8\x1f\x4e", re.DOTALL)  # DTS and S/PDIF
_LONGEST_OGG_PAGE = 65_307
_PROBES = sorted(count * 0.618034 % 1 for count in range(1, 13))  # shares of a file, unevenly spaced
_PROBE_BYTES = 1 << 17  # a few frames
_TAIL_BYTES = 1 << 17  # holds the last frame of a FLAC file

WaveKind = Literal["plain", "other", "cut short", "overlong", "ogg"]


def wave_kind(file: BinaryIO) -> WaveKind | None:
    """None unless it is RIFF WAVE. `plain` is mono or stereo PCM of the stated length, with no ID3 tag.

    A recorder that loses power, or passes 4 GB, leaves a file that is `overlong`: sound follows the stated end.
    """
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(4096)
    if head[:4] != b"RIFF" or head[8:12] != b"WAVE":
        return None
    if b"OggS\0\2" in head[:128]:  # Vorbis in a wrapper that no decoder knows
        return "ogg"
    at, plain, previous, odd = 12, False, b"", 0
    for _ in range(_MOST_CHUNKS):
        file.seek(at - odd)
        around = file.read(_CHUNK.size + 4 + odd)
        if len(around) < _CHUNK.size + odd:
            break
        file.seek(at - odd)
        if previous and FILE_START.search(file.read(32)):  # another file was appended
            return "other"
        if odd and around[0]:  # some writers leave out the byte that pads a chunk of odd length
            at, odd = at - 1, 0
        name, length = _CHUNK.unpack_from(around, odd)
        if previous == b"data" and not name.startswith((b"ID3", b"TAG", b"APET", b"LIST")):
            is_chunk = _CHUNK_NAME.fullmatch(name) and length <= max(size - at, 1 << 20)  # it may be cut short too
            if not is_chunk and size - at > _MOST_PADDING:
                return "overlong"
        if name == b"data" and at + _CHUNK.size + length > size:
            return "cut short" if length < 0x7FFF0000 else "overlong"  # a stream states the most that it can
        if name == b"fmt " and len(around) == _CHUNK.size + 4 + odd:
            encoding, channels = struct.unpack_from("<HH", around, odd + _CHUNK.size)
            plain = encoding in (1, 3, 0xFFFE) and channels <= 2 and not _PACKED_SURROUND.search(head)
        plain = plain and name.lower() != b"id3 "
        previous, odd = name, length % 2
        at += _CHUNK.size + length + odd
    return "plain" if plain else "other"


def is_ogg_cut_short(file: BinaryIO, size: int) -> bool:
    """Whether the first `size` bytes of an Ogg file end inside a page."""
    page = _last_ogg_page(file, size)
    return not page.startswith(b"OggS") or len(page) < ogg_page_length(page)


def shows_a_join(file: BinaryIO, head: bytes) -> bool:
    """Whether an Ogg, FLAC or Matroska file ends otherwise than its `head` says that it will."""
    size = file.seek(0, os.SEEK_END)
    if head.startswith(b"OggS"):
        return _last_ogg_page(file, size)[14:18] != head[14:18]  # the stream's serial number
    if head.startswith(b"fLaC"):
        block, samples = int.from_bytes(head[10:12]), int.from_bytes(head[21:26]) % (1 << 36)
        if not block or not 0 < samples <= block * sys.maxunicode:
            return False
        last_number = chr((samples - 1) // block).encode(errors="surrogatepass")  # frames are numbered in UTF-8
        file.seek(max(size - _TAIL_BYTES, 0))
        ends_well = re.search(b"\xff\xf8.." + re.escape(last_number), file.read(_TAIL_BYTES), re.DOTALL)
        # Files of one length, as a recorder cuts them, end alike. Their frames' numbers then begin again somewhere.
        numbers = [number for share in _PROBES for number in _flac_frames_at(file, int(share * size))[:1]]
        return not ends_well or numbers != sorted(numbers)
    segment = head.partition(b"\x18S\x80g")[2]
    width = 9 - int.from_bytes(segment[:1]).bit_length()  # of an EBML integer, whose first set bit marks its width
    return size > len(head) - len(segment) + width + int.from_bytes(segment[:width]) % (1 << 7 * width)


def _flac_frames_at(file: BinaryIO, place: int) -> list[int]:
    """The numbers of the frames after `place`. A sync code counts only if the next frame's is there too."""
    file.seek(place)
    codes = re.findall(b"\xff\xf8..(?=(.{4}))", file.read(_PROBE_BYTES), re.DOTALL)
    numbers = [ord(code.decode(errors="surrogateescape")[0]) for code in codes]
    return [number for number, following in pairwise(numbers) if following == number + 1]


def _last_ogg_page(file: BinaryIO, size: int) -> bytes:
    tail = file.read(size - file.seek(max(size - _LONGEST_OGG_PAGE, 0)))
    return tail[max(tail.rfind(b"OggS\0"), 0) :]
