"""Labelled audio: a folder with one subfolder for each class, or a table of `file,class[,source]`."""

import logging
import os
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from earmark.audio import PathName
from earmark.audio.files import audio_files
from earmark.csv_tables import read_table
from earmark.errors import TableError, nonempty

_log = logging.getLogger("earmark")


class Labelled(NamedTuple):
    """A file and its class. Files of one source, such as an artist, are too easy to count as each other's hits."""

    path: Path
    label: str
    source: str = ""


def read_labels(path: PathName) -> list[Labelled]:
    """Each labelled file once. There are at least two classes."""
    path = Path(nonempty(path))
    if path.is_dir():
        files, way_out = _in_folders(path), "Name the folder that has a subfolder for each class, or a CSV table."
    else:
        files, way_out = _in_table(path), "List files of at least two classes."
    classes = sorted({file.label for file in files}, key=lambda name: (name.casefold(), name))
    for one, other in pairwise(classes):
        if one.casefold() == other.casefold():  # C and c may be two chords, or one slip of the hand
            _log.warning("%s: %s and %s are taken for two classes.", path, one, other)
    if len(classes) < 2:
        raise TableError(f"{path}: it has {'only one class' if classes else 'no class'} with audio. {way_out}")
    return files


def _in_folders(folder: Path) -> list[Labelled]:
    places = [(path.absolute(), path.relative_to(folder).parts) for path in audio_files(folder)]
    files = [Labelled(path, parts[0]) for path, parts in places if len(parts) > 1]
    if files and len(files) < len(places):
        _log.warning("%s: files that lie in no subfolder have no class. Left out.", folder)
    return files


def _in_table(table: Path) -> list[Labelled]:
    seen: dict[str, tuple[int, Labelled]] = {}
    for row in read_table(table, ("file", "class"), ("source",)):
        file = Labelled(row.path("file"), row.name("class"), row.name("source"))
        line, first = seen.setdefault(os.path.realpath(file.path), (row.line, file))
        if (first.label, first.source) != (file.label, file.source):
            raise row.error(f"{row.text('file')} has another class or source on line {line}. Keep one of the two.")
    return [file for _, file in seen.values()]
