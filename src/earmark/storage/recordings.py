"""What the catalogue knows of an indexed file."""

import sqlite3
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from earmark.audio import Facts
from earmark.audio.files import FileState


@dataclass(frozen=True, kw_only=True)
class Recording(Facts):
    """An indexed file. Its `id` survives a move, and is never given to other sound."""

    id: int
    path: Path
    seconds: float
    size: int
    modified_ns: int
    digest: bytes
    """Of the file's bytes."""
    warning: str | None = None
    """What was wrong with the file, if only some of it could be decoded."""

    @classmethod
    def of(cls, row: sqlite3.Row, path: str) -> Self:
        return cls(**{name: row[name] for name in _COLUMNS}, path=Path(path))

    def is_current(self) -> bool:
        """Whether the file is there, and has the size and time that it had when it was indexed."""
        try:
            state = FileState.of(self.path.stat())
        except OSError:
            return False
        return (state.size, state.modified_ns) == (self.size, self.modified_ns)


_COLUMNS = [field.name for field in fields(Recording) if field.name != "path"]
