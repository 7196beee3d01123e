"""`earmark check`."""

from pathlib import Path

import click

from earmark.cli import FAILED, options
from earmark.cli.amounts import counted
from earmark.cli.output import print_json
from earmark.notation import printable


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild damaged indexes, and analyse damaged recordings again.")
@options.library
@options.as_json
def command(repair: bool, library_path: Path | None, as_json: bool) -> None:
    """Verify the library's checksums.

    The exit status is 2 if damage is found and not repaired.
    """
    from earmark.library import Library

    report = Library(library_path).check(repair=repair)
    if as_json:
        print_json([report])
    else:
        for problem in report.damage:
            click.echo(printable(f"{problem.path}: {problem.reason}"))
        for problem in report.lost:
            click.echo(
                printable(f"{problem.path}: {problem.reason}. `earmark index` completes it when it can be read.")
            )
        checked = f"{counted(report.recordings, 'recording')} in {counted(report.files, 'file')}"
        if not report.damage:
            click.echo(f"No damage: {checked} checked.")
        else:
            click.echo("Repaired." if report.repaired else "The library is damaged. Run `earmark check --repair`.")
        if report.incomplete:
            click.echo(report.incomplete)
    if not report.sound:
        raise click.exceptions.Exit(FAILED)
