"""`earmark repeats`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import FAILED, NOTHING_FOUND, options
from earmark.cli.amounts import counted, duration
from earmark.cli.output import clock, print_json, print_table, short_path, warn
from earmark.cli.progress import ProgressBar
from earmark.errors import AudioError

if TYPE_CHECKING:
    from earmark.library.repeats import Repeat


@click.command()
@options.under
@click.option(
    "--min-seconds", type=options.TIME, default=2, help="Leave out shorter repeats. 2 by default, 1 at least."
)
@click.option("--extract", "folder", type=options.FOLDER, metavar="DIR", help="Write each repeat to DIR as a WAV file.")
@options.library
@options.as_json
def command(
    under: Path | None, min_seconds: float, folder: Path | None, library_path: Path | None, as_json: bool
) -> None:
    """List what recurs in the library, such as intros, adverts and stings.

    Each repeat comes with all of its places, and the one with the most airtime is first.
    """
    from earmark.library import Library

    with ExitStack() as stack:
        bar = ProgressBar(stack)
        repeats = Library(library_path).repeats(
            under=under,
            min_seconds=min_seconds,
            progress=lambda share: bar.show(share, "Finding repeats", f"Finding repeats: {share:.0%}"),
        )
    if not repeats:
        warn(f"Nothing of {duration(min_seconds)} or more recurs.")
        raise click.exceptions.Exit(NOTHING_FOUND)
    if as_json:
        print_json(repeats)
    else:
        _print_tables(repeats)
    if folder:
        _extract(repeats, folder)


def _print_tables(repeats: Sequence[Repeat]) -> None:
    for number, repeat in enumerate(repeats, 1):
        places, airtime = counted(len(repeat.places), "place"), duration(repeat.airtime)
        rows = [
            (
                clock(place.start),
                clock(place.end),
                None if place.complete else "in part",
                short_path(place.path),
                place.track,
            )
            for place in repeat.places
        ]
        title = f"{number}. {duration(repeat.seconds)} at {places}, {airtime} in all"
        print_table(("start", "end", "heard", "recording", "track"), rows, title=title, right=("start", "end"))
        click.echo()
    warn(f"{counted(len(repeats), 'repeat')}.")


def _extract(repeats: Sequence[Repeat], folder: Path) -> None:
    failed = False
    for number, repeat in enumerate(repeats, 1):
        try:
            warn(f"Repeat {number} is in {short_path(repeat.extract(folder))}")
        except AudioError as error:
            warn(f"Repeat {number} was not extracted: {error}")
            failed = True
    if failed:
        raise click.exceptions.Exit(FAILED)
