"""Passages that people have judged: naming them by their content, keeping their sound, and finding them again."""

import io
from collections.abc import Iterable

import numpy as np
import soundfile

from earmark.arrays import Floats
from earmark.audio.decoder import read
from earmark.errors import SilentClipError
from earmark.features.measured import decibels
from earmark.features.stretches import is_silent
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot
from earmark.storage.user_stores import Side, UserStore
from earmark.web.services.sources import Playable
from earmark.web.services.waveforms import frame_power


def side_of(source: Playable, start: float, end: float) -> Side:
    """A passage by its content, and to the millisecond."""
    first, last = source.bounds(round(start, 3), round(end, 3))
    place = (source.recording.id, source.path) if source.recording else ()
    return Side(source.digest, first, last, *place)


def keep_sound(store: UserStore, source: Playable, side: Side, *, end: float, rate: int) -> None:
    """Keep the passage up to `end` as mono FLAC, unless the store has it already."""
    if store.sound_of(side).exists():
        return
    if is_silent(decibels(frame_power(source, side.start, end))):
        raise SilentClipError(source.name, "that passage is silent, so nothing could be learnt from it")
    soundfile.write(flac := io.BytesIO(), kept_samples(source, side.start, end, rate), rate, "PCM_24", format="FLAC")
    store.keep_sound(side, flac.getvalue())


def kept_samples(source: Playable, start: float, end: float, rate: int) -> Floats:
    """Those seconds as they are kept: turned down if they would clip."""
    with source.opened() as file:
        samples = read(file, start=start, end=end, rate=rate)
    return np.asarray(samples / max(np.abs(samples).max(), 1))


def recordings_now(snapshot: Snapshot, sides: Iterable[Side]) -> dict[Side, Recording]:
    """The recording that now holds each side's sound. Of identical files it is the one that was judged, if possible."""
    sides, holders = list(sides), dict[bytes, list[Recording]]()
    for recording in snapshot.recordings_with(side.digest for side in sides):
        holders.setdefault(recording.sound_digest, []).append(recording)
    return {
        side: max(holders[side.digest], key=lambda one: (one.path == side.path, one.id == side.recording))
        for side in sides
        if side.digest in holders
    }


def fits_a_table(recording: Recording) -> bool:
    """Not every table can name a sound track, and none a file whose name is not UTF-8."""
    name = str(recording.path)
    return recording.is_default and name.encode(errors="replace").decode() == name
