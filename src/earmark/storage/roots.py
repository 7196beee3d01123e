"""The folders that were indexed. Every path in the catalogue is relative to one of them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from earmark.audio import PathName
from earmark.errors import nonempty
from earmark.storage.identity import folder_key

_WITNESSES = 8  # the files of a root that are looked for, to tell whether it has moved with the library


@dataclass(frozen=True)
class Root:
    """A folder that is walked if it is `whole`, and otherwise only holds files that were named one by one."""

    id: int
    path: str
    whole: bool
    exclude: tuple[str, ...]

    @property
    def prefix(self) -> str:
        return as_prefix(self.path)

    def relative(self, path: str) -> bytes:
        """How the catalogue spells an absolute `path` inside this root."""
        return os.fsencode(path[len(self.prefix) :].replace(os.sep, "/"))


def as_prefix(folder: str) -> str:
    return folder.rstrip(os.sep) + os.sep


def spellings(path: PathName) -> list[str]:
    """The absolute names under which `path` may be stored: a root has its links resolved, and what is below it not."""
    path = Path(nonempty(path)).expanduser()
    typed, real = os.path.abspath(path), os.path.realpath(path)  # noqa: PTH100
    if real == typed:
        return [real]
    splits = (Path(os.path.realpath(above), typed[len(as_prefix(above)) :]) for above in _folders_above(typed))
    return list(dict.fromkeys([real, *map(str, splits)]))


def _folders_above(path: str) -> Iterator[str]:
    """As `Path.parents`, which is several times slower."""
    while (folder := os.path.dirname(path)) != path:  # noqa: PTH120
        yield (path := folder)


class Roots:
    """The roots of a catalogue, each where it lies today."""

    def __init__(self, catalogue: sqlite3.Connection, library: Path) -> None:
        self._catalogue, self._home = catalogue, os.path.realpath(library)
        self.by_id: dict[int, Root] = {}
        self._by_path: dict[tuple[str, bool], Root] = {}
        for row in catalogue.execute("SELECT * FROM roots").fetchall():
            path = self._whereabouts(row["id"], os.fsdecode(row["path"]), os.fsdecode(row["home"]))
            self.remember(Root(row["id"], path, bool(row["whole"]), tuple(json.loads(row["exclude"]))))

    def _whereabouts(self, root: int, path: str, home: str) -> str:
        """A library that has moved takes a root along if the root's files lie beside it as they did before."""
        if home == self._home or Path(path).anchor != Path(home).anchor:
            return path
        moved = Path(os.path.normpath(Path(self._home, os.path.relpath(path, home))))
        query = "SELECT path, size FROM recordings WHERE root = ? LIMIT ?"
        for name, size in self._catalogue.execute(query, (root, _WITNESSES)).fetchall():
            witness = moved / os.fsdecode(name)
            if os.path.isfile(witness) and witness.stat().st_size == size:  # noqa: PTH113
                return os.path.realpath(moved)
        return path

    def remember(self, root: Root) -> None:
        self.by_id[root.id] = self._by_path[root.path, root.whole] = root

    def __iter__(self) -> Iterator[Root]:
        return iter(list(self.by_id.values()))

    def at(self, folder: str, *, whole: bool) -> Root | None:
        return self._by_path.get((folder, whole))

    def above(self, path: str) -> list[Root]:
        """The roots that hold `path`, the innermost first."""
        keys = ((folder, whole) for folder in _folders_above(path) for whole in (True, False))
        return [self._by_path[key] for key in keys if key in self._by_path]

    def within(self, folder: str) -> list[Root]:
        """The roots at or under `folder`."""
        prefix = as_prefix(folder)
        return [root for root in self if root.prefix.startswith(prefix)]

    def known_name(self, path: str) -> str:
        """A real `path`, spelled with the name of the root that holds it.

        That differs where the file system ignores case, or where the root's drive is mounted at a second place too.
        """
        if self.above(path) or self.within(path):
            return path
        names = {key: root.path for root in self if root.whole and (key := folder_key(root.path))}
        for folder in (Path(path), *Path(path).parents):
            if name := names.get(folder_key(folder)):
                return str(name / Path(path).relative_to(folder))
        return path

    def names_of(self, path: PathName) -> list[str]:
        """The `spellings` of `path`, and its `known_name`."""
        names = spellings(path)
        return list(dict.fromkeys([*names, self.known_name(names[0])]))

    def ids_under(self, path: str) -> list[int]:
        """The recordings of the files that have any of their names at or under `path`."""
        ids = [row[0] for row in self.rows_under(path, columns="id")]
        query = "SELECT id FROM recordings WHERE size = ? AND glimpse = ? AND inode = ?"
        for alias in self.rows_under(path, "aliases", "size, glimpse, inode"):
            ids += [row[0] for row in self._catalogue.execute(query, tuple(alias))]
        return ids

    def absolute(self, row: sqlite3.Row) -> str:
        """The path of a recording, a skipped file or an alias."""
        return self.by_id[row["root"]].prefix + os.fsdecode(row["path"]).replace("/", os.sep)

    def rows_at(self, path: str, table: str = "recordings", columns: str = "*") -> list[sqlite3.Row]:
        """The rows of `table` for the file `path`."""
        query = f"SELECT {columns} FROM {table} WHERE root = ? AND path = ?"
        keys = [(root.id, root.relative(path)) for root in self.above(path)]
        return [row for key in keys for row in self._catalogue.execute(query, key)]

    def rows_under(self, path: str, table: str = "recordings", columns: str = "*") -> list[sqlite3.Row]:
        """The rows of `table` for the files at or under `path`."""
        query, rows = f"SELECT {columns} FROM {table} WHERE root = ?", self.rows_at(path, table, columns)
        for root in self.within(path):
            rows += self._catalogue.execute(query, (root.id,))
        for root in self.above(path):
            folder = root.relative(path)  # "0" follows "/"
            rows += self._catalogue.execute(
                f"{query} AND path > ? AND path < ?", (root.id, folder + b"/", folder + b"0")
            )
        return rows
