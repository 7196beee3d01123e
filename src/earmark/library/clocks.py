"""The clock time of a programme: from a given start, from its files' names, or from the wall clock when it is live."""

import re
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from earmark.errors import EarmarkError

# What each `strptime` code looks like, so that a pattern can be found inside a longer name.
_CODES = (
    {"%Y": r"\d{4}", "%j": r"\d{3}", "%f": r"\d{1,6}", "%z": r"(?:Z|[+-]\d\d:?\d\d)", "%%": "%"}
    | dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), r"\d\d?")
    | dict.fromkeys(("%a", "%A", "%b", "%B", "%p"), r"[^\W\d_]+")
)
_EXAMPLE = "%Y-%m-%d_%H%M"
_MARKS = 3600  # arrival times that a live clock keeps, one a second. A longer airing is timed by its last hour.


def later(moment: datetime, seconds: float) -> datetime:
    """To the millisecond. A moment with no zone is local time, and follows a change to or from summer time."""
    moved = moment.astimezone(UTC) + timedelta(seconds=seconds)
    moved = moved.replace(microsecond=moved.microsecond // 1000 * 1000)
    return moved.astimezone(moment.tzinfo) if moment.tzinfo else datetime.fromtimestamp(moved.timestamp())


class NamePattern:
    """Reads the time at which a file starts from its path, by the codes of `strptime`."""

    def __init__(self, pattern: str) -> None:
        self._pattern, pieces = pattern, re.findall(r"%.?|[^%]+", pattern)
        codes = [piece for piece in pieces if piece.startswith("%")]
        if unknown := [code for code in codes if code not in _CODES]:
            raise EarmarkError(f"The name pattern has {unknown[0]}, which is not one of {' '.join(_CODES)}.")
        if twice := [code for code in codes if code != "%%" and codes.count(code) > 1]:
            raise EarmarkError(f"The name pattern has {twice[0]} twice. The month is %m, and the minute %M.")
        if not ({"%Y", "%y"} & {*codes} and ("%j" in codes or ("%d" in codes and {"%m", "%b", "%B"} & {*codes}))):
            raise EarmarkError(f"The name pattern {pattern!r} needs a year, a month and a day, as in {_EXAMPLE}.")
        body = "".join(_CODES.get(piece) or re.escape(piece) for piece in pieces)
        self._places = re.compile(rf"(?<!\d)(?=({body})(?!\d))", re.IGNORECASE)
        self.precision_seconds = 1 if "%S" in codes else 60
        """By how much a name may be off. One that gives only an hour or a day is taken to start on the minute."""

    def time_of(self, name: str) -> datetime:
        """From the last place in the path that fits, so the file's own name goes before its folders'."""
        for text in reversed(self._places.findall(Path(name).absolute().as_posix())):
            with suppress(ValueError):
                return datetime.strptime(text, self._pattern)
        raise EarmarkError(f"{name}: its name holds no time of the form {self._pattern}.")


class WallClock:
    """Times a live stream by when its sound arrives, so that a stall does not put the rest of the log behind."""

    def __init__(self) -> None:
        self._first_origin: float | None = None
        self._marks: deque[tuple[float, float]] = deque(maxlen=_MARKS)

    def arrived(self, seconds: float) -> None:
        """Note that the stream has just been read up to this second."""
        origin = time.time() - seconds
        if self._first_origin is None:
            self._first_origin = origin
        if self._marks and int(self._marks[-1][0]) == int(seconds):
            origin = min(origin, self._marks.pop()[1])
        self._marks.append((seconds, origin))

    def time_of(self, seconds: float) -> datetime:
        """When this second of the stream aired, with the local zone.

        Sound may be read late but never early, so the promptest arrival since then is the best estimate. A stream that
        comes faster than real time is timed from its start.
        """
        origin = min((origin for read, origin in self._marks if read >= seconds), default=self._marks[-1][1])
        return datetime.fromtimestamp(max(origin, self._first_origin or origin) + seconds, UTC).astimezone()
