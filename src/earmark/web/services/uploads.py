"""Clips that arrive in pieces, held to their limits as they do, and the shelf on which the latest ones wait."""

import re
import shutil
import tempfile
import threading
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import Self

from earmark.audio.decoder import Decoder
from earmark.errors import AudioError
from earmark.indexing.pool import Workers
from earmark.storage.identity import digest
from earmark.web.services.sources import Playable, UnknownSourceError, power_of
from earmark.web.services.transcoding import Transcoded, has_sound_past, in_worker, longest_seconds, transcode

_FIRST_PROBE_BYTES = 1 << 21  # a smaller upload is over before a look at its length would be
_SHELF_CLIPS, _SHELF_BYTES = 100, 10**9


@dataclass(frozen=True)
class Limits:
    """The most that an upload may have."""

    upload_bytes: int = 200_000_000
    clip_seconds: float = 600


class TooLargeError(AudioError):
    """An upload is over a limit."""


class Upload:
    """Temporary files in `folder`, deleted at the end of a `with` block. `size` is what the sender announced.

    `path` has the bytes that were sent, and only `decoders` decode it. The server reads `mono` and `stereo`.
    """

    def __init__(self, name: str, folder: Path, limits: Limits, decoders: Workers, size: int = 0) -> None:
        self.name, self._limits, self._decoders = name, limits, decoders
        self._check_size(size)
        self._size, self._next_probe = 0, _FIRST_PROBE_BYTES
        # Formats with no header are known by their suffix. Nothing else of the name reaches the disk.
        suffix = PurePath(name).suffix if re.fullmatch(r"\.\w{1,5}", PurePath(name).suffix, re.ASCII) else ""
        own = Path(tempfile.mkdtemp(dir=folder))
        self.path, self.mono, self.stereo = own / f"sent{suffix}", own / "mono.wav", own / "stereo.wav"
        self._file = self.path.open("wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        shutil.rmtree(self.path.parent, ignore_errors=True)

    def write(self, piece: bytes) -> bool:
        """Add a piece, and say whether it is time to `probe`: each time that the size has doubled."""
        self._size += len(piece)
        self._check_size(self._size)
        self._file.write(piece)
        return self._size >= self._next_probe

    def probe(self) -> None:
        """Refuse an upload that has sound past the limit already."""
        self._next_probe = 2 * self._size
        self._file.flush()
        if in_worker(self._decoders, self.name, partial(has_sound_past, self.path, self._limits.clip_seconds)):
            raise self._too_long(self._limits.clip_seconds)

    def finish(self, *, to_play: bool = False) -> Transcoded:
        """Write `mono`, and with `to_play` also `stereo`. Decoding stops at the limit, whatever the file claims."""
        self._file.close()
        if not self._size:
            raise AudioError(self.name, "the file is empty")
        work = partial(transcode, self.path, self.mono, self.stereo if to_play else None, self._limits.clip_seconds)
        sound = in_worker(self._decoders, self.name, work)
        if sound.seconds > (longest := longest_seconds(self._limits.clip_seconds, sound.rate)):
            raise self._too_long(longest)
        return sound

    def _check_size(self, size: int) -> None:
        if size > self._limits.upload_bytes:
            raise self._over(f"larger than {self._limits.upload_bytes / 1e6:g} MB")

    def _too_long(self, seconds: float) -> TooLargeError:
        return self._over(f"longer than {seconds / 60:.3g} minutes")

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
        """Take over the sound of a whole upload, and let the oldest ones go if the shelf is full."""
        sound = upload.finish(to_play=True)
        power, content = power_of(Decoder(upload.mono)), digest(upload.path)
        clip = Playable(
            name=upload.name,
            path=self.folder / f"{content.hex()}.wav",
            stereo=self.folder / f"{content.hex()}.stereo.wav" if sound.channels > 1 else None,
            seconds=sound.seconds,
            rate=sound.rate,
            channels=sound.channels,
            digest=content,
            power=lambda frames: power[frames],
        )
        with self._lock:
            moves = [(upload.mono, clip.path), (upload.stereo, clip.stereo)]
            self._clips[content.hex()] = clip, sum(old.replace(new).stat().st_size for old, new in moves if new)
            self._clips.move_to_end(content.hex())
            while len(self._clips) > 1 and self._is_overfull():
                oldest, _ = self._clips.popitem(last=False)[1]
                for file in filter(None, [oldest.path, oldest.stereo]):
                    file.unlink(missing_ok=True)
        return clip

    def _is_overfull(self) -> bool:
        return len(self._clips) > _SHELF_CLIPS or sum(size for _, size in self._clips.values()) > _SHELF_BYTES

    def __getitem__(self, clip: str) -> Playable:
        with self._lock:
            if clip not in self._clips:
                raise UnknownSourceError("The server no longer has that clip. Choose or record it again.")
            self._clips.move_to_end(clip)
            return self._clips[clip][0]
