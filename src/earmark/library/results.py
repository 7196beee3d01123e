"""What a search gives back. The fields are those of `--json` and of the HTTP API. Times are in seconds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

LEAST_COPY_SCORE = 3.5


@dataclass(frozen=True, kw_only=True)
class Match:
    """A passage of a recording that is a copy of the clip, or sounds like it."""

    query: str
    path: Path
    start: float
    end: float
    query_start: float
    query_end: float
    score: float
    """4 almost the same, 3 similar, 2 a little similar, 1 not similar."""
    same: bool
    """True for a copy: the same recorded sound."""
    tempo: float | None = None
    """For a copy, seconds of the recording for each second of the clip."""
    pitch: float | None = None
    """For a copy, the semitones by which the clip is higher."""
    title: str | None = None
    artist: str | None = None
    recording: int
    """The recording's id in its library."""
    track: int | None = None
    """Which sound track of the file it is, counted from 1. None unless the file has several."""
    heard: float | None = None
    """For a copy, the share of the whole recording's sound that is in the clip."""


class Matches(list[Match]):
    """The results of a search, best first."""

    more: bool = False
    """Whether the list was cut, and further places passed."""
    weak: Sequence[Match] = ()
    """When nothing passed, the nearest few that did not."""


@dataclass(frozen=True, kw_only=True)
class Neighbour:
    """A whole recording that sounds like the clip."""

    query: str
    path: Path
    distance: float
    title: str | None = None
    artist: str | None = None
    recording: int
    """The recording's id in its library."""
    track: int | None = None
    """Which sound track of the file it is, counted from 1. None unless the file has several."""


def plain(value: Any) -> Any:
    """The `default` of `json.dumps`: a path or a time as text, and a dataclass as its fields that have a value."""
    if is_dataclass(value):
        return {name: field for name, field in vars(value).items() if field is not None}
    if isinstance(value, date):
        return value.isoformat(timespec="milliseconds") if isinstance(value, datetime) else value.isoformat()
    return os.fspath(value)
