"""CSV tables as people and spreadsheets save them: ratings, pairs and labels.

The text is UTF-8, UTF-16 or Windows-1252, and the separator a comma, a semicolon or a tab. Headings may be in any case
and order, under a title. Empty rows and other columns are passed over.
"""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import TextIO

import chardet

from earmark.errors import TableError, nonempty
from earmark.notation import TIME_FORMS, parse_number, parse_seconds

# One accented letter is too little to tell code pages apart, so Windows-1252 is the only one among the candidates.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_FORMULA = re.compile(r"'*[=+\-@\s]")  # what a spreadsheet might run, behind any quotes that already guard it


@dataclass(frozen=True)
class Row:
    """One row under the headings. Every method names the table, the line and the cause when a cell is unusable."""

    table: Path
    line: int
    cells: Mapping[str, str]

    def error(self, cause: str) -> TableError:
        """The error to raise about this row."""
        return TableError(f"{self.table}, line {self.line}: {cause}")

    def text(self, column: str) -> str:
        """The cell without surrounding space. An optional column that is absent or empty gives ''."""
        cell = self.cells.get(column, "")
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

    def name(self, column: str) -> str:
        """The cell as the name of a group. Spellings that look the same, as with a no-break space, are one name."""
        return unicodedata.normalize("NFC", " ".join(self.text(column).split()))

    def number(self, column: str) -> float:
        """The cell as a finite number, with a decimal point or a decimal comma."""
        if (number := parse_number(cell := self.text(column))) is None:
            raise self.error(f"{column} is {cell!r}, which is not a number such as 2.5 or 2,5")
        return number

    def seconds(self, column: str) -> float | None:
        """The cell as a time, 83.5 or 1:23.5 or 0:01:23.5, or None when it is empty."""
        seconds = parse_seconds(cell := self.text(column))
        if seconds is None and cell:
            raise self.error(f"{column} is {cell!r}, which is not a time. {TIME_FORMS}")
        return seconds

    def path(self, column: str) -> Path:
        """The cell as an absolute path. A relative one starts at the table's folder, and may have backslashes."""
        if "\0" in (cell := self.text(column)):
            raise self.error(f"{column} is {cell!r}, which is not a path")
        try:
            os.fsencode(cell)
        except UnicodeEncodeError:
            raise self.error(f"{column} is {cell!r}, which this locale cannot spell. Set PYTHONUTF8=1.") from None
        path = self.table.absolute().parent / cell
        return path if "\\" not in cell or path.exists() else self.table.absolute().parent / cell.replace("\\", "/")


def read_table(path: str | PathLike[str], required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows of a table. Columns are named in lower case, and every row has a value in each `required` one."""
    table = Path(nonempty(path))
    if (rows := rows_under(table, read_lines(table), required, optional)) is None:
        raise TableError(
            f"{table}: no row has the headings {', '.join(required)}. Add them, and save the table as CSV."
        )
    return rows


def read_lines(table: Path) -> list[str]:
    """The lines of a table's text, with their ends."""
    return io.StringIO(_text(table), newline="").readlines()


def rows_under(table: Path, lines: list[str], required: Sequence[str], optional: Sequence[str]) -> list[Row] | None:
    """As `read_table`, or None if no line has the `required` headings."""
    for number, line in enumerate(lines):
        for separator in ",;\t":
            headings = [_heading(cell) for cell in line.split(separator)]
            if set(required) <= set(headings):
                return _rows(table, lines, number, separator, required, optional)
    return None


def _text(table: Path) -> str:
    try:
        data = table.read_bytes()
    except OSError as error:
        raise TableError(f"{table}: it cannot be read ({error.strerror})") from None
    if encoding := chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)["encoding"]:
        with suppress(UnicodeError):
            return data.decode(encoding)
    raise TableError(f"{table}: it is not plain text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")


def _heading(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().casefold())


def _rows(
    table: Path, lines: list[str], first: int, separator: str, required: Sequence[str], optional: Sequence[str]
) -> list[Row]:
    reader = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], first + 1
    try:
        headings = [_heading(cell) for cell in next(reader)]
        width = max(place for place, name in enumerate(headings, 1) if name)
        if twice := [name for name in (*required, *optional) if headings.count(name) > 1]:
            raise Row(table, line, {}).error(f"two columns are headed {twice[0]}. Rename one of them.")
        line = first + reader.line_num + 1
        for read in reader:
            cells = [cell.strip() for cell in read]
            filled = zip_longest(headings, cells, fillvalue="")  # an editor may have trimmed empty cells at the end
            named = {name: cell for name, cell in filled if name in (*required, *optional)}
            row, line = Row(table, line, named), first + reader.line_num + 1
            if not any(cells) or [_heading(cell) for cell in cells] == headings:
                continue
            if any(cells[width:]):
                raise row.error(f"it has more cells than there are headings. Quote a cell that holds {separator!r}.")
            if empty := [name for name in required if not row.text(name)]:
                raise row.error(f"{empty[0]} is empty")
            rows.append(row)
    except csv.Error as error:
        raise Row(table, line, {}).error(f"it is not CSV ({error})") from None
    return rows


def write_table(file: TextIO, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV to a file that was opened with `newline=""`. None is an empty cell.

    Text that a spreadsheet would take for a formula gets a quote in front, which `Row.text` takes off again.
    """
    writer = csv.writer(file)
    writer.writerow(map(guarded, headings))
    writer.writerows(map(guarded, row) for row in rows)


def guarded(cell: object) -> object:
    """The cell, with a quote in front if a spreadsheet would take it for a formula."""
    cell = str(cell) if isinstance(cell, PathLike) else cell
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
