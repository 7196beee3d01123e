"""Adding, refreshing and removing recordings."""

import os
import sqlite3
import stat
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from earmark.audio import PathName
from earmark.encoders import origins
from earmark.errors import EarmarkError, nonempty
from earmark.indexing.backfill import backfill_tasks
from earmark.indexing.changes import Changes
from earmark.indexing.encoders import encoder_to_run, probed, remember
from earmark.indexing.executors import cluster_analysts, local_analysts
from earmark.indexing.plan import scan
from earmark.indexing.report import IndexReport, Problem, Progress
from earmark.indexing.run import Run, new_file_tasks
from earmark.indexing.targets import carry_exclusions, keep_roots, no_such
from earmark.indexing.twins import Twins
from earmark.library.index_settings import check_settings
from earmark.storage.catalogue import NoLibraryError, library_errors
from earmark.storage.coverage import incomplete
from earmark.storage.store import Store
from earmark.storage.upkeep import Settings, Upkeep, in_background
from earmark.storage.writer import Writer, writing

__all__ = ["IndexReport", "Progress", "add", "remove"]


def add(
    store: Store,
    paths: Sequence[PathName],
    *,
    exclude: Sequence[str] = (),
    encoder: PathName | Literal[False] | None = None,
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
        raise no_such(paths[usable.index(False)])
    if not paths and not store.exists():
        raise NoLibraryError(store.path)  # before a model is downloaded in vain
    spec = None if encoder is None or encoder is False else probed(origins.named(nonempty(encoder)))
    with writing(store.path, create=bool(paths)) as writer:
        known = set(writer.roots.by_id)
        with writer.transaction():
            folders, files = keep_roots(writer, paths, exclude)
        if encoder is not None:
            remember(writer, spec)
        with library_errors(store.path):
            changes = scan(writer, folders, files, everything=not paths)
            if "" not in exclude and carry_exclusions(writer, changes, [r for r in folders if r.id not in known]):
                changes = scan(writer, folders, files, everything=False)
        return apply(store, writer, changes, jobs=jobs, cluster=cluster, settings=settings, progress=progress)


def remove(store: Store, paths: Sequence[PathName], *, missing: bool = False) -> int:
    """See `Library.remove`."""
    _check_paths(paths)
    with writing(store.path) as writer:
        roots = writer.roots
        names = [name for path in paths for name in roots.names_of(path)]

        def goes(path: str) -> bool:
            return not missing or not os.path.exists(path)  # noqa: PTH110

        def rows(table: str) -> list[sqlite3.Row]:
            return [row for name in names for row in roots.rows_under(name, table) if goes(roots.absolute(row))]

        with writer.transaction():
            count = writer.remove([row["id"] for row in rows("recordings")])
            writer.forget("skipped", rows("skipped"))
            writer.forget("aliases", rows("aliases"))
            inside = [root for name in names for root in roots.within(name) if goes(root.path)]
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
    with library_errors(store.path):
        encoder, registry = encoder_to_run(writer), store.registry.of(writer.catalogue)
    versions = (registry if encoder else store.registry).versions
    with writer.transaction():
        twins = Twins(writer, registry, changes.twins)
        removed = writer.remove(changes.gone)
        writer.move([*changes.touched, *changes.moved])
        writer.mark_absent(changes.newly_absent)
        writer.forget("aliases", changes.no_longer_aliases)
        writer.add_aliases(changes.aliases)
        retried = {place.path for place in changes.to_analyse}
        writer.forget(
            "skipped", (row for row in changes.no_longer_skipped if writer.roots.absolute(row) not in retried)
        )
    twins.add()
    with writer.transaction():
        tasks = new_file_tasks(writer, changes, versions, encoder)
        tasks += backfill_tasks(writer, changes.seen - retried, versions, encoder)
    run = Run(writer, tasks, changes.no_longer_skipped, progress)
    upkeep = Upkeep(writer, registry, settings)
    if tasks:
        pool = cluster_analysts(cluster) if cluster else local_analysts(jobs, run.beat, encoding=encoder is not None)
        with pool as analysts:
            in_background(registry.indexers)  # their imports pass while the workers start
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
        left = incomplete(writer.catalogue, registry.versions)
    away = Counter(changes.away.values())
    return IndexReport(
        added=run.added + len(changes.twins),
        updated=run.updated,
        moved=len(changes.moved),
        removed=removed + run.removed,
        unchanged=len(changes.unchanged - run.reanalysed),
        completed=run.completed,
        seconds=run.seconds + twins.seconds,
        skipped=tuple(sorted(run.skipped, key=lambda problem: problem.path)),
        still_skipped=tuple(still_skipped),
        warnings=tuple(sorted(run.warnings, key=lambda problem: problem.path)),
        unreachable=tuple(
            Problem(Path(folder), f"{cause}, and the recordings ({count:,}) are kept")
            for (folder, cause), count in sorted(away.items())
        ),
        incomplete=left,
    )
