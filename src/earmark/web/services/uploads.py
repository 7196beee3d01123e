"""Clips that arrive in pieces, held to their limits as they do, and the shelf on which the latest ones wait."""

import re
import tempfile
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Self

import numpy as np

from earmark.arrays import Floats
from earmark.audio import RATE, Facts
from earmark.audio.decoder import Decoder, read
from earmark.errors import AudioError
from earmark.storage.identity import digest
from earmark.web.services.sources import Playable, UnknownSourceError, named, power_of

_FIRST_PROBE_BYTES = 1 << 21  # a smaller upload is over before a look at its length would be
_PAST_SECONDS = 0.1
_SHELF_CLIPS, _SHELF_BYTES = 100, 10**9


@dataclass(frozen=True)
class Limits:
    """The most that an upload may have."""

    upload_bytes: int = 200_000_000
    clip_seconds: float = 600


class TooLargeError(AudioError):
    """An upload is over a limit."""


class Upload:
    """A temporary file in `folder`, deleted at the end of a `with` block. `size` is what the sender announced."""

    def __init__(self, name: str, folder: Path, limits: Limits, size: int = 0) -> None:
        self.name, self._limits = name, limits
        self._check_size(size)
        self._size, self._next_probe = 0, _FIRST_PROBE_BYTES
        # Formats with no header are known by their suffix. Nothing else of the name reaches the disk.
        suffix = PurePath(name).suffix if re.fullmatch(r"\.\w{1,5}", PurePath(name).suffix, re.ASCII) else ""
        self._file = tempfile.NamedTemporaryFile(suffix=suffix, dir=folder, delete=False)  # noqa: SIM115
        self.path = Path(self._file.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self.path.unlink(missing_ok=True)

    def write(self, piece: bytes) -> bool:
        """Add a piece, and say whether it is time to `probe`: each time that the size has doubled."""
        self._size += len(piece)
        self._check_size(self._size)
        self._file.write(piece)
        return self._size >= self._next_probe

    def probe(self) -> None:
        """Refuse an upload that has sound past the limit already. Some formats cannot be read before their end."""
        self._next_probe = 2 * self._size
        self._file.flush()
        past = 0
        with suppress(AudioError):
            past = len(read(self.path, start=self._limits.clip_seconds, end=self._limits.clip_seconds + _PAST_SECONDS))
        if past:
            raise self._too_long()

    def finish(self) -> tuple[Floats, Facts]:
        """The sound. Decoding stops at the limit, whatever length the file claims."""
        self._file.close()
        if not self._size:
            raise AudioError(self.name, "it is empty. Send the bytes of an audio file as the body of the request.")
        with named(self.name):
            decoder = Decoder(self.path, end=self._limits.clip_seconds + _PAST_SECONDS)
            samples = np.concatenate(list(decoder))
        if len(samples) > self._limits.clip_seconds * RATE:
            raise self._too_long()
        return samples, decoder.facts

    def _check_size(self, size: int) -> None:
        if size > self._limits.upload_bytes:
            raise self._over(f"larger than {self._limits.upload_bytes / 1e6:g} MB")

    def _too_long(self) -> TooLargeError:
        return self._over(f"longer than {self._limits.clip_seconds / 60:g} minutes")

    def _over(self, limit: str) -> TooLargeError:
        return TooLargeError(
            self.name, f"an upload may not be {limit}. Cut it, or index it and pick it from the library."
        )


class UploadStore:
    """The uploads that were used last, in `folder`. A clip's id is the digest of its bytes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._clips: OrderedDict[str, tuple[Playable, int]] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, upload: Upload) -> Playable:
        """Take over a whole upload, and let the oldest ones go if the shelf is full."""
        samples, facts = upload.finish()
        power = power_of([samples])
        content = digest(upload.path)
        clip = Playable(
            name=upload.name,
            path=self.folder / f"{content.hex()}{upload.path.suffix}",
            seconds=len(samples) / RATE,
            rate=facts.rate,
            channels=facts.channels,
            digest=content,
            power=lambda frames: power[frames],
        )
        with self._lock:
            if content.hex() in self._clips:
                self._clips.pop(content.hex())[0].path.unlink(missing_ok=True)
            self._clips[content.hex()] = clip, upload.path.replace(clip.path).stat().st_size
            while len(self._clips) > _SHELF_CLIPS or sum(size for _, size in self._clips.values()) > _SHELF_BYTES:
                self._clips.popitem(last=False)[1][0].path.unlink(missing_ok=True)
        return clip

    def __getitem__(self, clip: str) -> Playable:
        with self._lock:
            if clip not in self._clips:
                raise UnknownSourceError("The server no longer has that clip. Choose or record it again.")
            self._clips.move_to_end(clip)
            return self._clips[clip][0]
