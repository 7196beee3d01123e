"""Recognising a format by a file's first bytes or by its suffix."""

import re

HEAD_BYTES = 4096
"""Enough of a file for every test here."""

# These are long enough not to occur by chance, so they can also be searched for in the middle of a file.
OGG_START = re.compile(rb"OggS\0\x02\0{8}....\0{4}", re.DOTALL)
FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
MATROSKA_START = re.compile(rb"\x1aE\xdf\xa3.{1,8}B[\x82\x86]", re.DOTALL)
FILE_START = re.compile(
    b"|".join(start.pattern for start in (OGG_START, FLAC_START, MATROSKA_START))
    + rb"|(?:RIF[FX]|RF64|BW64)....(?:WAVE|AVI )|riff\.\x91\xcf\x11|FORM....AIF[FC]|caff\0\x01\0\0|\.snd\0\0\0"
    rb"|\0\0\0.ftyp(?:M4[ABV]|mp4|iso|qt|3g|dash)|0&\xb2u\x8ef\xcf\x11",
    re.DOTALL,
)
_LIKELY_START = re.compile(
    rb"fLaC|OggS|ID3[\x02-\x04]|wvpk|MAC |#!AMR|NIST_1A|\xff[\xf1\xf3\xf9\xfb]|\0\0\x01\xba"
    rb"|FLV\x01|TTA1|tBaK|MPCK|DSD |FRM8|qoaf|\.RMF|\.SoX|nut/multimedia"
)
_FRAME_SYNC = re.compile(rb"\xff[\xe2-\xfd]|\x0b\x77")  # MPEG audio, ADTS and AC-3
_LEAST_STREAM_BYTES = 8192  # more than the half frame with which a stream may end
_TRANSPORT_PACKETS = re.compile(rb"G(?:(?:.{187}G){4}|(?:.{191}G){4}|(?:.{203}G){4})", re.DOTALL)

# Formats that hold sound, and that neither PyAV's FFmpeg nor libsndfile decodes. Each has its signatures, and those of
# its suffixes that other kinds of file do not use.
_NOT_READ = {
    "a tracker module": (
        rb"Extended Module: |IMPM|.{28}\x1a\x10.{14}SCRM|.{1080}(?:M[.!&]K[.!]|FLT[48]|[2-9]CHN|[1-3]\dCH)|MTM\x10"
        rb"|MMD[0-3]\0|OKTASONG|DBM0|MO3[\0-\x05]|FAR\xfe|MAS_UTrack|PSM[ \xfe]|DMDL|MT20|THX[\0\x01]|HVL[\0\x01]",
        "669 mo3 mptm s3m xm",
    ),
    "a game console's music file": (
        rb"NESM\x1a|NSFE|SNES-SPC700|Vgm |GBS\x01|[PR]SID\0|ZXAYEMUL|GYMX|HESM|KSCC|KSSX|SAP\r\n|PSF[\x01\x02]",
        "gbs minipsf nsf nsfe vgm vgz",
    ),
    "a MIDI file": (rb"MThd\0\0\0\x06|RIFF....RMID", ""),
    "a sampler's own file": (rb"RIFF....(?:sfbk|DLS )|CAT ....REX2", "ncw rex rx2 sf2 sf3"),
    "an OptimFROG file": (rb"OFR ", "ofr ofs"),
    "a SILK voice message": (rb"\x02?#!SILK_V3", "silk"),
    "a DSS Pro dictation": (rb"\x03ds2", "ds2"),
}
_NOT_READ_STARTS = {kind: re.compile(start, re.DOTALL) for kind, (start, _) in _NOT_READ.items()}
NOT_READ_SUFFIXES = {suffix: kind for kind, (_, suffixes) in _NOT_READ.items() for suffix in suffixes.split()}


def suffix_of(name: str) -> str:
    """In lower case, without the dot."""
    return name.rpartition(".")[2].lower() if "." in name else ""


def is_transport_stream(head: bytes) -> bool:
    """Whether it has the sync bytes of an MPEG transport stream. A capture may begin in the middle of a packet."""
    return not FILE_START.match(head) and _TRANSPORT_PACKETS.search(head) is not None


def appended_file(trailer: bytes) -> int | None:
    """Where another file begins in the bytes after a file's last sound. A stream with no header must begin at once."""
    at = start = 128 if trailer.startswith(b"TAG") else 0  # ID3v1
    if trailer.startswith(b"ID3", at):
        at += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(trailer[at + 6 : at + 10])))
    if _FRAME_SYNC.match(trailer, at) and len(trailer) > at + _LEAST_STREAM_BYTES:
        return start
    return found.start() if (found := FILE_START.search(trailer)) else None


def kind_not_read(head: bytes) -> str | None:
    """What a file is, such as "a tracker module", if its first bytes show a format that cannot be decoded."""
    if FILE_START.match(head) or _LIKELY_START.match(head):  # a tag may spell anything, at any offset
        return None
    return next((kind for kind, start in _NOT_READ_STARTS.items() if start.match(head)), None)


def begins_as_sound(head: bytes) -> bool:
    """Whether a file holds sound, be it in a format that is decoded or not."""
    return bool(FILE_START.match(head) or _LIKELY_START.match(head) or is_transport_stream(head) or kind_not_read(head))
