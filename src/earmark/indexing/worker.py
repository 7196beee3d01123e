"""What a worker process runs: requests arrive on its standard input, and answers leave on its standard output."""

import gc
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numba.core import event

from earmark.analysis import analyse
from earmark.arrays import Floats
from earmark.audio import RATE
from earmark.audio.decoder import Decoder, read
from earmark.errors import AudioError
from earmark.indexing.report import Failure
from earmark.storage.compaction import PART_SECONDS
from earmark.storage.identity import digest, glimpse
from earmark.storage.writer import Analysed

_BEAT_SECONDS = 0.25


def analyse_file(path: str, beat: Callable[[float], None]) -> Analysed | Failure:
    """Decode and analyse one file. `beat` is told now and then what share of it has been read."""
    decoder, last_beat = Decoder(path), time.monotonic()

    def alive(share: float = 0.0) -> None:
        nonlocal last_beat
        if time.monotonic() - last_beat > _BEAT_SECONDS:
            last_beat = time.monotonic()
            beat(share)

    def chunks() -> Iterator[Floats]:
        samples = 0
        for chunk in decoder:
            if (samples := samples + len(chunk)) > PART_SECONDS * RATE:
                raise AudioError(path, f"it is longer than {PART_SECONDS // 3600} hours; split it")
            alive(decoder.share_read)
            yield chunk

    try:
        glimpsed, digested = glimpse(path), digest(path, alive)  # first, so that an edit meanwhile shows later
        analysis = analyse(chunks())
    except AudioError as error:
        return Failure(error.cause, lasting=not isinstance(error.__cause__, OSError))
    except OSError as error:
        return Failure(f"it cannot be read ({error.strerror or error})", lasting=False)
    except Exception as error:  # whatever one file brings about, the others are indexed
        return Failure(f"its analysis failed ({error!r})", lasting=False)
    warning = "; ".join(decoder.warnings) or None
    return Analysed(**vars(analysis), facts=decoder.facts, warning=warning, glimpse=glimpsed, digest=digested)


class _NotCompiledError(BaseException):
    """It passes the handlers inside Numba, because it is no `Exception`."""


class _Refusal(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        raise _NotCompiledError

    def on_end(self, ended: Any) -> None:
        """No compilation gets this far."""


def _warm_up(may_compile: bool) -> bool:
    """Load the compiled loops by using them. False if they are not in the cache, and `may_compile` is not set."""
    noise = np.random.default_rng(0).normal(size=(RATE // 2, 2))
    try:
        with nullcontext() if may_compile else event.install_listener("numba:compile", _Refusal()):
            analyse([read((noise, RATE))])
    except _NotCompiledError:
        return False
    gc.freeze()  # Numba's objects are many, and need not be looked over again
    return True


def serve(answers_fd: int) -> None:
    """Answer requests until the parent closes the pipe, or dies."""
    requests: queue.SimpleQueue[bool | list[str]] = queue.SimpleQueue()
    answers = os.fdopen(answers_fd, "wb")

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    def send(answer: object) -> None:
        pickle.dump(answer, answers, protocol=5)
        answers.flush()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = requests.get()
        if isinstance(request, bool):
            send(_warm_up(request))
        else:
            for path in request:
                send(analyse_file(path, send))
