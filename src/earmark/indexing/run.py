"""One run's analyses: handed out in batches, longest first, and committed every few seconds."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from earmark.indexing.executors import Analysts
from earmark.indexing.plan import Changes
from earmark.indexing.pool import Outcome
from earmark.indexing.report import Failure, Problem, Progress, decoder_version
from earmark.storage.upkeep import Upkeep
from earmark.storage.writer import Analysed, Place, Writer

COMMIT_SECONDS = 2.0  # the work that a kill can lose, beside the files in hand
_COMMIT_AUDIO_SECONDS = 4 * 3600  # or sooner, when that much is waiting in memory
_TICK_SECONDS = 0.2
# Work is estimated in bytes of compressed audio, of which a worker gets through some ten million a second.
_FILE_WORK = 30_000
_BATCH_WORK = 2_000_000
_BULK = {".wav": 10, ".aif": 10, ".aiff": 10, ".w64": 10, ".caf": 10, ".flac": 4, ".mp4": 10, ".mkv": 20, ".mov": 20}


class Run:
    """Analyses `changes.to_analyse`, which get the reserved `ids` in their order, and counts what came of it."""

    def __init__(
        self, writer: Writer, changes: Changes, ids: Sequence[int], progress: Callable[[Progress], None] | None
    ) -> None:
        self.added = self.updated = self.removed = 0
        self.seconds = 0.0
        self.skipped: list[Problem] = []
        self.warnings: list[Problem] = []
        self._writer, self._changes, self._progress = writer, changes, progress
        self._ids = {place.path: number for place, number in zip(changes.to_analyse, ids, strict=True)}
        self._work = {place.path: _work(place) for place in changes.to_analyse}
        self._skipped_before = {writer.roots.absolute(row): row for row in changes.no_longer_skipped}
        self._total_work, self._done_work, self._done_files = sum(self._work.values()), 0, 0
        self._shares: dict[str, float] = {}
        self._finished: list[tuple[Place, Outcome]] = []

    def beat(self, path: str, share: float) -> None:
        self._shares[path] = share

    def analyse(self, analysts: Analysts, upkeep: Upkeep) -> None:
        width = analysts.count()
        waiting = deque(self._batches(width))
        running: dict[Future[list[Outcome]], list[Place]] = {}
        last_commit, committed_seconds = time.monotonic(), 0.0
        try:
            while waiting or running:
                while waiting and len(running) < 2 * width:  # a spare batch each, to last through a commit
                    batch = waiting.popleft()
                    running[analysts.submit([place.path for place in batch])] = batch
                self._report()
                for future in wait(running, _TICK_SECONDS, FIRST_COMPLETED).done:
                    self._receive(running.pop(future), future.result())
                overdue = time.monotonic() - last_commit > COMMIT_SECONDS
                if overdue or self.seconds - committed_seconds > _COMMIT_AUDIO_SECONDS:
                    if self._commit() and (waiting or running):
                        upkeep.keep_up()
                    last_commit, committed_seconds, width = time.monotonic(), self.seconds, analysts.count()
        finally:
            self._commit()
        self._report()

    def _batches(self, width: int) -> Iterator[list[Place]]:
        """Long files go first, so that no core is left with one at the end. Short ones travel together."""
        batch, work, left = [], 0, self._total_work
        for place in sorted(self._changes.to_analyse, key=lambda place: -self._work[place.path]):
            batch.append(place)
            work += self._work[place.path]
            if work >= min(_BATCH_WORK, left / (2 * width)):
                yield batch
                batch, work, left = [], 0, left - work

    def _receive(self, batch: Sequence[Place], outcomes: Sequence[Outcome]) -> None:
        for place, outcome in zip(batch, outcomes, strict=True):
            self._finished.append((place, outcome))
            self._shares.pop(place.path, None)
            self._done_work += self._work[place.path]
            self._done_files += 1
            if isinstance(outcome, Failure):
                self.skipped.append(Problem(Path(place.path), outcome.reason))
            else:
                self.seconds += outcome.seconds
                self.warnings += [Problem(Path(place.path), outcome.warning)] if outcome.warning else []

    def _commit(self) -> bool:
        """A changed file's old recording goes in the commit that brings its new one, or that finds it unreadable."""
        finished, self._finished = self._finished, []
        if not finished:
            return False
        writer, replaced = self._writer, self._changes.replaced
        good = [(self._ids[place.path], place, outcome) for place, outcome in finished if isinstance(outcome, Analysed)]
        bad = [(place, outcome) for place, outcome in finished if isinstance(outcome, Failure)]
        with writer.transaction():
            writer.unskip(self._skipped_before[p.path] for p, _ in finished if p.path in self._skipped_before)
            updated = writer.remove(replaced[place.path] for _, place, _ in good if place.path in replaced)
            self.removed += writer.remove(replaced[p.path] for p, why in bad if why.lasting and p.path in replaced)
            writer.add(good)
            for place, failure in bad:
                writer.skip(place, failure.reason, decoder_version() if failure.lasting else None)
        self.added, self.updated = self.added + len(good) - updated, self.updated + updated
        return True

    def _report(self) -> None:
        if self._progress:
            work = self._done_work + sum(self._work[path] * share for path, share in self._shares.copy().items())
            done = {"files_done": self._done_files, "files": len(self._work)}
            self._progress(Progress(**done, seconds=self.seconds, fraction=work / self._total_work))


def _work(place: Place) -> int:
    return _FILE_WORK + place.state.size // _BULK.get(os.path.splitext(place.path)[1].lower(), 1)  # noqa: PTH122
