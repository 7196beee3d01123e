"""One run's analyses: handed out in batches, longest first, and committed every few seconds."""

import math
import os
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.encoders import EncoderSpec
from earmark.indexing.changes import Changes
from earmark.indexing.executors import Analysts
from earmark.indexing.jobs import Backfill, Job, Outcome
from earmark.indexing.report import Failure, Problem, Progress, decoder_version
from earmark.storage.upkeep import Upkeep
from earmark.storage.writer import Analysed, Place, Writer

COMMIT_SECONDS = 2.0  # the work that a kill can lose, beside the files in hand
_COMMIT_AUDIO_SECONDS = 4 * 3600  # or sooner, when that much is waiting in memory
_TICK_SECONDS = 0.2
# Work is estimated in bytes of compressed audio, of which a worker gets through some ten million a second.
_FILE_WORK = 30_000
_BATCH_WORK = 2_000_000
_SPARE_SHARE = 0.1  # a file may exceed its share by this much of a core, as helpers would cost more than they save
_HELPED_WORK = 15_000_000  # a smaller file is done before helpers have repaid their start
_MOST_HELPERS = 4  # one decoder cannot keep more of them busy
_BULK = {".wav": 10, ".aif": 10, ".aiff": 10, ".w64": 10, ".caf": 10, ".flac": 4, ".mp4": 10, ".mkv": 20, ".mov": 20}


@dataclass(frozen=True)
class Task:
    """A job, and what the library does with its outcome."""

    place: Place
    job: Job
    replaces: Sequence[int]
    """The file's present recordings, which go if it is analysed anew."""
    reserved_id: int | None = None
    """For the first recording of a file that is known to be new."""
    part: int = 0
    """The part that a backfill is for."""

    @property
    def work(self) -> int:
        if self.job.known and not any(known.lacks for known in self.job.known):  # most likely, only a header is read
            return _FILE_WORK
        return _FILE_WORK + self.place.state.size // _BULK.get(os.path.splitext(self.place.path)[1].lower(), 1)  # noqa: PTH122


def new_file_tasks(
    writer: Writer, changes: Changes, versions: Mapping[str, str], encoder: EncoderSpec | None
) -> list[Task]:
    """A task for each new or changed file. Their ids are reserved here, in the order of their paths."""
    places = zip(changes.to_analyse, writer.reserve_ids(len(changes.to_analyse)), strict=True)
    return [
        Task(place, Job(place.path, versions, encoder=encoder), changes.replaced.get(place.path, []), n)
        for place, n in places
    ]


