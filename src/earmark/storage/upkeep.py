"""Merging parts, refitting, and building indexes. The slow work makes new files, and one short commit swaps them in."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from earmark.arrays import Arrays
from earmark.storage.arrayfiles import ArrayFile, write_arrays
from earmark.storage.catalogue import library_errors
from earmark.storage.compaction import SETTLE_SECONDS, next_merge
from earmark.storage.contents import Contents, StoredEngine, StoredPart
from earmark.storage.partfiles import PartFile, write_merged
from earmark.storage.parts import Indexer
from earmark.storage.writer import Writer

Result = TypeVar("Result")
Settings = Mapping[str, Mapping[str, Any]]
# The share by which a library changes between fits. New music in a space that was fitted to speech finds its genre six
# points less often, and a fit is cheap. Any fixed share keeps the mean cost of adding a file constant.
_REFIT = 0.1
_RELEASE_SECONDS = 0.005  # a build can touch every page of a 64-hour table in 30 ms
_MERGED = 0  # the id of a merged part until it is committed


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Run `work` in a thread that Ctrl-C does not wait for, as it would for an executor's."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Upkeep:
    """Keeps a library quick to search.

    New `settings` are stored only with the indexes that were built from them. None puts one back to its default.
    """

    def __init__(
        self, writer: Writer, indexers: Callable[[], Sequence[Indexer]], settings: Settings | None = None
    ) -> None:
        self._writer, self._indexers = writer, indexers
        self._settings: Settings = json.loads(json.dumps({name: dict(s) for name, s in (settings or {}).items()}))
        self._running: Future[None] | None = None

    def keep_up(self) -> None:
        """Between the commits of a run: start on what has piled up, beside the analysis."""
        if self._running is None or self._running.done():
            if self._running:
                self._running.result()
            self._running = in_background(partial(self._work, finishing=False))

    def finish(self) -> None:
        """Leave every part indexed, and few parts."""
        if self._running:
            self._running.result()
        self._work(finishing=True)

    def _work(self, *, finishing: bool) -> None:
        while True:
            contents = self._writer.contents()
            group = next_merge(contents.parts.values(), finishing=finishing)
            if group or finishing:
                self.rewrite(contents, group)
            if not group:
                return

    def rewrite(self, contents: Contents, group: Sequence[StoredPart]) -> None:
        """Make one part of `group`, refit what is due, and build every index that is then missing."""
        parts = [part for part in contents.parts.values() if part.settled and part not in group]
        parts += [self._merge(group)] if group else []
        # Engines build side by side, unless the parts are so large that memory matters more than a spare core.
        together = max((part.stored_seconds for part in parts if not part.indexes), default=0) <= 2 * SETTLE_SECONDS
        jobs = []
        for indexer in self._indexers():
            jobs.append(in_background(partial(self._derive, indexer, contents.engines.get(indexer.name), parts)))
            while not together and wait(jobs, _RELEASE_SECONDS).not_done:
                for part in parts:  # or every page that a build has read would count as our memory
                    part.file.release()
        self._commit(contents, group, parts, [job.result() for job in jobs])

    def _merge(self, group: Sequence[StoredPart]) -> StoredPart:
        if len(group) == 1 and not group[0].settled and group[0].recordings == group[0].slots:
            return replace(group[0], id=_MERGED)
        with self._writer.turn:
            query = "SELECT id, seconds FROM recordings WHERE part IN (SELECT value FROM json_each(?))"
            kept = dict(self._writer.catalogue.execute(query, (json.dumps([part.id for part in group]),)).fetchall())
        with library_errors(self._writer.path):
            entry = write_merged(self._writer.path, [part.file for part in group], list(kept))
            file, seconds = PartFile(self._writer.path, entry), sum(kept.values())
        return StoredPart(_MERGED, file, True, len(kept), seconds, len(kept), seconds, {})

    def _derive(
        self, indexer: Indexer, stored: StoredEngine | None, parts: Sequence[StoredPart]
    ) -> tuple[StoredEngine, dict[int, ArrayFile]]:
        """The engine's row as it should be, and the indexes that had to be built, by part."""
        given = {**(stored.settings if stored else {}), **self._settings.get(indexer.name, {})}
        settings = {name: value for name, value in given.items() if value is not None}
        recordings, seconds = sum(part.recordings for part in parts), sum(part.seconds for part in parts)
        engine = stored
        if not engine or engine.version != indexer.version or (indexer.fit and _outgrown(engine, recordings, seconds)):
            fit = self._save(indexer.fit([part.file.tables for part in parts])) if indexer.fit and parts else None
            engine = StoredEngine(indexer.name, indexer.version, settings, fit, recordings, seconds, 0, 0)
        elif engine.settings != settings:
            engine = replace(engine, settings=settings)
        built = {}
        for part in parts:
            if engine is not stored or indexer.name not in part.indexes or not part.indexes[indexer.name].present:
                fitted = engine.fit.arrays if engine.fit else {}
                built[part.id] = self._save(indexer.build(part.file.tables, fitted, settings))
            part.file.release()
        return engine, built

    def _save(self, arrays: Arrays) -> ArrayFile:
        with library_errors(self._writer.path):
            entry = write_arrays(self._writer.path, [(name, [array]) for name, array in arrays.items()])
            return ArrayFile(self._writer.path, entry)

    def _commit(
        self,
        contents: Contents,
        group: Sequence[StoredPart],
        parts: Sequence[StoredPart],
        derived: Sequence[tuple[StoredEngine, Mapping[int, ArrayFile]]],
    ) -> None:
        writer = self._writer
        with writer.transaction() as catalogue:
            merged = self._swap(group, parts[-1]) if group else None
            for engine, built in derived:
                before = contents.engines.get(engine.name)
                if engine is not before:
                    refitted = engine.fit and (not before or engine.fit is not before.fit)
                    fit = engine.fit and (writer.name_file(engine.fit.entry) if refitted else engine.fit.entry.id)
                    writer.insert("engines", **{**vars(engine), "fit": fit, "settings": json.dumps(engine.settings)})
                for part, index in built.items():
                    writer.insert(
                        "indexes", part=part or merged, engine=engine.name, file=writer.name_file(index.entry)
                    )
            for gone in contents.engines.keys() - {indexer.name for indexer in self._indexers()}:
                catalogue.execute("DELETE FROM engines WHERE name = ?", (gone,))
                catalogue.execute("DELETE FROM indexes WHERE engine = ?", (gone,))
            writer.drop_unused()

    def _swap(self, group: Sequence[StoredPart], merged: StoredPart) -> int:
        """Move the recordings of `group` to a new row. Some may have been removed while it was written."""
        writer, entry = self._writer, merged.file.entry
        file = entry.id if merged.file is group[0].file else writer.name_file(entry)
        sizes = {"slots": merged.slots, "stored_seconds": merged.stored_seconds}
        number = writer.insert("parts", file=file, settled=True, recordings=0, seconds=0, **sizes)
        for part in group:
            writer.catalogue.execute("UPDATE recordings SET part = ? WHERE part = ?", (number, part.id))
            writer.catalogue.execute("DELETE FROM parts WHERE id = ?", (part.id,))
        counts = "SELECT count(*), total(seconds) FROM recordings WHERE part = :id"
        writer.catalogue.execute(f"UPDATE parts SET (recordings, seconds) = ({counts}) WHERE id = :id", {"id": number})
        return number


def _outgrown(engine: StoredEngine, recordings: int, seconds: float) -> bool:
    """Whether enough has come or gone since the fit was made."""
    if engine.fit is None or not engine.fit.present:
        return recordings > 0
    more_recordings = max(engine.added_recordings, recordings - engine.fitted_recordings)
    more_seconds = max(engine.added_seconds, seconds - engine.fitted_seconds)
    changed_recordings = max(more_recordings, engine.fitted_recordings - recordings)
    return changed_recordings >= _REFIT * engine.fitted_recordings or more_seconds >= _REFIT * engine.fitted_seconds
