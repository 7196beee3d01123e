"""`earmark duplicates`."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import NOTHING_FOUND, options
from earmark.cli.amounts import counted, size
from earmark.cli.output import clock, print_json, print_table, short_path, warn
from earmark.cli.progress import ProgressBar

if TYPE_CHECKING:
    from earmark.library.duplicates import Duplicate

_HEADINGS = (
    "relation",
    "delete",
    "format",
    "bit rate",
    "length",
    "size",
    "shared",
    "in the first",
    "why",
    "path",
    "track",
)


@click.command()
@options.under
@click.option(
    "--safe-to-delete",
    is_flag=True,
    help="Print only the files that are safe to delete, each ended by a NUL byte, for `xargs -0`.",
)
@options.library
@options.as_json
def command(under: Path | None, safe_to_delete: bool, library_path: Path | None, as_json: bool) -> None:
    """Group the recordings that hold the same recorded sound.

    A group's first recording is the one to keep. Each other is a whole copy of it, is contained in it, or overlaps it.
    Nothing is deleted.
    """
    from earmark.library import Library

    if safe_to_delete and as_json:
        raise click.UsageError("Give --safe-to-delete or --json. The JSON has `safe_to_delete` for each member.")
    with ExitStack() as stack:
        bar = ProgressBar(stack)
        groups = Library(library_path).duplicates(
            under=under, progress=lambda step, share: bar.show(share, step, f"{step}: {share:.0%}")
        )
    if not groups:
        warn("No duplicates.")
        raise click.exceptions.Exit(NOTHING_FOUND)
    if as_json:
        print_json(groups)
        return
    spare = [member for group in groups for member in group.members if member.safe_to_delete]
    if safe_to_delete:
        click.echo(b"".join(os.fsencode(member.path) + b"\0" for member in spare), nl=False)
    else:
        for group in groups:
            print_table(_HEADINGS, map(_row, group.members), right=("bit rate", "length", "size"))
            click.echo()
    freed = f"{counted(len(spare), 'file')}, {size(sum(member.size for member in spare))}" if spare else "nothing"
    warn(f"{counted(len(groups), 'group')}. Safe to delete: {freed}.")
    if safe_to_delete and not spare:
        raise click.exceptions.Exit(NOTHING_FOUND)


def _row(member: Duplicate) -> tuple[object, ...]:
    shared = () if member.relation == "copy" else member.shared
    return (
        member.relation,
        "safe" if member.safe_to_delete else None,
        member.format if member.codec.startswith("pcm") else member.codec,  # "wav" and "aac", not "pcm_s16le" and "mov"
        member.bit_rate and f"{member.bit_rate / 1000:.0f} kb/s",
        clock(member.seconds),
        size(member.size),
        ", ".join(f"{clock(span.start)}-{clock(span.end)}" for span in shared),
        ", ".join(f"{clock(span.first_start)}-{clock(span.first_end)}" for span in shared),
        member.reason,
        short_path(member.path),
        member.track,
    )