class Run:
    """Does `tasks`, and counts what came of them. `retried` are rows of `skipped` that go with their files' commits."""

    def __init__(
        self,
        writer: Writer,
        tasks: Sequence[Task],
        retried: Sequence[sqlite3.Row],
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self.added = self.updated = self.removed = self.completed = 0
        self.reanalysed: set[int] = set()
        """The recordings that were replaced though their files are unchanged."""
        self.seconds = 0.0
        """Of the audio that was added or updated."""
        self.skipped: list[Problem] = []
        self.warnings: list[Problem] = []
        self._writer, self._tasks, self._progress = writer, tasks, progress
        self._work = {task.place.path: task.work for task in tasks}
        self._skipped_before = {writer.roots.absolute(row): row for row in retried}
        self._total_work, self._done_work, self._done_files = sum(self._work.values()), 0, 0
        self._done_seconds = 0.0
        self._uncommitted = Counter(task.part for task in tasks)
        self._shares: dict[str, float] = {}
        self._finished: list[tuple[Task, Outcome]] = []

    def beat(self, path: str, share: float) -> None:
        self._shares[path] = share

    def analyse(self, analysts: Analysts, upkeep: Upkeep) -> None:
        width = analysts.count()
        waiting, cores = deque(self._batches(width)), width if analysts.share_cores else 1
        running: dict[Future[list[Outcome]], list[Task]] = {}
        last_commit, committed_seconds = time.monotonic(), 0.0
        try:
            while waiting or running:
                while waiting and len(running) < 2 * width:  # a spare batch each, to last through a commit
                    batch = waiting.popleft()
                    running[analysts.submit([self._job(task, cores) for task in batch])] = batch
                self._report()
                for future in wait(running, _TICK_SECONDS, FIRST_COMPLETED).done:
                    for task, outcome in zip(running.pop(future), future.result(), strict=True):
                        self._receive(task, outcome)
                overdue = time.monotonic() - last_commit > COMMIT_SECONDS
                if overdue or self._done_seconds - committed_seconds > _COMMIT_AUDIO_SECONDS:
                    if self._commit() and (waiting or running):
                        upkeep.keep_up([part for part, count in self._uncommitted.items() if not count])
                    last_commit, committed_seconds, width = time.monotonic(), self._done_seconds, analysts.count()
        finally:
            self._commit()
        self._report()

    def _job(self, task: Task, cores: int) -> Job:
        """A long file that is more than one core's share of the run gets helpers, so that no core idles."""
        work = self._work[task.place.path]
        share = math.ceil(cores * work / self._total_work - _SPARE_SHARE)
        return replace(task.job, helpers=min(share, _MOST_HELPERS)) if share > 1 and work > _HELPED_WORK else task.job

    def _batches(self, width: int) -> Iterator[list[Task]]:
        """Long files go first, so that no core is left with one at the end. Short ones travel together.

        New files come before backfills, which go part by part, so that each part is finished and indexed once.
        """
        batch, work, left = [], 0, self._total_work
        for task in sorted(self._tasks, key=lambda task: (task.part, -self._work[task.place.path])):
            batch.append(task)
            work += self._work[task.place.path]
            if work >= min(_BATCH_WORK, left / (2 * width)):
                yield batch
                batch, work, left = [], 0, left - work

    def _receive(self, task: Task, outcome: Outcome) -> None:
        path = task.place.path
        self._finished.append((task, outcome))
        self._shares.pop(path, None)
        self._done_work += self._work[path]
        self._done_files += 1
        if isinstance(outcome, Failure):
            self.skipped.append(Problem(Path(path), outcome.reason))
            return
        new, warnings = _new_tracks(outcome), []
        if isinstance(outcome, Backfill):
            self._done_seconds += sum(known.seconds for known in task.job.known if known.lacks)
            warnings = [outcome.warning]
        self.seconds += sum(analysed.seconds for analysed in new)
        self._done_seconds += sum(analysed.seconds for analysed in new)
        warnings += [analysed.warning for analysed in new]
        self.warnings += [Problem(Path(path), warning) for warning in dict.fromkeys(warnings) if warning]

    def _commit(self) -> bool:
        """A changed file's old recordings go in the commit that brings its new ones, or that finds it unreadable.

        A backfill that fails changes nothing, and the next run tries it again.
        """
        finished, self._finished = self._finished, []
        if not finished:
            return False
        writer, added, updated, removed = self._writer, [], 0, 0
        backfills = [outcome for _, outcome in finished if isinstance(outcome, Backfill)]
        analyses = {number: found for backfill in backfills for number, found in backfill.analyses.items()}
        with writer.transaction():
            paths = (task.place.path for task, _ in finished)
            writer.forget("skipped", (self._skipped_before[path] for path in paths if path in self._skipped_before))
            for task, outcome in finished:
                if isinstance(outcome, Failure):
                    if not task.job.known:
                        removed += writer.remove(task.replaces) if outcome.lasting else 0
                        writer.skip(task.place, outcome.reason, decoder_version() if outcome.lasting else None)
                    continue
                new = _new_tracks(outcome)
                if isinstance(outcome, Backfill):
                    writer.number_tracks(outcome.tracks)
                else:
                    gone = writer.remove(task.replaces)
                    self.reanalysed.update(known.recording for known in task.job.known)
                    updated, removed = updated + min(gone, len(new)), removed + max(gone - len(new), 0)
                ids = [] if task.reserved_id is None else [task.reserved_id]
                ids += writer.reserve_ids(len(new) - len(ids))
                added += [(number, task.place, analysed) for number, analysed in zip(ids, new, strict=True)]
            writer.add(added)
            writer.backfill(analyses)
        self._uncommitted.subtract(task.part for task, _ in finished)
        self.added, self.updated = self.added + len(added) - updated, self.updated + updated
        self.removed, self.completed = self.removed + removed, self.completed + len(analyses)
        return True

    def _report(self) -> None:
        if self._progress:
            work = self._done_work + sum(self._work[path] * share for path, share in self._shares.copy().items())
            done = {"files_done": self._done_files, "files": len(self._work)}
            self._progress(Progress(**done, seconds=self._done_seconds, fraction=work / self._total_work))


def _new_tracks(outcome: list[Analysed] | Backfill) -> Sequence[Analysed]:
    return outcome.added if isinstance(outcome, Backfill) else outcome
