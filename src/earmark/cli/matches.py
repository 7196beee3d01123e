"""The forms in which `search` writes its matches. Each takes batches as they come, and flushes after every one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path

import click

from earmark.cli.output import clock, print_csv, print_json, print_running_table, print_table, short_path
from earmark.library.annotations import label_line, recording_name
from earmark.library.results import Match

Batches = Iterable[Sequence[Match]]

# The table's columns, and their widths where rows are printed as they come.
_COLUMNS = {
    "score": 5, "match": 5, "start": 8, "end": 8, "in the clip": 21, "change": 24, "recording": 0,
    "track": 0, "title": 0, "artist": 0,
}  # fmt: skip
_NUMBERS = ("score", "start", "end")


def as_table(batches: Batches, *, weak: bool = False) -> None:
    """A table for each clip. `weak` marks matches that did not pass."""
    for matches in filter(None, batches):
        rows = (_row(match, weak=weak) for match in matches)
        print_table(list(_COLUMNS), rows, title=short_path(Path(matches[0].query)), right=_NUMBERS)


def as_running_table(batches: Batches) -> None:
    """One table for a live stream."""
    print_running_table(_COLUMNS, (_row(match) for matches in batches for match in matches), right=_NUMBERS)


def _row(match: Match, *, weak: bool = False) -> Sequence[object]:
    from earmark.perception.scale import words

    return (
        f"{match.score:.2f}",
        "copy" if match.same else "weak" if weak else words(match.score),
        clock(match.start),
        clock(match.end),
        f"{clock(match.query_start)}-{clock(match.query_end)}" if match.query_end else None,
        _change(match),
        short_path(match.path),
        match.track,
        match.title,
        match.artist,
    )


def _change(match: Match) -> str:
    """How the clip differs from a copy, where that could be heard."""
    faster, higher = (match.tempo or 1) - 1, match.pitch or 0
    changes = [f"tempo {faster:+.1%}"] * (abs(faster) >= 0.005) + [f"pitch {higher:+.1f}"] * (abs(higher) >= 0.1)
    return ", ".join(changes)


def as_json(batches: Batches) -> None:
    """JSON Lines."""
    for matches in batches:
        print_json(matches)


def as_csv(batches: Batches) -> None:
    """One table of all fields."""
    rows = (vars(match).values() for matches in batches for match in matches)
    print_csv([field.name for field in fields(Match)], rows)


def as_clip_labels(batches: Batches) -> None:
    """An Audacity label track for the clip."""
    for matches in batches:
        for match in matches:
            text = f"{recording_name(match.path, match.track)} at {clock(match.start)} ({match.score:.2f})"
            click.echo(label_line(match.query_start, match.query_end, text))


FORMATS: dict[str, Callable[[Batches], None]] = {
    "table": as_table,
    "json": as_json,
    "csv": as_csv,
    "clip-labels": as_clip_labels,
}
