"""Results to stdout and messages to stderr. Names and tags are shown as text, whatever they hold."""

import json
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from earmark.library.results import plain

# Controls, line separators, overrides of the writing direction, and the stand-ins for bytes that are not UTF-8.
_UNSAFE = [*range(32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE} | {0xDC00 + n: f"\\x{n:02x}" for n in range(128, 256)}


def printable(text: object) -> str:
    """`text` with nothing in it that a terminal would act on."""
    return str(text).translate(_ESCAPES)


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
