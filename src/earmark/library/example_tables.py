"""Examples that are kept in a file: a table of our own, an Audacity label track, or a Raven selection table."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from earmark.audio import PathName, SoundTrack
from earmark.audio.files import walk
from earmark.csv_tables import Row, read_lines, rows_under
from earmark.errors import TableError, nonempty
from earmark.library.queries import Example
from earmark.notation import parse_seconds

_LABELS = ("label", "annotation", "species", "common_name", "query")  # the first that a row fills in
_RAVEN_TIMES = ("begin_time_(s)", "end_time_(s)")
_COMMON = (*_LABELS, "wanted", "track", "score")
_RAVEN_COLUMNS = (*_COMMON, "begin_path", "begin_file", "file_offset_(s)")
_VERDICTS = {
    **dict.fromkeys(("", "yes", "y", "true", "1", "right"), True),
    **dict.fromkeys(("no", "n", "false", "0", "wrong"), False),
}
_RESULT_LABEL = re.compile(r".+ in .+ \([1-4]\.\d\d\)")  # how a label track names a result that is not marked

logger = logging.getLogger("earmark")


@dataclass(frozen=True)
class ExampleSet:
    """The examples of one label, for `library.search(*like, unlike=unlike, name=label)`."""

    label: str
    like: tuple[Example, ...]
    unlike: tuple[Example, ...]
    """Its own counter-examples, those with no label, and the examples of the other labels."""


class _MarkedExample(NamedTuple):
    example: Example
    label: str
    wanted: bool | None
    """None for a result that nobody has marked right or wrong."""


def read_examples(*tables: PathName, recording: PathName | None = None) -> list[ExampleSet]:
    """A set for each label of the tables, in the order in which they first appear.

    `recording` is what a label track, or a selection table that names no files, belongs to. By default that is the
    audio file beside it whose name it begins with.
    """
    rows = [one for table in tables for one in _entries(Path(nonempty(table)), recording)]
    read, spellings = [one for one in rows if one.wanted is not None], dict[str, str]()
    if unmarked := len(rows) - len(read):
        logger.warning(
            f"Results that are not marked right or wrong are no examples: {unmarked:,} passed over. To mark one, write"
            " yes or no under `wanted`, or in a label track name it LABEL or `not LABEL`."
        )
    # Examples with no label are named for the table. Their results carry that name, and must join them when reviewed.
    read = [one._replace(label=Path(tables[0]).stem) if one.wanted and not one.label else one for one in read]
    # "Owl" and "owl." are one label, or each would count against the other.
    keyed = ((unicodedata.normalize("NFKC", one.label).casefold().rstrip("."), one) for one in read)
    entries = list(dict.fromkeys(one._replace(label=spellings.setdefault(key, one.label)) for key, one in keyed))
    if not any(entry.wanted for entry in entries):
        raise TableError(f"{', '.join(map(str, tables))}: there is no example that is wanted")
    sets = []
    for label in dict.fromkeys(entry.label for entry in entries if entry.wanted):
        like = tuple(entry.example for entry in entries if entry.wanted and entry.label == label)
        against = (entry.example for entry in entries if entry.wanted or entry.label in ("", label))
        unlike = tuple(example for example in dict.fromkeys(against) if example not in like)
        sets.append(ExampleSet(label, like, unlike))
    return sets


def _entries(table: Path, recording: PathName | None) -> Iterator[_MarkedExample]:
    lines = read_lines(table)
    if (rows := rows_under(table, lines, _RAVEN_TIMES, _RAVEN_COLUMNS)) is not None:
        yield from (_entry(row, *_selection(row, recording)) for row in rows)
        return
    for column in ("file", "path"):  # results in CSV have `path`
        if (rows := rows_under(table, lines, [column], (*_COMMON, "start", "end"))) is not None:
            yield from (_entry(row, row.path(column), row.seconds("start"), row.seconds("end")) for row in rows)
            return
    rows = _audacity_rows(table, lines)
    sound = recording or _recording_beside(table)
    yield from (_from_track(_entry(row, sound, row.seconds("start"), row.seconds("end"))) for row in rows)


def _from_track(entry: _MarkedExample) -> _MarkedExample:
    """A label track has no column for `wanted`, so the text of a label says it."""
    if _RESULT_LABEL.fullmatch(entry.label):
        return entry._replace(wanted=None)
    if entry.label.casefold().startswith("not "):
        return entry._replace(label=entry.label[len("not ") :], wanted=False)
    return entry


def _selection(row: Row, recording: PathName | None) -> tuple[PathName, float, float]:
    """In a table of several files, `Begin Time` runs on through all of them, and `File Offset` is the time in one."""
    start, end = (row.number(column) for column in _RAVEN_TIMES)
    named = [row.path(column) for column in ("begin_path", "begin_file") if row.text(column)]
    # A table that was copied from another machine names paths that do not exist here, and has its sound beside it.
    moved = [row.table.absolute().parent / path.name for path in named]
    sound = next((path for path in (*named, *moved) if path.exists()), recording or next(iter(named), None))
    offset = row.number("file_offset_(s)") if row.text("file_offset_(s)") else start
    return sound or _recording_beside(row.table), offset, round(offset + end - start, 6)


def _audacity_rows(table: Path, lines: Sequence[str]) -> list[Row]:
    """A line that begins with a backslash holds the frequencies of the label before it."""
    cells = {n: line.strip().split("\t", 2) for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "\\")}
    first = next(iter(cells.values()), [])
    if len(first) < 2 or parse_seconds(first[0]) is None:
        raise TableError(
            f"{table}: no row has the heading file, and it is no Audacity label track or Raven selection table."
        )
    rows = [Row(table, n, dict(zip(("start", "end", "label"), line, strict=False))) for n, line in cells.items()]
    if short := next((row for row in rows if not row.text("end")), None):
        raise short.error("a label needs a start and an end, with a tab between them")
    return rows


def _recording_beside(table: Path) -> Path:
    beside = walk(str(table.absolute().parent), elsewhere=lambda path, _: Path(path).is_dir())
    found = [
        path
        for name, _ in beside
        if (path := Path(name)).suffix != table.suffix and table.name.startswith(f"{path.stem}.")
    ]
    if len(found) != 1:
        raise TableError(f"{table}: name its recording too, as in `earmark search RECORDING --examples {table.name}`")
    return found[0]


def _entry(row: Row, path: PathName, start: float | None, end: float | None) -> _MarkedExample:
    if start is not None and start < 0:
        raise row.error(f"its start, {start:g} s, is before the file begins")
    if end is not None and end <= (start or 0):
        raise row.error(f"its end, {end:g} s, is not after its start, {start or 0:g} s. An example needs a length.")
    if (wanted := _VERDICTS.get(row.text("wanted").casefold())) is None:
        raise row.error(f"wanted is {row.text('wanted')!r}. Write yes or no.")
    if "wanted" in row.cells and not row.text("wanted") and row.text("score"):
        wanted = None
    sound = SoundTrack(path, round(row.number("track"))) if row.text("track") else path
    return _MarkedExample(Example(sound, start, end), next(filter(None, map(row.name, _LABELS)), ""), wanted)
