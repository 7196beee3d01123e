"""Decoding an upload in a worker process, to WAV files that the server can read with no risk of a crash."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import soundfile

from earmark.arrays import Floats
from earmark.audio.decoder import Decoder, read
from earmark.errors import AudioError
from earmark.indexing.pool import Workers
from earmark.indexing.report import Failure

Result = TypeVar("Result")

PLAYED_RATES = 8_000, 48_000  # every browser plays these
FULL_LENGTH_RATE = 384_000  # at a higher rate, the limit on length shrinks in proportion, which bounds the disk used
_PAST_SECONDS = 0.1


@dataclass(frozen=True)
class Transcoded:
    """What was found in an upload, as far as it was decoded."""

    seconds: float
    rate: int
    channels: int


def in_worker(workers: Workers, name: str, work: Callable[[], Result]) -> Result:
    """The result of `work`. Whatever goes wrong there, a crash or a hang included, is an `AudioError` about `name`."""
    outcome = workers.call(partial(_attempt, work))
    if isinstance(outcome, Failure):
        raise AudioError(name, outcome.reason)
    return outcome


def _attempt(work: Callable[[], Result]) -> Result | Failure:
    try:
        return work()
    except AudioError as error:
        return Failure(error.cause, lasting=True)
    except Exception as error:
        return Failure(f"its decoding failed ({error!r})", lasting=False)


def longest_seconds(limit_seconds: float, rate: int) -> float:
    """The limit on length for sound at that rate."""
    return limit_seconds * min(FULL_LENGTH_RATE / rate, 1)


def has_sound_past(source: Path, seconds: float) -> bool:
    """False also for a file that cannot be read yet: some formats need their end."""
    try:
        return len(read(source, start=seconds, end=seconds + _PAST_SECONDS)) > 0
    except AudioError:
        return False


def transcode(source: Path, mono: Path, stereo: Path | None, limit_seconds: float) -> Transcoded:
    """Write the samples that a search of `source` would analyse to `mono`, as floats at the file's own rate.

    If `source` has several channels, write it to `stereo` as it is played. Decoding stops soon after the limit.
    """
    decoder = Decoder(source, end=limit_seconds + _PAST_SECONDS, rate=None)
    chunks = iter(decoder)
    first, facts = next(chunks), decoder.facts
    longest = longest_seconds(limit_seconds, facts.rate)
    seconds = _write(mono, chain([first], chunks), facts.rate, 1, "FLOAT", longest)
    if stereo and facts.channels > 1 and seconds <= longest:
        rate = int(np.clip(facts.rate, *PLAYED_RATES))
        played = (chunk.clip(-1, 1) for chunk in Decoder(source, rate=rate).in_channels(2))
        _write(stereo, played, rate, 2, "PCM_16", longest)
    return Transcoded(seconds, facts.rate, facts.channels)


def _write(path: Path, chunks: Iterator[Floats], rate: int, channels: int, depth: str, longest: float) -> float:
    """The seconds that were written, which pass `longest` by at most one chunk."""
    frames = 0
    with soundfile.SoundFile(path, "w", rate, channels, depth, format="WAV") as wave:
        for chunk in chunks:
            wave.write(chunk)
            if (frames := frames + len(chunk)) > longest * rate:
                break
    return frames / rate
