"""The little that we read of containers ourselves: where a decoder would believe a length that is wrong."""

import os
import re
import struct
from typing import BinaryIO, Literal, NamedTuple

_CHUNK = struct.Struct("<4sI")
_CHUNK_NAME = re.compile(rb"[\w ]{4}|ID3.|TAG.", re.DOTALL)
_MOST_CHUNKS = 64
_MOST_PADDING = 4096  # some programs fill a file up to a whole block of the disk
_PACKED_SURROUND = re.compile(rb"\xff\x1f\x00\xe8.\x07|\xfe\x7f\x01\x80|\x72\xf8\x1f\x4e", re.DOTALL)  # DTS and S/PDIF
_LONGEST_OGG_PAGE = 65_307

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


class OggEnds(NamedTuple):
    chained: bool
    """Several streams follow each other, each with its own clock."""
    cut_short: bool


def ogg_ends(file: BinaryIO) -> OggEnds:
    """What the first and last pages of an Ogg file show."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    first = file.read(27)
    file.seek(max(size - _LONGEST_OGG_PAGE, 0))
    tail = file.read(_LONGEST_OGG_PAGE)
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    if len(page) < 27 or not page.startswith(b"OggS"):
        return OggEnds(chained=True, cut_short=True)
    length = 27 + page[26] + sum(page[27 : 27 + page[26]])
    return OggEnds(chained=page[14:18] != first[14:18], cut_short=len(page) < length)
