"""Adding, refreshing and removing recordings."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path

from earmark.audio import Facts, PathName
from earmark.cores import core_count
from earmark.errors import EarmarkError, nonempty
from earmark.indexing.backfill import backfill_tasks
from earmark.indexing.executors import cluster_analysts, local_analysts
from earmark.indexing.plan import Changes, scan
from earmark.indexing.report import IndexReport, Problem, Progress
from earmark.indexing.run import Run, new_file_tasks
from earmark.library.index_settings import check_settings
from earmark.storage.catalogue import library_errors
from earmark.storage.coverage import incomplete
from earmark.storage.roots import Root, spellings
from earmark.storage.store import Store
from earmark.storage.upkeep import Settings, Upkeep, in_background
from earmark.storage.writer import Analysed, Writer, writing

__all__ = ["IndexReport", "Progress", "add", "remove"]


def add(
    store: Store,
    paths: Sequence[PathName],
    *,
    exclude: Sequence[str] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    settings: Settings | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> IndexReport:
    """See `Library.add`."""
    _check_paths(paths)
    exclude = [exclude] if isinstance(exclude, str) else exclude
    if jobs is not None and jobs < 1:
        raise EarmarkError(f"At least one job is needed, not {jobs}.")
    check_settings(settings or {})
    usable = [_is_usable(path) for path in paths]
    if not all(usable) and not store.exists():
        raise _no_such(paths[usable.index(False)])
    with writing(store.path, create=bool(paths)) as writer:
        with writer.transaction():
            folders, files = _keep_roots(writer, paths, exclude)
        with library_errors(store.path):
            changes = scan(writer, folders, files, everything=not paths)
        return apply(store, writer, changes, jobs=jobs, cluster=cluster, settings=settings, progress=progress)


def remove(store: Store, paths: Sequence[PathName]) -> int:
    """See `Library.remove`."""
    _check_paths(paths)
    names = [name for path in paths for name in spellings(path)]
    with writing(store.path) as writer:
        with writer.transaction():
            roots = writer.roots
            count = writer.remove([row[0] for name in names for row in roots.rows_under(name, columns="id")])
            writer.unskip([row for name in names for row in roots.rows_under(name, "skipped")])
            inside = [root for name in names for root in roots.within(name)]
            writer.drop_roots([*inside, *(root for root in roots if not root.whole)])
        Upkeep(writer, store.registry).finish()
    return count


def _check_paths(paths: Sequence[object]) -> None:
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise EarmarkError(f"Each argument must be one path, not a {type(path).__name__}. Unpack many with *paths.")
        nonempty(path)


def _is_usable(path: PathName) -> bool:
    """False for a path with nothing at it."""
    try:
        mode = Path(path).expanduser().stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (OSError, ValueError) as error:
        raise EarmarkError(f"{path}: {getattr(error, 'strerror', error)}.") from error
    if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
        raise EarmarkError(f"{path} is a pipe or a device. Only files and folders can be indexed.")
    return True


def _no_such(path: PathName) -> EarmarkError:
    return EarmarkError(f"{os.fspath(path)}: there is no such file or folder.")


def _keep_roots(
    writer: Writer, paths: Sequence[PathName], exclude: Sequence[str]
) -> tuple[list[Root], list[tuple[Root, str]]]:
    """The roots of the named folders, and each named file with its root."""
    roots, folders, files = writer.roots, [], []
    for root in roots:
        if os.path.lexists(root.path):  # the library may have moved
            replaced = exclude if root.whole and not paths else ()
            writer.keep_root(root.path, whole=root.whole, exclude=replaced or root.exclude)
    for typed in paths:
        path = Path(typed).expanduser()
        real = os.path.realpath(path)
        known = roots.at(real, whole=True)
        if known or path.is_dir():
            model = known or next((root for root in roots.above(real) if root.whole), None)
            folders.append(writer.keep_root(real, whole=True, exclude=exclude or (model.exclude if model else ())))
            continue
        folder = os.path.realpath(path.parent)
        file = str(Path(folder, path.name))
        if not path.is_file() and not roots.rows_at(file):
            raise _no_such(typed)
        files.append((roots.at(folder, whole=False) or writer.keep_root(folder, whole=False), file))
    return folders, files


def apply(
    store: Store,
    writer: Writer,
    changes: Changes,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    settings: Settings | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> IndexReport:
    """Bring the library into line with `changes`, committing as it goes."""
    still_skipped = [Problem(Path(writer.roots.absolute(row)), row["reason"]) for row in changes.still_skipped]
    versions = store.registry.versions
    with writer.transaction():
        twins = [(place, _stored(store, writer, number)) for number, place in changes.twins]
        removed = writer.remove(changes.gone)
        writer.move([*changes.touched, *changes.moved])
        writer.add([(number, *twin) for number, twin in zip(writer.reserve_ids(len(twins)), twins, strict=True)])
        retried = {place.path for place in changes.to_analyse}
        writer.unskip(row for row in changes.no_longer_skipped if writer.roots.absolute(row) not in retried)
        tasks = [*new_file_tasks(writer, changes, versions), *backfill_tasks(writer, changes.seen - retried, versions)]
    run = Run(writer, tasks, changes.no_longer_skipped, progress)
    upkeep = Upkeep(writer, store.registry, settings)
    if tasks:
        with cluster_analysts(cluster) if cluster else local_analysts(jobs or core_count(), run.beat) as analysts:
            in_background(store.registry.indexers)  # their imports pass while the workers start
            run.analyse(analysts, upkeep)
    with writer.transaction():
        vanished = [root for root in writer.roots if not os.path.lexists(root.path)]
        writer.catalogue.executemany(  # when all of a root's recordings have moved, nothing is left to wait for
            "DELETE FROM skipped WHERE root = :id AND NOT EXISTS (SELECT 1 FROM recordings WHERE root = :id)",
            [{"id": root.id} for root in vanished],
        )
        writer.drop_roots([*vanished, *(root for root in writer.roots if not root.whole)])
    upkeep.finish()
    with library_errors(store.path):
        left = incomplete(writer.catalogue, versions)
    away = Counter(changes.away.values())
    return IndexReport(
        added=run.added + len(twins),
        updated=run.updated,
        moved=len(changes.moved),
        removed=removed + run.removed,
        unchanged=changes.unchanged,
        completed=run.completed,
        seconds=run.seconds + sum(analysed.seconds for _, analysed in twins),
        skipped=tuple(sorted(run.skipped, key=lambda problem: problem.path)),
        still_skipped=tuple(still_skipped),
        warnings=tuple(sorted(run.warnings, key=lambda problem: problem.path)),
        unreachable=tuple(
            Problem(Path(folder), f"it is missing or empty, and its recordings ({count}) are kept")
            for folder, count in sorted(away.items())
        ),
        incomplete=left,
    )


def _stored(store: Store, writer: Writer, recording: int) -> Analysed:
    row = writer.catalogue.execute("SELECT * FROM recordings WHERE id = ?", (recording,)).fetchone()
    facts = Facts(**{field.name: row[field.name] for field in fields(Facts)})
    analyses = writer.contents().parts[row["part"]].extracted(recording, store.registry.extractors)
    columns = ("seconds", "glimpse", "digest", "warning", "track", "is_default")
    return Analysed(analyses=analyses, facts=facts, **{name: row[name] for name in columns})
