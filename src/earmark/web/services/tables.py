"""Results and examples as files that `--examples`, Raven and Audacity read."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from earmark.csv_tables import write_table
from earmark.errors import EarmarkError
from earmark.library.annotations import ANNOTATIONS, WANTED, Annotation
from earmark.library.extract import stem_for
from earmark.notation import printable

TableFormat = Literal["csv", "raven", "labels"]
_HEADINGS = ("file", "start", "end", "track", "label", "wanted", "score")


class TableFile(NamedTuple):
    """A file to download."""

    name: str
    media_type: str
    content: bytes


def table_file(annotations: Sequence[Annotation], form: TableFormat, name: str) -> TableFile:
    """One CSV table; or an annotation file for each recording, in a zip archive if there are several."""
    if not annotations:
        raise EarmarkError("There is nothing to export.")
    if form == "csv":
        rows = ((a.path, a.start, a.end, a.track, a.label, WANTED[a.wanted], a.score) for a in annotations)
        return csv_file(name, _HEADINGS, rows)
    files = _annotation_files(annotations, form)
    if len(files) == 1:
        ((file_name, content),) = files.items()
        return TableFile(file_name, "text/plain", content)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for file_name, content in files.items():
            archive.writestr(file_name, content)
    return TableFile(f"{name}.zip", "application/zip", packed.getvalue())


def csv_file(name: str, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> TableFile:
    """With a byte-order mark, without which Excel misreads every name that is not ASCII."""
    write_table(text := io.StringIO(newline=""), headings, rows)
    return TableFile(f"{name}.csv", "text/csv", text.getvalue().encode("utf-8-sig", "backslashreplace"))


def _annotation_files(annotations: Sequence[Annotation], form: TableFormat) -> dict[str, bytes]:
    """By name. Recordings of one name in several folders get a number, and case does not tell names apart."""
    kind, by_recording = ANNOTATIONS[form], dict[tuple[Path, int | None], list[Annotation]]()
    for one in annotations:
        by_recording.setdefault((one.path, one.track), []).append(one)
    files, taken = {}, set[str]()
    for recording, ones in by_recording.items():
        stem = safe_name(stem_for(*recording))
        names = (f"{stem}{f' ({n})' if n > 1 else ''}{kind.suffix}" for n in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        files[name] = kind.file(ones)
    return files


def safe_name(name: str) -> str:
    """A file name that every system takes, and that names no folder."""
    return re.sub(r'[\\/:*?"<>|]', "_", printable(name))
