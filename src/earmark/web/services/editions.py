"""Telling a client that the library has changed, and whether the recording ids that it holds still mean the same."""

import secrets
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from earmark.storage.snapshot import Snapshot


@dataclass(frozen=True)
class Edition:
    """Two opaque names. `revision` changes with the contents, and `numbering` when an id is given to other sound."""

    numbering: str
    revision: str


class Editions:
    """One library never uses an id twice, but a rebuilt one counts from 1 again, and so may another server's."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._edition = Edition(secrets.token_hex(4), "")
        self._seen: Callable[[], Snapshot | None] = lambda: None
        self._sounds: dict[int, int] = {}
        """A hash of the sound of every id that this numbering has had."""

    def of(self, snapshot: Snapshot) -> Edition:
        """The edition of a snapshot, which is worked out once."""
        with self._lock:
            if self._seen() is not snapshot:
                identities, numbering = snapshot.identities(), self._edition.numbering
                sounds = {number: hash((digest, max(track, 0))) for number, digest, track, _ in identities}
                if any(self._sounds.get(number, sound) != sound for number, sound in sounds.items()):
                    numbering, self._sounds = secrets.token_hex(4), {}
                self._sounds |= sounds
                revision = hash((*identities, str(snapshot.incomplete())))
                self._seen, self._edition = weakref.ref(snapshot), Edition(numbering, f"{revision % 2**64:x}")
            return self._edition
