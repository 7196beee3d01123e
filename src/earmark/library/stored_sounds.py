"""What the library holds of a recording, in place of its audio."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.analysis import WINDOWS, analyse
from earmark.arrays import Array, Arrays, Floats, unit
from earmark.audio import Clip, PathName
from earmark.audio.decoder import Decoder, clip_name
from earmark.audio.gaps import Gaps
from earmark.clips import Sound
from earmark.features.blocks import STEP_SECONDS
from earmark.features.stored import decoded
from earmark.features.stretches import TABLES, Stretches, is_silent
from earmark.features.windows.inputs import WINDOW_STEPS
from earmark.features.windows.stored import DIMENSIONS, at_steps, weights_of
from earmark.library.queries import Example
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class WindowVectors:
    """What one sound is made of, every 240 ms. The embedding of a range is `weights @ vectors` over its rows."""

    path: Path | None
    """None for samples and for an open file."""
    track: int | None
    times: Array
    """The middle of each window, in seconds: (windows,)."""
    vectors: Floats
    """Of length 1, for cosine distances: (windows, 56)."""
    weights: Floats
    """The loudness of each window's foreground, times the network's confidence. Silence has 0: (windows,)."""


def recording_of(snapshot: Snapshot, clip: Clip) -> Recording | None:
    """The recording that a clip names, if the library has it."""
    return snapshot.recording_at(clip) if isinstance(clip, str | os.PathLike) else None


def current_tables(snapshot: Snapshot, recording: Recording | None) -> Arrays:
    """A recording's tables, unless its file has changed since. A file that is out of reach has not."""
    usable = recording and (recording.is_current() or not recording.path.exists())
    return snapshot.tables(recording.id) if recording and usable else {}


def stored_steps(recording: Recording, start: float, end: float) -> tuple[int, int]:
    """The steps of a recording's tables that hold those seconds of it."""
    first, stop = (round(recording.gaps.stored(seconds) / STEP_SECONDS, 6) for seconds in (start, end))
    return math.floor(first), math.ceil(stop)


def stored_sound(snapshot: Snapshot, recording: Recording, example: Example) -> Sound | None:
    """None if the library lacks an analysis, or the range holds nothing. Decoding then gives the sound or the error."""
    tables = current_tables(snapshot, recording)
    start, end = example.start or 0, min(math.inf if example.end is None else example.end, recording.seconds)
    if not tables.keys() >= {*TABLES, "windows"} or not 0 <= start < end:
        return None
    first, stop = stored_steps(recording, start, end)
    steps = np.arange(first, min(stop, len(tables["chroma"])))
    if not len(steps):
        return None
    part = Stretches.cut({name: tables[name] for name in TABLES}, steps[:1], steps[-1:] + 1)
    if is_silent(decoded(part.tables["frames"], "energy")):
        return None
    whole = Stretches({**part.tables, "embedding": at_steps(tables["windows"], steps)}, part.offsets)
    return Sound.of(clip_name(example.clip), recording.gaps.played(first * STEP_SECONDS), whole)


def recordings_under(snapshot: Snapshot, under: PathName | None) -> list[Clip]:
    """In order of path. One that has no window vectors yet is left out, as it is in a search by them."""
    ids = [number for part in snapshot.parts(under) for number in part.ids[part.having(WINDOWS.name).wanted]]
    return [one.sound for one in sorted(snapshot.recordings(ids).values(), key=lambda one: (one.path, one.track or 0))]


def vectors(snapshot: Snapshot, clip: Clip) -> WindowVectors:
    """See `Library.vectors`."""
    recording = recording_of(snapshot, clip)
    rows = current_tables(snapshot, recording).get("windows")
    gaps = recording.gaps if recording and rows is not None else Gaps()
    if rows is None:
        decoder = Decoder(clip, treble=True)
        rows = analyse(decoder, [WINDOWS], decoder.treble).tables["windows"]
    middles = (np.arange(len(rows)) + 0.5) * WINDOW_STEPS * STEP_SECONDS
    return WindowVectors(
        path=recording.path if recording else Path(clip) if isinstance(clip, str | os.PathLike) else None,
        track=recording.track if recording else getattr(clip, "track", None),
        times=np.array([gaps.played(middle) for middle in middles.tolist()]),
        vectors=unit(rows[:, :DIMENSIONS].astype(np.float32)),
        weights=weights_of(rows),
    )
