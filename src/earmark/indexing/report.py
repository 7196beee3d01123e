"""What indexing reports, while it runs and when it is done."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from earmark.storage.coverage import Incomplete


@dataclass(frozen=True)
class Problem:
    """A file or folder, and what is wrong with it."""

    path: Path
    reason: str


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a run has come with the files that it has to analyse."""

    files_done: int
    files: int
    seconds: float
    """Of audio, so far."""
    fraction: float
    """Of the work, estimated from the files' sizes. At 1, only the indexes are left to build."""


@dataclass(frozen=True, kw_only=True)
class IndexReport:
    """What a run did. The counts are of recordings."""

    added: int
    updated: int
    moved: int
    removed: int
    unchanged: int
    completed: int
    """Those that gained a missing or stale analysis. They are also counted as unchanged or moved."""
    seconds: float
    """Of the audio that was added or updated."""
    skipped: tuple[Problem, ...]
    """The files that this run tried, and could not read."""
    still_skipped: tuple[Problem, ...]
    """Those that an earlier run could not read, and that have not changed."""
    warnings: tuple[Problem, ...]
    """Files that were indexed in spite of damage."""
    unreachable: tuple[Problem, ...]
    """Folders that are missing, unmounted or unreadable, or lack most of their files. Their recordings are kept."""
    incomplete: Incomplete | None
    """The recordings of the whole library that still lack an analysis, if there are any."""


@dataclass(frozen=True)
class Failure:
    """Why a file gave no analysis."""

    reason: str
    lasting: bool
    """False if the cause may pass, so that the next run should try again."""


@cache
def decoder_version() -> str:
    """A file that was skipped is tried again when this changes."""
    from importlib.metadata import version

    return " ".join(f"{package} {version(package)}" for package in ("earmark", "av", "soundfile"))
