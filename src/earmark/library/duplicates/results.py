"""What `duplicates` gives back. The fields are those of `--json` and of the HTTP API. Times are a player's seconds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class SharedWithFirst:
    """Seconds of a recording that are also in the first of its group."""

    start: float
    end: float
    first_start: float
    first_end: float


@dataclass(frozen=True, kw_only=True)
class Duplicate:
    """One recording of a group."""

    path: Path
    relation: Literal["first", "copy", "contained", "overlaps"]
    """To the group's first recording: a whole `copy` of it, `contained` in it, or one that only `overlaps` it."""
    shared: tuple[SharedWithFirst, ...]
    seconds: float
    format: str
    codec: str
    bit_rate: int | None
    size: int
    title: str | None
    artist: str | None
    recording: int
    """The recording's id in its library."""
    track: int | None = None
    """Which sound track of the file it is, counted from 1. None unless the file has several."""
    reason: str = ""
    """In a few words: for the first, why it leads; for another, what it lacks, or why it is not safe to delete."""
    safe_to_delete: bool = False
    """True for a whole copy that is better than the first in nothing, and whose file holds nothing else."""
    tempo: float | None = None
    """Seconds of the first for each second of this one: above 1 when it runs faster. None for the first."""
    pitch: float | None = None
    """The semitones by which it is higher than the first."""


@dataclass(frozen=True)
class DuplicateGroup:
    """The recording to keep, then its whole copies, the recordings that it contains, and those that overlap it."""

    members: tuple[Duplicate, ...]
    certain: bool = True
    """False if the sound does not tell whether the first is better than each of its whole copies."""
