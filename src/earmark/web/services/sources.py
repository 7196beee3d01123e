"""What can be drawn, heard, searched for and rated: a recording, or a clip that was uploaded."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.arrays import Array, Floats
from earmark.audio import PathName
from earmark.audio.decoder import Decoder
from earmark.errors import AudioError, EarmarkError
from earmark.features.blocks import HOP, HOP_SECONDS
from earmark.features.stored import decoded
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot


class UnknownSourceError(EarmarkError):
    """No recording or clip has that id."""


class AbsentFileError(AudioError):
    """A recording's file is not as it was indexed."""


@dataclass(frozen=True, kw_only=True)
class Playable:
    """A file of sound, and what is known of it without decoding."""

    name: str
    path: Path
    seconds: float
    rate: int
    channels: int
    digest: bytes
    power: Callable[[slice], Array]
    """The mean square of each of these frames."""
    recording: Recording | None = None
    stereo: Path | None = None
    """What is played of an upload with several channels, whose `path` is mono."""

    @property
    def sound(self) -> PathName:
        """The file, and which of its sound tracks."""
        return self.recording.sound if self.recording else self.path

    def bounds(self, start: float | None, end: float | None) -> tuple[float, float]:
        """The seconds that `start` and `end` mean here: all by default, and never past the end."""
        first, last = start or 0.0, self.seconds if end is None else min(end, self.seconds)
        if first >= self.seconds:
            raise AudioError(self.name, f"the start, {first:g} s, is past its end, at {self.seconds:g} s")
        if first >= last:
            raise AudioError(self.name, f"the end, {last:g} s, must come after the start, {first:g} s")
        return first, last

    @contextmanager
    def opened(self) -> Iterator[PathName]:
        """The file to decode. A recording's is given only while it is the file that was indexed."""
        if self.recording and not self.recording.is_current():
            way_out = "Plug its drive in, or run `earmark index` to bring the library up to date."
            raise AbsentFileError(self.name, f"the file has gone or changed since it was indexed. {way_out}")
        with named(self.name):
            yield self.sound


@contextmanager
def named(name: str) -> Iterator[None]:
    """Errors about sound call it `name`, and not by the temporary file or the array that holds it."""
    try:
        yield
    except AudioError as error:
        error.name = name
        raise


def power_of(chunks: Iterable[Floats]) -> Floats:
    """The mean square of each frame of a sound. A last frame that is not full is padded with silence."""
    sums, rest = [], np.empty(0, np.float32)
    for chunk in chunks:
        squares = np.concatenate([rest, chunk**2])
        whole, rest = np.split(squares, [len(squares) // HOP * HOP])
        sums.append(whole.reshape(-1, HOP).sum(axis=1))
    sums += [rest.sum(keepdims=True)] if len(rest) else []
    return np.asarray(np.concatenate(sums) / HOP, np.float32)


def find_recording(snapshot: Snapshot, number: int) -> Recording:
    """The recording with that id."""
    if (recording := snapshot.recordings([number]).get(number)) is None:
        raise UnknownSourceError(f"The library has no recording {number}. It may have been removed, or have changed.")
    return recording


def recording_source(snapshot: Snapshot, number: int) -> Playable:
    """The recording with that id. If it has its frames, its power needs no decoding, nor even the file."""
    recording = find_recording(snapshot, number)

    def power(frames: slice) -> Array:
        if "frames" in (tables := snapshot.tables(number)):
            rows = recording.gaps.stored_rows(frames, HOP_SECONDS, len(tables["frames"]))
            return 10 ** (decoded(tables["frames"][rows], "energy")[:, 0] / 10)
        with source.opened() as file:
            return power_of(Decoder(file, start=frames.start * HOP_SECONDS, end=frames.stop * HOP_SECONDS))

    source = Playable(
        name=str(recording.path),
        path=recording.path,
        seconds=recording.seconds,
        rate=recording.rate,
        channels=recording.channels,
        digest=recording.sound_digest,
        power=power,
        recording=recording,
    )
    return source
