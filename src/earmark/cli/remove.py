"""`earmark remove`."""

from pathlib import Path

import click

from earmark.cli import NOTHING_FOUND, options
from earmark.cli.amounts import counted
from earmark.cli.output import print_json, warn


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.library
@options.as_json
def command(paths: tuple[Path, ...], library_path: Path | None, as_json: bool) -> None:
    """Forget the recordings at or under each PATH.

    The audio is not touched. A file inside a folder that is still indexed comes back with the next `earmark index`,
    unless that is given --exclude.
    """
    from earmark.library import Library

    count = Library(library_path).remove(*paths)
    if as_json:
        print_json([{"removed": count}])
    warn(f"Removed {counted(count, 'recording')}." if count else "The library holds no recording there.")
    if not count:
        raise click.exceptions.Exit(NOTHING_FOUND)
