"""Clips and tables of examples as they are named on the command line, where a folder stands for its files."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.audio.files import walk
from earmark.cli.output import warn
from earmark.errors import AudioError, TableError

STDIN = "-"
_WORDS = re.compile(r"(?=.*[^\W\d_])(?!.*\.\w{1,4}$)[^/\\_*]+")  # letters, and nothing that marks a file's name


def clip_files(names: Iterable[str]) -> list[str]:
    """The names in order, with each folder replaced by the files that `index` would find under it, sorted."""
    return [file for name in names for file in (_files_in(name) if _is_folder(name) else [name])]


def table_files(paths: Iterable[Path]) -> list[Path]:
    """The paths in order, with each folder replaced by the tables and label tracks that lie in it, sorted."""
    return [table for path in paths for table in (_tables_in(path) if path.is_dir() else [path])]


@contextmanager
def hinting(hint: str) -> Iterator[None]:
    """Add `hint` to the error of a clip that is no file and looks like words. `{0}` in it stands for those."""
    try:
        yield
    except AudioError as error:
        if isinstance(error.__cause__, FileNotFoundError) and _WORDS.fullmatch(error.name):
            raise AudioError(error.name, f"there is no such file. {hint.format(shlex.quote(error.name))}") from None
        raise


def _is_folder(name: str) -> bool:
    return name != STDIN and os.path.isdir(name)  # noqa: PTH112 (to pathlib, an empty name is the working folder)


def _files_in(folder: str) -> list[str]:
    found = walk(folder, failed=lambda error: warn(f"{error.filename}: {error.strerror}. Skipped."))
    if not (files := sorted((path for path, _ in found), key=Path)):
        raise AudioError(folder, "there is no audio file in this folder")
    return files


def _tables_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    if not (tables := sorted(path for path in visible if path.suffix.lower() in (".csv", ".txt"))):
        raise TableError(f"{folder}: there is no .csv or .txt file in this folder")
    return tables
