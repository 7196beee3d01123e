"""Clips as they are named on the command line, where a folder stands for its audio files."""

import os
from collections.abc import Iterable
from pathlib import Path

from earmark.audio.files import walk
from earmark.cli.output import warn
from earmark.errors import AudioError

STDIN = "-"


def clip_files(names: Iterable[str]) -> list[str]:
    """The names in order, with each folder replaced by the files that `index` would find under it, sorted."""
    return [file for name in names for file in (_files_in(name) if _is_folder(name) else [name])]


def _is_folder(name: str) -> bool:
    return name != STDIN and os.path.isdir(name)  # noqa: PTH112 (to pathlib, an empty name is the working folder)


def _files_in(folder: str) -> list[str]:
    found = walk(folder, failed=lambda error: warn(f"{error.filename}: {error.strerror}. Skipped."))
    if not (files := sorted((path for path, _ in found), key=Path)):
        raise AudioError(folder, "there is no audio file in this folder")
    return files
