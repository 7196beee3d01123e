"""From the paths and patterns that a run is given to the roots that the library keeps."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from earmark.audio import PathName
from earmark.errors import EarmarkError
from earmark.indexing.changes import Changes
from earmark.storage.roots import Root
from earmark.storage.writer import Writer


def no_such(path: PathName) -> EarmarkError:
    return EarmarkError(f"{os.fspath(path)}: there is no such file or folder.")


def keep_roots(
    writer: Writer, paths: Sequence[PathName], exclude: Sequence[str]
) -> tuple[list[Root], list[tuple[Root, str]]]:
    """The roots of the named folders, and each named file with its root. With no path, every root gains `exclude`."""
    roots, folders, files = writer.roots, [], []
    for root in roots:
        if os.path.lexists(root.path):  # the library may have moved
            writer.keep_root(root.path, whole=root.whole, exclude=root.exclude)
        if exclude and root.whole and not paths:
            writer.set_exclusions(root, _extended(root.exclude, exclude))
    for typed in paths:
        path = Path(typed).expanduser()
        real = roots.known_name(os.path.realpath(path))
        if known := roots.at(real, whole=True):
            folders.append(writer.keep_root(real, whole=True, exclude=exclude or known.exclude))
        elif path.is_dir():
            outer = next((root for root in roots.above(real) if root.whole), None)
            patterns = _extended(list(_inherited(outer, real)) if outer else (), exclude)
            folders.append(writer.keep_root(real, whole=True, exclude=patterns))
        else:
            folder = roots.known_name(os.path.realpath(path.parent))
            file = str(Path(folder, path.name))
            if not path.is_file() and not roots.rows_at(file):
                raise no_such(typed)
            files.append((roots.at(folder, whole=False) or writer.keep_root(folder, whole=False), file))
    return folders, files


def carry_exclusions(writer: Writer, changes: Changes, new: Sequence[Root]) -> bool:
    """Give each of the `new` roots that is a known one at another place its patterns. Says whether any gained some."""
    waiting, carried = {root.id for root in new}, False
    for number, place in changes.moved:
        if place.root.id in waiting:
            row = writer.catalogue.execute("SELECT root, path FROM recordings WHERE id = ?", (number,)).fetchone()
            old = writer.roots.by_id[row["root"]]
            if any(old.exclude) and row["path"] == place.root.relative(place.path):
                writer.set_exclusions(place.root, _extended(place.root.exclude, list(filter(None, old.exclude))))
                waiting.remove(place.root.id)
                carried = True
    return carried


def _extended(patterns: Sequence[str], more: Sequence[str]) -> list[str]:
    """An empty pattern among `more` clears the old ones."""
    return list(dict.fromkeys(filter(None, more if "" in more else [*patterns, *more])))


def _inherited(outer: Root, folder: str) -> Iterator[str]:
    """The patterns of `outer` as a root at `folder` needs them: a path below `outer` loses its leading folders."""
    leading = Path(folder).relative_to(outer.path).parts
    for pattern in outer.exclude:
        names = pattern.removeprefix("./").rstrip("/").split("/")
        if len(names) == 1 or pattern.startswith("*") or Path(pattern).is_absolute():
            yield pattern
        elif len(names) > len(leading) and all(map(fnmatchcase, leading, names)):
            yield "/".join(names[len(leading) :])
