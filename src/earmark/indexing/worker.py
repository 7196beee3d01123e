"""What a worker process runs: requests arrive on one pipe, and answers leave on another."""

import gc
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from numba.core import event

from earmark.analysis import analyse, by_extractor, extractors_of
from earmark.arrays import Floats
from earmark.audio import LONGEST_SECONDS, RATE, SoundTrack
from earmark.audio.decoder import Decoder, read
from earmark.cores import pipelined
from earmark.encoders import ENCODER
from earmark.encoders.stored import RecordingEncoding
from earmark.errors import AudioError, ModelError
from earmark.indexing.jobs import Backfill, Job, KnownTrack, Outcome
from earmark.indexing.pool import Workers
from earmark.indexing.report import Failure
from earmark.storage.catalogue import ONLY_TRACK, UNKNOWN_TRACK
from earmark.storage.identity import digest, glimpse
from earmark.storage.registry import Extracted
from earmark.storage.writer import Analysed

_BEAT_SECONDS = 0.25
_SEEK_ERROR_SECONDS = 0.01


def analyse_file(job: Job, beat: Callable[[float], None]) -> Outcome:
    """Decode and analyse one file. `beat` is told now and then what share of it has been read."""
    try:
        with closing(Workers()) as helpers:
            helpers.start(job.helpers)
            file = _FileAnalysis(job, beat, helpers)
            return (file.backfill() if job.known else None) or file.all_tracks()
    except AudioError as error:
        return Failure(error.cause, lasting=not isinstance(error.__cause__, OSError))
    except ModelError as error:
        return Failure(str(error).removesuffix("."), lasting=False)
    except OSError as error:
        return Failure(f"it cannot be read ({error.strerror or error})", lasting=False)
    except Exception as error:  # whatever one file brings about, the others are indexed
        return Failure(f"its analysis failed ({error!r})", lasting=False)


