"""Results to stdout and messages to stderr. Names and tags are shown as text, whatever they hold."""

import json
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any, cast

import click

from earmark.library.results import plain
from earmark.notation import printable


def warn(message: object) -> None:
    """One line to stderr."""
    click.echo(printable(message), file=sys.stderr)


def short_path(path: Path) -> Path:
    """Relative to the working folder when it lies inside."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def clock(seconds: float) -> str:
    """As `1:23.45`, or `1:02:03.45` from an hour on."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{lead}:{hundredths / 100:05.2f}"


def print_json(results: Iterable[Any]) -> None:
    """Dataclasses or dictionaries as JSON Lines. Fields with no value are left out."""
    lines = [json.dumps(result, default=plain) + "\n" for result in results]
    click.echo("".join(lines), nl=False)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, title: object = None, right: Collection[str] = ()
) -> None:
    """A table that leaves out its empty columns. The columns in `right` hold numbers. No cell is cut or wrapped."""
    from rich.cells import cell_len

    cells = [["" if cell is None else printable(cell) for cell in row] for row in rows]
    columns = []
    for heading, *column in zip(headings, *cells, strict=True):
        if any(column):
            width = max(map(cell_len, [heading, *column]))
            padded = [(" " * (width - cell_len(cell)), cell) for cell in [heading, *column]]
            columns.append([gap + cell if heading in right else cell + gap for gap, cell in padded])
    if title is not None:
        click.secho(printable(title), bold=True)
    for number, line in enumerate(zip(*columns, strict=True)):
        click.secho("  ".join(line).rstrip(), dim=number == 0)


def print_running_table(
    widths: Mapping[str, int], rows: Iterable[Sequence[object]], *, right: Collection[str] = ()
) -> None:
    """A table whose rows are printed as they come, under one heading. `widths` has each column's least width.

    A column of width 0 has a heading only if the first row has a value in it.
    """

    def line(cells: Iterable[str]) -> str:
        padded = (
            cell.rjust(width) if heading in right else cell.ljust(width)
            for (heading, width), cell in zip(widths.items(), cells, strict=True)
        )
        return "  ".join(filter(None, padded)).rstrip()

    for number, row in enumerate(rows):
        cells = ["" if cell is None else printable(cell) for cell in row]
        if number == 0:
            sizes = (widths[heading] or len(cell) for heading, cell in zip(widths, cells, strict=True))
            headings = zip(widths, sizes, strict=True)
            click.secho(
                line(name.ljust(0 if name in right else size) if size else "" for name, size in headings), dim=True
            )
        click.echo(line(cells))


def print_csv(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """One CSV table, flushed after each row."""
    from earmark.csv_tables import write_table

    def flushed() -> Iterator[Iterable[object]]:
        for row in rows:
            yield row
            sys.stdout.flush()

    # A name that is not UTF-8 keeps its bytes, so that it still opens the file.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    write_table(sys.stdout, headings, flushed())
