"""What the catalogue knows of an indexed file."""

import hashlib
import sqlite3
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

from earmark.audio import Facts, SoundTrack
from earmark.audio.files import FileState
from earmark.audio.gaps import Gaps


@dataclass(frozen=True, kw_only=True)
class Recording(Facts):
    """One sound track of an indexed file. Its `id` survives a move, and is never given to other sound."""

    id: int
    path: Path
    seconds: float
    size: int
    modified_ns: int
    digest: bytes
    """Of the file's bytes."""
    warning: str | None = None
    """What was wrong with the file, if only some of it could be decoded."""
    track: int | None = None
    """Which of the file's sound tracks it is, counted from 1. None unless the file has several."""
    is_default: bool = True
    """Whether it is the track that is decoded when none is named."""
    gaps: Gaps = field(default_factory=Gaps)
    """Between the times of its tables, which the engines give, and a player's."""

    @classmethod
    def of(cls, row: sqlite3.Row, path: str) -> Self:
        columns = {name: row[name] for name in _COLUMNS}
        columns.update(track=row["track"] if row["track"] > 0 else None, is_default=bool(row["is_default"]))
        try:
            columns["gaps"] = Gaps.from_json(row["gaps"])
        except (ValueError, TypeError) as error:
            raise sqlite3.DataError(f"its catalogue is damaged at the gaps of {path}") from error
        return cls(**columns, path=Path(path))

    @property
    def sound(self) -> SoundTrack:
        """What to decode to hear it."""
        return SoundTrack(self.path, self.track)

    @property
    def sound_digest(self) -> bytes:
        """Like `digest`, but different for each track. The default track has the file's own."""
        if self.is_default:
            return self.digest
        return hashlib.sha256(b"%b track %d" % (self.digest, self.track or 0)).digest()[: len(self.digest)]

    def is_current(self) -> bool:
        """Whether the file is there, and has the size and time that it had when it was indexed."""
        try:
            state = FileState.of(self.path.stat())
        except OSError:
            return False
        return (state.size, state.modified_ns) == (self.size, self.modified_ns)


_COLUMNS = [column.name for column in fields(Recording) if column.name != "path"]
