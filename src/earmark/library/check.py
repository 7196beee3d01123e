"""Verifying a library, and rebuilding what is damaged."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from earmark.audio.files import FileState
from earmark.errors import LibraryError
from earmark.indexing.plan import scan
from earmark.indexing.report import Problem
from earmark.library.index import apply
from earmark.storage.catalogue import broken_catalogue, connect, library_errors
from earmark.storage.contents import Contents, StoredPart
from earmark.storage.partfiles import analysis_checksum
from earmark.storage.roots import Roots
from earmark.storage.store import Store
from earmark.storage.writer import Place, Writer, writing

_LOST = "its stored analysis was damaged"
_RELEASE_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    files: int
    recordings: int
    damage: tuple[Problem, ...]
    """What was found, before any repair."""
    repaired: bool = False
    lost: tuple[Problem, ...] = ()
    """Damaged recordings whose audio could not be read again. They are listed as skipped until it can."""

    @property
    def sound(self) -> bool:
        """Whether the library is now free of damage."""
        return self.repaired or not self.damage


@dataclass
class _Findings:
    files: int = 1
    recordings: int = 0
    damage: list[Problem] = field(default_factory=list)
    bad_recordings: list[sqlite3.Row] = field(default_factory=list)
    bad_parts: list[int] = field(default_factory=list)
    bad_indexes: list[tuple[int, str]] = field(default_factory=list)
    bad_fits: list[str] = field(default_factory=list)


def check(store: Store, *, repair: bool = False) -> CheckReport:
    """See `Library.check`. Files that the catalogue does not name are what a stopped run left, and are no damage."""
    if not repair:
        found = _examine(store.path)
        return CheckReport(files=found.files, recordings=found.recordings, damage=tuple(found.damage))
    with writing(store.path) as writer:
        found = _examine(store.path)
        lost = _repair(store, writer, found)
    damage = tuple(found.damage)
    return CheckReport(files=found.files, recordings=found.recordings, damage=damage, repaired=bool(damage), lost=lost)


def _examine(library: Path) -> _Findings:
    with closing(connect(library)) as catalogue, library_errors(library):
        catalogue.execute("BEGIN")
        if (verdict := catalogue.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise broken_catalogue(library, " ".join(verdict.split()))
        contents, roots = Contents.read(catalogue, library), Roots(catalogue, library)
        rows = catalogue.execute("SELECT * FROM recordings ORDER BY id").fetchall()
    found = _Findings(recordings=len(rows))
    by_part: dict[int, list[sqlite3.Row]] = {number: [] for number in contents.parts}
    for row in rows:
        if row["part"] not in by_part or row["root"] not in roots.by_id:
            raise broken_catalogue(library, f"recording {row['id']} belongs nowhere")
        by_part[row["part"]].append(row)
    for part in contents.parts.values():
        found.files += 1 + len(part.indexes)
        bad = _damaged_recordings(part, by_part[part.id])
        if bad or not part.file.intact() or part.recordings != len(by_part[part.id]):
            found.bad_parts.append(part.id)
            found.bad_recordings += bad
            found.damage.append(Problem(part.file.path, "these analyses are missing or fail their checksum"))
            found.damage += [Problem(Path(roots.absolute(row)), _LOST) for row in bad]
        for engine, index in part.indexes.items():
            if not index.intact():
                found.bad_indexes.append((part.id, engine))
                found.damage.append(Problem(index.path, f"this index for {engine} is missing or fails its checksum"))
    for name, stored in contents.engines.items():
        found.files += stored.fit is not None
        if stored.fit and not stored.fit.intact():
            found.bad_fits.append(name)
            found.damage.append(Problem(stored.fit.path, f"this fit for {name} is missing or fails its checksum"))
    return found


def _damaged_recordings(part: StoredPart, rows: list[sqlite3.Row]) -> list[sqlite3.Row]:
    bad, held_seconds = [], 0.0
    for row in rows:
        try:
            if analysis_checksum(part.file.analysis(row["id"])) != row["checksum"]:
                bad.append(row)
        except LibraryError:
            bad.append(row)
        if (held_seconds := held_seconds + row["seconds"]) > _RELEASE_SECONDS:
            held_seconds = 0
            part.file.release()
    return bad


def _repair(store: Store, writer: Writer, found: _Findings) -> tuple[Problem, ...]:
    """A damaged recording becomes a skipped file first, so that it is tried again even if this run is stopped."""
    roots = writer.roots
    places = [
        Place(roots.by_id[row["root"]], roots.absolute(row), FileState(*(row[name] for name in FileState._fields)))
        for row in found.bad_recordings
    ]
    with writer.transaction() as catalogue:
        for place in places:
            writer.skip(place, _LOST, None)
        writer.remove(row["id"] for row in found.bad_recordings)
        for part in found.bad_parts:  # a slot too many makes even a part that lost nothing be written again
            catalogue.execute("UPDATE parts SET settled = 0, slots = slots + 1 WHERE id = ?", (part,))
            catalogue.execute("DELETE FROM indexes WHERE part = ?", (part,))
        catalogue.executemany("DELETE FROM indexes WHERE part = ? AND engine = ?", found.bad_indexes)
        catalogue.executemany("UPDATE engines SET version = -1, fit = NULL WHERE name = ?", zip(found.bad_fits))
        writer.drop_unused()
    changes = scan(writer, [], [(place.root, place.path) for place in places], everything=False)
    apply(store, writer, changes)
    return tuple(Problem(Path(place.path), _LOST) for place in places if not writer.roots.rows_at(place.path))
