"""A programme: consecutive files or streams that are read as one sound, and the way back to a file and a clock time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from earmark.arrays import Floats
from earmark.audio import RATE, Clip
from earmark.audio.decoder import Decoder, clip_name
from earmark.errors import AudioError, EarmarkError
from earmark.library.clocks import NamePattern, WallClock, later

_JOIN_SECONDS = 3  # a logger may lose or repeat this much between two files
_EDGE_SECONDS = 0.1  # an airing that seems to start this little before a file's end belongs to the next file


@dataclass(frozen=True)
class ProgrammeFile:
    """One file or stream of a programme."""

    name: str
    offset: float
    """The second of the programme at which it starts."""
    started: datetime | None


def is_live(clip: Clip) -> bool:
    """Whether `clip` is a stream that cannot seek, such as a pipe."""
    return hasattr(clip, "read") and not getattr(clip, "seekable", bool)()


class ProgrammeReader:
    """Reads clips in order. A programme ends where the next file does not follow on, or cannot be read."""

    def __init__(
        self,
        clips: Sequence[Clip],
        started: datetime | None,
        name_pattern: str | None,
        skipped: Callable[[AudioError], None] | None,
    ) -> None:
        if not clips:
            raise EarmarkError("A log needs a programme: one or more files, or a stream.")
        if started is not None and name_pattern is not None:
            raise EarmarkError("Give a start time or a name pattern, not both.")
        if not isinstance(started, datetime | None):
            raise EarmarkError(f"The start time must be a datetime, not {started!r}.")
        self._pattern = None if name_pattern is None else NamePattern(name_pattern)
        timed = [(clip, self._pattern.time_of(clip_name(clip)) if self._pattern else None) for clip in clips]
        self._unread = deque(sorted(timed, key=lambda pair: pair[1].timestamp() if pair[1] else 0))
        self._started, self._skipped = started, skipped
        self.live = any(map(is_live, clips))
        self._wall = WallClock() if self.live and len(clips) == 1 and not (started or self._pattern) else None
        self._files: list[ProgrammeFile] = []
        self._failure: AudioError | None = None  # raised only after the airings before it have been given

    def programmes(self) -> Iterator[Iterator[Floats]]:
        """The samples of each programme. One must be read to its end before the next is asked for."""
        while self._unread:
            yield self._chunks()
            if self._failure:
                raise self._failure

    def _chunks(self) -> Iterator[Floats]:
        self._files, samples = [], 0
        while self._unread and self._follows_on(samples / RATE):
            clip, named = self._unread.popleft()
            decoder, offset = Decoder(clip), samples / RATE
            self._files.append(
                ProgrammeFile(decoder.name, offset, later(self._started, offset) if self._started else named)
            )
            try:
                for chunk in decoder:
                    samples += len(chunk)
                    if self._wall:
                        self._wall.arrived(samples / RATE)
                    yield chunk
            except AudioError as error:
                if self._started and self._unread:
                    cause = f"{error.cause}. Without its length, the clock times of the later files are unknown"
                    self._failure = AudioError(error.name, cause)
                elif self._skipped:
                    self._skipped(error)
                else:
                    self._failure = error
                return

    def _follows_on(self, seconds: float) -> bool:
        """Whether the next file starts at this second of the programme, as far as the names tell."""
        following = self._unread[0][1]
        if not (self._pattern and following and self._files and (last := self._files[-1]).started):
            return True
        gap = following.timestamp() - last.started.timestamp() - (seconds - last.offset)
        return abs(gap) <= _JOIN_SECONDS + self._pattern.precision_seconds

    def file_at(self, seconds: float) -> ProgrammeFile:
        """The file of the current programme in which this second lies."""
        return next(file for file in reversed(self._files) if file.offset <= seconds + _EDGE_SECONDS)

    def time_of(self, seconds: float) -> datetime | None:
        """The clock time of a second of the current programme, if it is known."""
        if self._wall:
            return later(self._wall.time_of(seconds), 0)
        file = self.file_at(seconds)
        return later(file.started, max(seconds - file.offset, 0)) if file.started else None
