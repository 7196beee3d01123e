"""Verifying a library, and rebuilding what is damaged."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from earmark.cores import in_threads
from earmark.indexing.plan import scan
from earmark.indexing.report import Problem
from earmark.library.index import apply
from earmark.storage.arrayfiles import ArrayFile
from earmark.storage.catalogue import CATALOGUE, library_errors, reading
from earmark.storage.contents import Contents, StoredAnalysis
from earmark.storage.coverage import Incomplete, incomplete, to_backfill
from earmark.storage.roots import Roots
from earmark.storage.store import Store
from earmark.storage.upkeep import Upkeep
from earmark.storage.verification import verify_catalogue
from earmark.storage.writer import Writer, writing

_LOST = "its stored analysis was damaged"


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    files: int
    recordings: int
    damage: tuple[Problem, ...]
    """What was found, before any repair."""
    repaired: bool = False
    lost: tuple[Problem, ...] = ()
    """Recordings whose damaged analyses could not be computed again. They stay, and a later `add` completes them."""
    incomplete: Incomplete | None = None
    """The recordings that now lack an analysis, as after a repair that was stopped. That is no damage."""

    @property
    def sound(self) -> bool:
        """Whether the library is now free of damage."""
        return self.repaired or not self.damage


@dataclass
class _Findings:
    files: int = 1
    recordings: int = 0
    damage: list[Problem] = field(default_factory=list)
    bad_recordings: dict[int, sqlite3.Row] = field(default_factory=dict)
    bad_analyses: dict[StoredAnalysis, list[int]] = field(default_factory=dict)
    """For each, the recordings whose rows in it are sound."""
    bad_parts: list[int] = field(default_factory=list)
    bad_indexes: list[tuple[int, str]] = field(default_factory=list)
    bad_fits: list[str] = field(default_factory=list)


def check(store: Store, *, repair: bool = False) -> CheckReport:
    """See `Library.check`. Files that the catalogue does not name are what a stopped run left, and are no damage."""
    with writing(store.path) if repair else nullcontext() as writer:
        found = _examine(store.path)
        lost = _repair(store, writer, found) if writer else ()
    with reading(store.path) as (catalogue, _):
        lacking = incomplete(catalogue, store.registry.of(catalogue).versions)
    return CheckReport(
        files=found.files,
        recordings=found.recordings,
        damage=tuple(found.damage),
        repaired=repair and bool(found.damage),
        lost=lost,
        incomplete=lacking,
    )


def _examine(library: Path) -> _Findings:
    with reading(library) as (catalogue, _):
        verify_catalogue(catalogue, library)
        contents, roots = Contents.read(catalogue, library), Roots(catalogue, library)
        rows = catalogue.execute("SELECT * FROM recordings ORDER BY id").fetchall()
    found = _Findings(recordings=len(rows))
    by_part: dict[int, dict[int, sqlite3.Row]] = {number: {} for number in contents.parts}
    for row in rows:
        by_part[row["part"]][row["id"]] = row
    _examine_analyses(contents.pending, {row["id"]: row for row in rows}, found)
    for part in contents.parts.values():
        if not _examine_analyses(part.analyses, by_part[part.id], found):
            found.bad_parts.append(part.id)
        elif part.recordings != len(by_part[part.id]) or part.slots < part.recordings:
            found.bad_parts.append(part.id)
            found.damage.append(Problem(library / CATALOGUE, f"its count of the recordings in part {part.id} is wrong"))
        found.files += len(part.indexes)
        bad_files = _damaged(index.file for index in part.indexes.values())
        for engine, index in part.indexes.items():
            if bad_files[index.file]:
                found.bad_indexes.append((part.id, engine))
                reason = f"this index for {engine} is missing or fails its checksum"
                found.damage.append(Problem(index.file.path, reason))
    found.damage += [Problem(Path(roots.absolute(row)), _LOST) for row in found.bad_recordings.values()]
    for name, stored in contents.engines.items():
        found.files += stored.fit is not None
        if stored.fit and not stored.fit.intact:
            found.bad_fits.append(name)
            found.damage.append(Problem(stored.fit.path, f"this fit for {name} is missing or fails its checksum"))
    return found


def _examine_analyses(analyses: Sequence[StoredAnalysis], rows: Mapping[int, sqlite3.Row], found: _Findings) -> bool:
    """Whether these analyses of the recordings `rows` are sound. What is not is noted in `found`."""
    bad_files = _damaged(dict.fromkeys(analysis.file for analysis in analyses))
    ids, checksums = np.array(list(rows), np.int64), {number: row["format_1_checksum"] for number, row in rows.items()}

    def examine(analysis: StoredAnalysis) -> tuple[list[int], list[int]]:
        held = ids if analysis.held is None else analysis.held[np.isin(analysis.held, ids)]
        intact = analysis.intact(held, checksums)
        analysis.file.release()
        return held[intact].tolist(), held[~intact].tolist()

    with closing(in_threads(examine, analyses)) as results:
        for analysis, (sound, bad) in zip(analyses, (result() for result in results), strict=True):
            bad_files[analysis.file] |= bool(bad)
            found.bad_recordings |= {number: rows[number] for number in bad}
            if bad_files[analysis.file]:
                found.bad_analyses[analysis] = sound
    found.files += len(bad_files)
    reason = "these analyses are missing or fail their checksum"
    found.damage += [Problem(file.path, reason) for file, is_bad in bad_files.items() if is_bad]
    return not any(bad_files.values())


def _damaged(files: Iterable[ArrayFile]) -> dict[ArrayFile, bool]:
    """Whether each file fails its checksum."""
    files = list(files)
    with closing(in_threads(lambda file: not file.intact, files)) as results:
        return {file: result() for file, result in zip(files, results, strict=True)}


def _repair(store: Store, writer: Writer, found: _Findings) -> tuple[Problem, ...]:
    """A damaged analysis becomes a missing one first, so that any later run completes it if this one is stopped."""
    versions = store.registry.of(writer.catalogue).versions
    with writer.transaction() as catalogue:
        for analysis, sound in found.bad_analyses.items():
            writer.narrow_analysis(analysis, sound)
        for part in found.bad_parts:  # the extra slot marks the part as one to rewrite, even if it lost no recording
            catalogue.execute("UPDATE parts SET settled = 0, slots = slots + 1 WHERE id = ?", (part,))
            catalogue.execute("DELETE FROM indexes WHERE part = ?", (part,))
        catalogue.executemany("DELETE FROM indexes WHERE part = ? AND engine = ?", found.bad_indexes)
        catalogue.executemany("UPDATE engines SET version = -1, fit = NULL WHERE name = ?", zip(found.bad_fits))
        if found.bad_recordings:  # a fit may have been made from their damaged rows
            catalogue.execute("UPDATE engines SET version = -1, fit = NULL WHERE fit IS NOT NULL")
        writer.drop_unused()
    Upkeep(writer, store.registry).finish()
    paths = {number: writer.roots.absolute(row) for number, row in found.bad_recordings.items()}
    with library_errors(store.path):
        query = "SELECT DISTINCT root, path FROM recordings WHERE id IN (SELECT value FROM json_each(?))"
        rows = writer.catalogue.execute(query, (json.dumps(list(to_backfill(writer.catalogue, versions))),))
        files = [(writer.roots.by_id[row["root"]], writer.roots.absolute(row)) for row in rows]
        # Only files that are there: a repair forgets no recording, since it does not look for where a file has gone.
        changes = scan(writer, [], [file for file in files if os.path.isfile(file[1])], everything=False)  # noqa: PTH113
    apply(store, writer, changes)
    with library_errors(store.path):
        lacking = to_backfill(writer.catalogue, versions)
    return tuple(Problem(Path(path), _LOST) for number, path in paths.items() if number in lacking)
