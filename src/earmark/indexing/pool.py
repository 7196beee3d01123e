"""Supervised worker processes. A decoder that crashes or hangs costs one file, on this machine or on a cluster.

They are plain subprocesses: `multiprocessing` would import the user's script again, or fork a process with threads.
"""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from earmark.encoders import EncoderSpec
from earmark.errors import EarmarkError, ModelError
from earmark.indexing.jobs import Job, Outcome, spec_or_error
from earmark.indexing.report import Failure

Result = TypeVar("Result")

PATIENCE_SECONDS = 60  # with no sign of life: long enough for a sleeping disk or a busy network to answer
START_SECONDS = 600  # compiling, or loading a model, included
# The pipes are moved off the standard streams before anything is imported. Libraries may print, and on Windows, loading
# a DLL such as SciPy's BLAS hangs while another thread waits on standard input.
_START = (
    "import gc, json, os, signal, sys; gc.disable();"  # until the imports are done
    "signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = json.loads(sys.argv[1]);"
    "requests, answers = os.dup(0), os.dup(1); os.dup2(os.open(os.devnull, os.O_RDONLY), 0); os.dup2(2, 1);"
    "from earmark.indexing.worker import serve; serve(requests, answers)"
)
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
_MODEL_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")  # those that PyTorch reads
_FAULTS = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL")
_WINDOWS_FAULTS = {
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC0000094: "division by zero",
    0xC00000FD: "stack overflow",
    0xC0000374: "heap corruption",
    0xC0000409: "abort",
}


class _LostError(Exception):
    """A worker has died, or has been killed for hanging."""

    def __init__(self, failure: Failure, *, from_outside: bool = False) -> None:
        self.failure, self.from_outside = failure, from_outside


def _crash(status: int) -> Failure:
    """A fault will recur with the same file. A kill, as for want of memory, may not."""
    name = signal.Signals(-status).name if -status in set(signal.Signals) else _WINDOWS_FAULTS.get(status)
    is_fault = name in _FAULTS or status in _WINDOWS_FAULTS
    return Failure(f"the decoder crashed ({name or f'exit status {status}'})", lasting=is_fault)


class _Worker:
    def __init__(self, model_threads: int) -> None:
        self.warm = False
        self.encoder: EncoderSpec | None = None
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-P", "-c", _START, json.dumps(list(map(str, sys.path)))]
        pipe, threads = subprocess.PIPE, _ONE_THREAD | dict.fromkeys(_MODEL_THREADS, str(model_threads))
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=self._errors, env=os.environ | threads
        )
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as answers, suppress(Exception):  # a dying process may leave half a message
            while True:
                self._answers.put(pickle.load(answers))
        self._answers.put(None)

    def ask(self, request: bool | list[Any]) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # `answer` reports a worker that has died
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def answer(self, patience_seconds: int) -> Any:
        for _ in range(patience_seconds):  # counted in turns, so that a suspended job or laptop has not hung
            with suppress(queue.Empty):
                if (answer := self._answers.get(timeout=1)) is not None:
                    return answer
                failure = _crash(self._process.wait())
                raise _LostError(failure, from_outside=not failure.lasting)
        raise _LostError(Failure(f"the decoder gave nothing for {patience_seconds} seconds", lasting=False))

    def last_words(self) -> str:
        with suppress(ValueError, IndexError):
            self._errors.seek(0)
            return self._errors.read().decode(errors="replace").strip().splitlines()[-1]
        return "it said nothing"

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        self._errors.close()
        with suppress(OSError):
            self._process.stdin.close()


class Workers:
    """As many processes as there are threads that call `analyse` or `call` at once."""

    def __init__(self, *, analysing: bool = True, model_threads: int = 1) -> None:
        """Workers that are not `analysing` start without the compiled loops. An encoder may use `model_threads`."""
        self._analysing, self._model_threads = analysing, model_threads
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._lock, self._compiling = threading.Lock(), threading.Lock()
        self._closed = False

    def start(self, count: int) -> None:
        """Have so many processes begin their imports now."""
        with self._lock:
            self._idle += [_Worker(self._model_threads) for _ in range(count)]
            self._all.update(self._idle)

    def analyse(self, jobs: Sequence[Job], beat: Callable[[str, float], None] | None = None) -> list[Outcome]:
        """An outcome for each job. `beat` is told now and then what share of a long file has been read."""
        return self._outcomes(jobs, beat)

    def call(self, work: Callable[[], Result], patience_seconds: int | None = None) -> Result | Failure:
        """Run `work`, which can be pickled, in a worker. It must not raise, nor return None or a float."""
        return cast(Result | Failure, self._outcomes([work], None, patience_seconds)[0])

    def _outcomes(
        self, jobs: Sequence[Any], beat: Callable[[str, float], None] | None, patience_seconds: int | None = None
    ) -> list[Any]:
        outcomes: list[Any] = []
        retried = None
        while len(outcomes) < len(jobs):
            worker = self._take()
            if isinstance(jobs[0], Job) and jobs[0].encoder not in (None, worker.encoder):
                self._load(worker, jobs[0].encoder)
            try:
                worker.ask(list(jobs[len(outcomes) :]))
                while len(outcomes) < len(jobs):
                    answer = worker.answer(patience_seconds or PATIENCE_SECONDS)
                    if not isinstance(answer, float):
                        outcomes.append(answer)
                    elif beat:
                        beat(jobs[len(outcomes)].path, answer)
                self._idle.append(worker)
            except _LostError as lost:
                self._discard(worker)
                if lost.from_outside and retried != len(outcomes):  # the file may not be to blame
                    retried = len(outcomes)
                else:
                    outcomes.append(lost.failure)
        return outcomes

    def _take(self, tries: int = 2) -> _Worker:
        with self._lock:
            if self._closed:
                raise EarmarkError("Indexing was stopped.")
            worker = self._idle.pop() if self._idle else _Worker(self._model_threads)
            self._all.add(worker)
        try:
            if self._analysing and not worker.warm:
                self._warm_up(worker)
        except _LostError:
            words = worker.last_words()
            self._discard(worker)
            if tries == 1:
                raise EarmarkError(f"A worker process could not start: {words}") from None
            return self._take(tries - 1)
        return worker

    def _warm_up(self, worker: _Worker) -> None:
        """On a first run one worker compiles, and the others then load what it has cached."""
        worker.ask(False)
        if not worker.answer(START_SECONDS):
            from earmark.compiled import announce_compiling  # Numba need not be loaded before a worker has started

            with self._compiling:
                announce_compiling()
                worker.ask(True)
                worker.answer(START_SECONDS)
        worker.warm = True

    def _load(self, worker: _Worker, encoder: EncoderSpec) -> None:
        """A model that cannot be loaded ends the run, since every file would fail alike."""
        worker.ask([partial(spec_or_error, encoder.origin)])
        try:
            found = worker.answer(START_SECONDS)
        except _LostError:
            found = f"A worker process died as it loaded the encoder ({worker.last_words()}). Try fewer --jobs."
        if found != encoder:
            self._discard(worker)
            changed = f"The encoder {encoder.origin.name} has changed its rate, window or size, and not its version."
            raise ModelError(found if isinstance(found, str) else changed)
        worker.encoder = encoder

    def _discard(self, worker: _Worker) -> None:
        with self._lock:
            self._all.discard(worker)
        worker.stop()

    def close(self) -> None:
        """End every process now, at work or not."""
        with self._lock:
            self._closed = True
        for worker in list(self._all):
            self._discard(worker)
