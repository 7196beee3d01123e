"""`earmark duplicates`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import NOTHING_FOUND, options
from earmark.cli.amounts import counted, size
from earmark.cli.output import clock, print_json, print_table, short_path, warn

if TYPE_CHECKING:
    from earmark.library.duplicates import Duplicate

_HEADINGS = ("relation", "format", "bit rate", "length", "size", "shared", "in the first", "path", "track")


@click.command()
@options.under
@options.library
@options.as_json
def command(under: Path | None, library_path: Path | None, as_json: bool) -> None:
    """Group the recordings that hold the same recorded sound.

    Each is a whole copy of its group's first recording, is contained in it, or overlaps it. Nothing is deleted.
    """
    from earmark.library import Library

    groups = Library(library_path).duplicates(under=under)
    if not groups:
        warn("No duplicates.")
        raise click.exceptions.Exit(NOTHING_FOUND)
    if as_json:
        print_json(groups)
        return
    for group in groups:
        print_table(_HEADINGS, map(_row, group.members), right=("bit rate", "length", "size"))
        click.echo()
    copies = [member.size for group in groups for member in group.members if _is_spare_file(member)]
    warn(f"{counted(len(groups), 'group')}." + (f" The whole copies take {size(sum(copies))}." if copies else ""))


def _is_spare_file(member: Duplicate) -> bool:
    """A file with several sound tracks holds more than the copy, so its size is not counted."""
    return member.relation == "copy" and member.track is None


def _row(member: Duplicate) -> tuple[object, ...]:
    shared = () if member.relation == "copy" else member.shared
    return (
        member.relation,
        member.format if member.codec.startswith((member.format, "pcm")) else f"{member.format} ({member.codec})",
        member.bit_rate and f"{member.bit_rate / 1000:.0f} kb/s",
        clock(member.seconds),
        size(member.size),
        ", ".join(f"{clock(span.start)}-{clock(span.end)}" for span in shared),
        ", ".join(f"{clock(span.first_start)}-{clock(span.first_end)}" for span in shared),
        short_path(member.path),
        member.track,
    )
