"""What a scan found, which is what a run has to do."""

import sqlite3
from dataclasses import dataclass, field

from earmark.audio.files import FileState
from earmark.indexing.absence import OutOfReach
from earmark.storage.writer import Place

COLUMNS = f"{', '.join(FileState._fields)}, id, root, path, glimpse, digest, absence"
"""What a scan reads of a recording. A row begins as a `FileState` does, so that slices of the two can be compared."""


@dataclass
class Changes:
    """Rows are those of the catalogue, and numbers are ids of recordings."""

    unchanged: set[int] = field(default_factory=set)
    to_analyse: list[Place] = field(default_factory=list)
    replaced: dict[str, list[int]] = field(default_factory=dict)
    """The recordings that a file was before it changed, by path."""
    touched: list[tuple[int, Place]] = field(default_factory=list)
    """Recordings whose files have the same path and bytes, and something else that is new."""
    moved: list[tuple[int, Place]] = field(default_factory=list)
    twins: list[tuple[int, Place]] = field(default_factory=list)
    """New files with the very bytes of a recording on an unplugged drive, whose analysis serves for both."""
    gone: set[int] = field(default_factory=set)
    away: dict[int, OutOfReach] = field(default_factory=dict)
    newly_absent: set[int] = field(default_factory=set)
    """Those of `away` that this scan is the first to keep because so many went missing together."""
    aliases: list[tuple[Place, int]] = field(default_factory=list)
    """Further names of files, each with the file's glimpse."""
    no_longer_aliases: list[sqlite3.Row] = field(default_factory=list)
    still_skipped: list[sqlite3.Row] = field(default_factory=list)
    no_longer_skipped: list[sqlite3.Row] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    """The path of every file that was found."""
