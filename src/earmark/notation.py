"""Numbers and times as people write them, in options and in tables. A decimal comma serves as well as a point."""

import re

_DECIMAL = r"(\d+[.,]?\d*|[.,]\d+)"
_NUMBER = re.compile(rf"[+-]?{_DECIMAL}(e[+-]?\d{{1,2}})?", re.IGNORECASE)  # two digits of exponent keep it finite
_CLOCK = re.compile(rf"(\d+:){{1,2}}{_DECIMAL}")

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
