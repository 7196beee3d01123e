"""`earmark info`."""

from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.amounts import counted, duration, size
from earmark.cli.output import print_json
from earmark.notation import printable


@click.command()
@options.library
@options.as_json
def command(library_path: Path | None, as_json: bool) -> None:
    """Show what the library holds, and which files were skipped."""
    from earmark.library import Library

    info = Library(library_path).info()
    if as_json:
        print_json([info])
        return
    sections = {
        f"{info.path} (format {info.format})": [
            f"{counted(info.recordings, 'recording')}, {duration(info.seconds)}, {size(info.size)} on disk",
            *([str(info.incomplete)] if info.incomplete else []),
        ],
        "Folders": [
            f"{root.path}: {counted(root.recordings, 'recording' if root.whole else 'named file')}"
            + (f", excluding {' '.join(root.exclude)}" if any(root.exclude) else "")
            + ("" if root.reachable else " (missing or empty now)")
            for root in info.roots
        ],
        "Encoder": [
            f"{encoder.name}: {encoder.dimensions} dimensions from {encoder.rate:,} Hz"
            + ", with a text side" * encoder.has_text
            + " (not installed here)" * (not encoder.installed)
            for encoder in filter(None, [info.encoder])
        ],
        "Settings": [
            f"{engine}.{name}={value}" for engine, chosen in info.settings.items() for name, value in chosen.items()
        ],
        "Indexed in spite of damage": [f"{problem.path}: {problem.reason}" for problem in info.warnings],
        "Skipped": [f"{problem.path}: {problem.reason}" for problem in info.skipped],
    }
    for heading, lines in sections.items():
        if lines:
            click.secho(printable(heading), bold=True)
            click.echo("\n".join(f"  {printable(line)}" for line in lines))
