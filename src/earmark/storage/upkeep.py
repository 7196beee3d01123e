"""Merging parts, taking in backfills, refitting, and building indexes.

The slow work makes new files, and one short commit swaps them in. So tables and their indexes change together.
"""

import json
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from earmark.arrays import Arrays
from earmark.storage.arrayfiles import ArrayFile, write_arrays
from earmark.storage.catalogue import library_errors
from earmark.storage.compaction import SETTLE_SECONDS, next_merge
from earmark.storage.contents import Contents, StoredEngine, StoredIndex, StoredPart
from earmark.storage.merging import newest, write_merged
from earmark.storage.parts import Indexer
from earmark.storage.registry import Registry, versions_of
from earmark.storage.writer import Writer

Result = TypeVar("Result")
Settings = Mapping[str, Mapping[str, Any]]
# An engine is fitted again when the library has changed by this share, which keeps the amortised cost of adding a file
# constant. A stale fit costs precision: six points by genre, for music in a space that was fitted to speech.
_REFIT = 0.1
_RELEASE_SECONDS = 0.005  # between releases of mapped pages: a build can touch all of a 64-hour table in 30 ms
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

    `settings` are committed together with the indexes that were built from them. A value of None restores the default.
    """

    def __init__(self, writer: Writer, registry: Registry, settings: Settings | None = None) -> None:
        with library_errors(writer.path):
            self._writer, self._registry = writer, registry.of(writer.catalogue)
        self._settings: Settings = json.loads(json.dumps({name: dict(s) for name, s in (settings or {}).items()}))
        self._running: Future[None] | None = None

    def keep_up(self, backfilled: Collection[int] = ()) -> None:
        """Between the commits of a run: start on what has piled up, beside the analysis.

        `backfilled` are the parts for which the run has nothing more to compute.
        """
        if self._running is None or self._running.done():
            if self._running:
                self._running.result()
            self._running = in_background(partial(self._work, frozenset(backfilled), finishing=False))

    def finish(self) -> None:
        """Leave every part indexed, and few parts."""
        if self._running:
            self._running.result()
        self._work((), finishing=True)

    def _work(self, backfilled: Collection[int], *, finishing: bool) -> None:
        while True:
            contents = self._writer.contents()
            if group := next_merge(contents.parts.values(), finishing=finishing):
                self._replace(contents, group, self._merged(contents, group))
            elif due := [part for part in self._with_pending(contents) if finishing or part.id in backfilled]:
                self._replace(contents, due[:1], self._completed(contents, due[0]))
            else:
                break
        if finishing:
            self._replace(contents, [], None)

    def _with_pending(self, contents: Contents) -> list[StoredPart]:
        """The settled parts that backfilled analyses are waiting for. The others get theirs when they are merged."""
        waiting = json.dumps([number for analysis in contents.pending for number in analysis.ids.tolist()])
        query = "SELECT DISTINCT part FROM recordings WHERE id IN (SELECT value FROM json_each(?))"
        with self._writer.turn, library_errors(self._writer.path):
            numbers = {row[0] for row in self._writer.catalogue.execute(query, (waiting,))}
        return [part for part in contents.parts.values() if part.settled and part.id in numbers]

    def _replace(self, contents: Contents, group: Sequence[StoredPart], new: StoredPart | None) -> None:
        """Put `new` in the place of `group`, refit what is due, and build every index that is then missing."""
        parts = [part for part in contents.parts.values() if part.settled and part not in group]
        parts += [new] if new else []
        # The engines build in parallel, but one at a time for large parts, to bound the memory.
        unindexed = (part.stored_seconds for part in parts if part is new or not part.indexes)
        together, jobs = max(unindexed, default=0) <= 2 * SETTLE_SECONDS, []
        for indexer in self._registry.indexers():
            jobs.append(in_background(partial(self._derive, indexer, contents.engines.get(indexer.name), parts)))
            while not together and wait(jobs, _RELEASE_SECONDS).not_done:
                for part in parts:  # otherwise every page that a build has read stays resident
                    part.release()
        self._commit(contents, group, new, [job.result() for job in jobs])

    def _format_1_checksums(self, group: Iterable[StoredPart]) -> dict[int, int]:
        """For each recording that `group` still holds, in the order of their ids."""
        query = "SELECT id, format_1_checksum FROM recordings WHERE part IN (SELECT value FROM json_each(?))"
        with self._writer.turn, library_errors(self._writer.path):
            rows = self._writer.catalogue.execute(f"{query} ORDER BY id", (json.dumps([part.id for part in group]),))
            return dict(rows.fetchall())

    def _merged(self, contents: Contents, group: Sequence[StoredPart]) -> StoredPart:
        """One part with all that the recordings of `group` have, stale or not, and without the removed recordings."""
        checksums, seconds = self._format_1_checksums(group), sum(part.seconds for part in group)
        ids = np.array(list(checksums), np.int64)
        with library_errors(self._writer.path):
            sources = newest([*(one for part in group for one in part.analyses), *contents.pending], ids)
            analyses = write_merged(self._writer.path, ids, sources, checksums)
        return StoredPart(_MERGED, True, len(ids), seconds, len(ids), seconds, analyses, {}, list(checksums))

    def _completed(self, contents: Contents, part: StoredPart) -> StoredPart:
        """`part` with its pending analyses. The other extractors' files stay, and so do the indexes built from them."""
        checksums = self._format_1_checksums([part])
        with library_errors(self._writer.path):
            sources = newest([*part.analyses, *contents.pending], np.array(list(checksums), np.int64))
            changed = {analysis.extractor for analysis in contents.pending if analysis in sources}
            sources = {analysis: ids for analysis, ids in sources.items() if analysis.extractor in changed}
            # A file of format 1 holds every extractor. It is split now, or its replaced tables would take up space.
            retired = {analysis.file for analysis in part.analyses if analysis.extractor in changed}
            sources |= {one: one.ids for one in part.analyses if one.file in retired and one.extractor not in changed}
            analyses = [analysis for analysis in part.analyses if analysis.file not in retired]
            analyses += write_merged(self._writer.path, part.ids, sources, checksums)
        unaffected = {one.name for one in self._registry.indexers() if changed.isdisjoint((*one.needs, *one.optional))}
        indexes = {engine: index for engine, index in part.indexes.items() if engine in unaffected}
        return replace(part, id=_MERGED, slots=len(part.ids), analyses=analyses, indexes=indexes)

    def _derive(
        self, indexer: Indexer, stored: StoredEngine | None, parts: Sequence[StoredPart]
    ) -> tuple[StoredEngine, dict[int, StoredIndex]]:
        """The engine's row as it should be, and the indexes that had to be built, by part."""
        given = {**(stored.settings if stored else {}), **self._settings.get(indexer.name, {})}
        settings = {name: value for name, value in given.items() if value is not None}
        extractors, engine = self._registry.read_by(indexer), stored
        size = self._analysed_size(indexer, parts)
        outgrown = engine and indexer.fit and _outgrown(engine, *size, empty=not parts)
        if not engine or not engine.serves(indexer, self._registry) or outgrown:
            fit = (
                self._save(indexer.fit([part.tables(extractors) for part in parts])) if indexer.fit and parts else None
            )
            engine = StoredEngine(indexer.name, indexer.version, settings, fit, versions_of(extractors), *size, 0, 0)
        elif engine.settings != settings:
            engine = replace(engine, settings=settings)
        built = {}
        for part in parts:
            index = part.index(indexer, self._registry)
            if engine is not stored or index is None or not index.present:
                arrays = indexer.build(part.tables(extractors), engine.fit.arrays if engine.fit else {}, settings)
                built[part.id] = StoredIndex(self._save(arrays), part.inputs(extractors))
            part.release()
        return engine, built

    def _analysed_size(self, indexer: Indexer, parts: Sequence[StoredPart]) -> tuple[int, float]:
        """About how many recordings and seconds have what `indexer` needs. A backfill thus counts as growth."""
        needed = [extractor for extractor in self._registry.extractors if extractor.name in indexer.needs]
        recordings, seconds = 0, 0.0
        for part in parts:
            held = (one.held if one else () for one in map(part.current, needed))
            count = min([part.recordings, *(len(ids) for ids in held if ids is not None)])
            recordings, seconds = recordings + count, seconds + part.seconds * count / max(part.recordings, 1)
        return recordings, seconds

    def _save(self, arrays: Arrays) -> ArrayFile:
        with library_errors(self._writer.path):
            entry = write_arrays(self._writer.path, [(name, [array]) for name, array in arrays.items()])
            return ArrayFile(self._writer.path, entry)

    def _commit(
        self,
        contents: Contents,
        group: Sequence[StoredPart],
        new: StoredPart | None,
        derived: Sequence[tuple[StoredEngine, Mapping[int, StoredIndex]]],
    ) -> None:
        writer = self._writer
        with writer.transaction() as catalogue:
            number = self._swap(contents, group, new) if new else _MERGED
            for engine, built in derived:
                if engine is not contents.engines.get(engine.name):
                    fit = engine.fit and writer.name_file(engine.fit.entry)
                    listed = {"settings": json.dumps(engine.settings), "inputs": json.dumps(engine.inputs)}
                    writer.insert("engines", **{**vars(engine), "fit": fit, **listed})
                for part, index in built.items():
                    self._name_index(number if part == _MERGED else part, engine.name, index)
            for gone in contents.engines.keys() - {indexer.name for indexer in self._registry.indexers()}:
                catalogue.execute("DELETE FROM engines WHERE name = ?", (gone,))
                catalogue.execute("DELETE FROM indexes WHERE engine = ?", (gone,))
            writer.drop_unused()

    def _name_index(self, part: int, engine: str, index: StoredIndex) -> None:
        file = self._writer.name_file(index.file.entry)
        self._writer.insert("indexes", part=part, engine=engine, file=file, inputs=json.dumps(index.inputs))

    def _swap(self, contents: Contents, group: Sequence[StoredPart], new: StoredPart) -> int:
        """Move the recordings of `group` to a new row. Some may have been removed while it was written."""
        writer, sizes = self._writer, {"slots": new.slots, "stored_seconds": new.stored_seconds}
        number = writer.insert("parts", settled=True, recordings=0, seconds=0, **sizes)
        for one in new.analyses:
            held = None if one.held is None else one.held.tolist()
            writer.name_analysis(number, one.extractor, one.version, one.file.entry, one.tables, held)
        for engine, index in new.indexes.items():
            self._name_index(number, engine, index)
        for pending in contents.pending:
            if (taken := np.isin(pending.ids, new.ids)).any():
                writer.narrow_analysis(pending, pending.ids[~taken].tolist())
        for part in group:
            writer.catalogue.execute("UPDATE recordings SET part = ? WHERE part = ?", (number, part.id))
            writer.catalogue.execute("DELETE FROM parts WHERE id = ?", (part.id,))
        counts = "SELECT count(*), total(seconds) FROM recordings WHERE part = :id"
        writer.catalogue.execute(f"UPDATE parts SET (recordings, seconds) = ({counts}) WHERE id = :id", {"id": number})
        return number


def _outgrown(engine: StoredEngine, recordings: int, seconds: float, *, empty: bool) -> bool:
    """Whether enough has come or gone since the fit was made."""
    if empty:
        return engine.fit is not None
    if engine.fit is None or not engine.fit.intact:
        return True
    more_recordings = max(engine.added_recordings, recordings - engine.fitted_recordings)
    more_seconds = max(engine.added_seconds, seconds - engine.fitted_seconds)
    changed_recordings = max(more_recordings, engine.fitted_recordings - recordings)
    if not engine.fitted_recordings:
        return recordings > 0
    return changed_recordings >= _REFIT * engine.fitted_recordings or more_seconds >= _REFIT * engine.fitted_seconds
