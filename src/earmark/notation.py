"""Numbers, times and names as people write and read them. A decimal comma serves as well as a point."""

import re
import unicodedata

_DECIMAL = r"(\d+[.,]?\d*|[.,]\d+)"
_NUMBER = re.compile(rf"[+-]?{_DECIMAL}(e[+-]?\d{{1,2}})?", re.IGNORECASE)  # two digits of exponent keep it finite
_CLOCK = re.compile(rf"(\d+:){{1,2}}{_DECIMAL}")
# Controls, line separators, overrides of the writing direction, and the stand-ins for bytes that are not UTF-8.
_UNSAFE = [*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE} | {0xDC00 + n: f"\\x{n:02x}" for n in range(128, 256)}
# Accents, and the letters and marks that Unicode does not take apart but people type as plain ones.
_PLAIN = dict.fromkeys(range(0x300, 0x370), "") | {
    ord(letter): plain for letter, plain in zip("øłđð\u0131\u2018\u2019æœ", [*"olddi''", "ae", "oe"], strict=True)
}

TIME_FORMS = "Write seconds (83.5), or 1:23.5, or 0:01:23.5."
"""The advice to give when `parse_seconds` refuses a text."""


def parse_number(text: str) -> float | None:
    """The value of 2.5, 2,5 or 25e-1. None if `text` is not a number."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def parse_seconds(text: str) -> float | None:
    """The seconds in 83.5, 1:23.5 or 0:01:23.5. None if `text` is not a time. The caller checks the range."""
    if not _CLOCK.fullmatch(text):
        return parse_number(text)
    *whole, seconds = map(float, text.replace(",", ".").split(":"))
    return sum(count * 60.0**place for place, count in enumerate(reversed(whole), 1)) + seconds


def printable(text: object) -> str:
    """`text` with nothing in it that a terminal would act on, or that would break a line of a table."""
    return str(text).translate(_ESCAPES)


def folded(text: str) -> str:
    """`text` without case or accents, for matching what someone types against names."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
