"""`earmark remove`."""

from pathlib import Path

import click

from earmark.cli import NOTHING_FOUND, options
from earmark.cli.amounts import counted
from earmark.cli.output import print_json, warn


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option("--missing", is_flag=True, help="Only those whose files are not there.")
@options.library
@options.as_json
def command(paths: tuple[Path, ...], missing: bool, library_path: Path | None, as_json: bool) -> None:
    """Forget the recordings at or under each PATH.

    The audio is not touched. A file inside a folder that is still indexed comes back with the next `earmark index`,
    unless that is given --exclude.
    """
    from earmark.library import Library

    count = Library(library_path).remove(*paths, missing=missing)
    if as_json:
        print_json([{"removed": count}])
    nothing = "No recording there lacks its file." if missing else "The library holds no recording there."
    warn(f"Removed {counted(count, 'recording')}." if count else nothing)
    if not count:
        raise click.exceptions.Exit(NOTHING_FOUND)