class _FileAnalysis:
    def __init__(self, job: Job, beat: Callable[[float], None], helpers: Workers) -> None:
        self._job, self._beat, self._last_beat, self._helpers = job, beat, time.monotonic(), helpers
        self._tracks_done, self._share = 0, 0.0

    def all_tracks(self) -> list[Analysed]:
        """Every sound track that can be decoded, the default one first. The others are named in a warning."""
        decoder = self._decoder(None)
        default = self._attempt(decoder)
        found = {decoder.track: default} | self._other_tracks(decoder)
        if not any(isinstance(one, Analysed) for one in found.values()):
            raise cast(AudioError, default)
        first, *others = (one for one in found.values() if isinstance(one, Analysed))
        warning = "; ".join(filter(None, [first.warning, *_left_out(found)])) or None
        return [replace(first, warning=warning, is_default=first is default), *others]

    def backfill(self) -> Backfill | None:
        """None if the file is no longer the indexed sound, so that new rows would not line up with the stored ones."""
        analyses, tracks, others = dict[int, Mapping[str, Extracted]](), {}, dict[int, Analysed | AudioError]()
        for known in self._job.known:
            track = known.track if known.track > 0 else None
            decoder, must_decode = self._decoder(track), bool(known.lacks) or known.is_doubtful
            if not must_decode and known.track == UNKNOWN_TRACK:
                decoder = self._decoder(track, start=max(known.seconds - 1, 0), end=known.seconds + 1)
                if must_decode := not _ends_as_indexed(decoder, known):
                    decoder = self._decoder(track)
            if must_decode:
                if self._identity[1] != self._job.digest:
                    return None
                analysed = self._analyse(decoder, known.lacks)
                if (analysed.seconds, analysed.gaps) != (known.seconds, known.gaps):  # read by another decoder
                    return None
                analyses |= {known.recording: analysed.analyses} if known.lacks else {}
            if known.track == UNKNOWN_TRACK:
                if decoder.tracks > 1 and self._identity[1] != self._job.digest:
                    return None
                tracks[known.recording], others = _track(decoder), self._other_tracks(decoder)
        added = [one for one in others.values() if isinstance(one, Analysed)]
        return Backfill(analyses, tracks, added, "; ".join(_left_out(others)) or None)

    def _other_tracks(self, decoder: Decoder) -> dict[int, Analysed | AudioError]:
        numbers = (number for number in range(1, decoder.tracks + 1) if number != decoder.track)
        return {number: self._attempt(self._decoder(number)) for number in numbers}

    def _decoder(self, track: int | None, *, start: float | None = None, end: float | None = None) -> Decoder:
        sound = SoundTrack(self._job.path, track)
        return Decoder(sound, start=start, end=end, treble=True, shorten_gaps=True, alive=self._alive)

    @cached_property
    def _identity(self) -> tuple[int, bytes]:
        """The file's glimpse and digest. They are taken before it is decoded, so that an edit meanwhile shows later."""
        return glimpse(self._job.path), digest(self._job.path, self._alive)

    def _attempt(self, decoder: Decoder) -> Analysed | AudioError:
        """One track's fault costs only that track. A read error may pass, so it fails the file until the next run."""
        try:
            return self._analyse(decoder, list(self._job.versions))
        except AudioError as error:
            if isinstance(error.__cause__, OSError):
                raise
            return error

    def _analyse(self, decoder: Decoder, names: Sequence[str]) -> Analysed:
        extractors = extractors_of({name: self._job.versions[name] for name in names})
        glimpsed, digested = self._identity
        spec = self._job.encoder if ENCODER in names else None
        decoder.set_listener(encoding := RecordingEncoding(spec, self._alive) if spec else None)
        analysis = analyse(self._chunks(decoder), extractors, decoder.treble, spread=self._spread)
        analyses = by_extractor(analysis.tables, extractors)
        if spec and encoding:
            analyses |= by_extractor({ENCODER: encoding.table()}, [spec])
        self._tracks_done += 1
        return Analysed(
            seconds=analysis.seconds + decoder.left_out_seconds,
            gaps=decoder.gaps,
            analyses=analyses,
            facts=decoder.facts,
            glimpse=glimpsed,
            digest=digested,
            warning="; ".join(decoder.warnings) or None,
            track=_track(decoder),
            is_default=False,
        )

    def _spread(self, work: Callable[[Any], Any], blocks: Iterable[Any]) -> Iterator[Any]:
        """Threads would gain little, as an analysis is many short NumPy calls that hold the GIL."""

        def in_helper(block: Any) -> Any:
            outcome = self._helpers.call(partial(work, block))
            # A block that killed its helper is analysed here, where an exception is reported with its cause.
            return work(block) if isinstance(outcome, Failure) else outcome

        return pipelined(in_helper if self._job.helpers else work, blocks, self._job.helpers)

    def _chunks(self, decoder: Decoder) -> Iterator[Floats]:
        samples = 0
        for chunk in decoder:
            is_too_long = not samples and decoder.stated_seconds > LONGEST_SECONDS and self._passes_the_limit(decoder)
            samples += len(chunk)
            if is_too_long or samples / RATE + decoder.left_out_seconds > LONGEST_SECONDS:
                raise AudioError(decoder.name, f"it is longer than {LONGEST_SECONDS // 3600} hours; split it")
            self._share = (self._tracks_done + decoder.share_read) / decoder.tracks
            self._alive()
            yield chunk

    def _passes_the_limit(self, decoder: Decoder) -> bool:
        """A header's length may be wrong, so a seek confirms it. That spares analysing 64 hours in vain."""
        with suppress(AudioError):
            return any(map(len, self._decoder(decoder.track, start=LONGEST_SECONDS, end=LONGEST_SECONDS + 1)))
        return False

    def _alive(self) -> None:
        if time.monotonic() - self._last_beat > _BEAT_SECONDS:
            self._last_beat = time.monotonic()
            self._beat(self._share)


def _ends_as_indexed(ending: Decoder, known: KnownTrack) -> bool:
    """Version 0.1.0 stopped early in some files. Decoding from a second before the indexed end shows whether it did."""
    with suppress(AudioError):
        return abs(sum(map(len, ending)) / RATE - min(known.seconds, 1)) < _SEEK_ERROR_SECONDS
    return False


def _left_out(tracks: Mapping[int, Analysed | AudioError]) -> list[str]:
    return [f"sound track {n} is left out: {one.cause}" for n, one in tracks.items() if isinstance(one, AudioError)]


def _track(decoder: Decoder) -> int:
    return decoder.track if decoder.tracks > 1 else ONLY_TRACK


class _NotCompiledError(BaseException):
    """It passes the handlers inside Numba, because it is no `Exception`."""


class _Refusal(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        raise _NotCompiledError

    def on_end(self, ended: Any) -> None:
        """Never called, because `on_start` stops the compiler."""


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


def serve(requests_fd: int, answers_fd: int) -> None:
    """Answer requests until the parent closes the pipe, or dies."""
    requests: queue.SimpleQueue[bool | list[Job | Callable[[], object]]] = queue.SimpleQueue()
    asked, answers = os.fdopen(requests_fd, "rb"), os.fdopen(answers_fd, "wb")

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(asked))
        finally:
            os._exit(0)

    def send(answer: object) -> None:
        pickle.dump(answer, answers, protocol=5)
        answers.flush()

    gc.freeze()
    gc.enable()
    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = requests.get()
        if isinstance(request, bool):
            send(_warm_up(request))
        else:
            for job in request:
                send(analyse_file(job, send) if isinstance(job, Job) else job())
