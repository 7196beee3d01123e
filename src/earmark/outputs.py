"""The one way to write a file that a user has named. It replaces only an earlier output of the same kind."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from earmark.errors import EarmarkError, nonempty

_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that earmark writes. It is known by its content, since ratings and features are both `.csv`."""

    name: str
    """With its article, as in 'a model'."""
    recognises: Callable[[BinaryIO], bool]
    error: type[EarmarkError] = EarmarkError

    def check(self, path: str | os.PathLike[str]) -> None:
        """Refuse a path that cannot be written, or that holds anything else. Call this before long work."""
        target = Path(nonempty(path))
        place = Path(os.path.realpath(target))
        if target.is_dir():
            raise self.error(f"{target}: it is a folder. Name a file.")
        if _is_device(target):
            return
        if not place.parent.is_dir():
            raise self.error(f"{target}: its folder does not exist")
        if not all(os.access(part, os.W_OK) for part in (place, place.parent) if part.exists()):
            raise self.error(f"{target}: it, or its folder, is read-only")
        if place.exists() and place.stat().st_size:
            with place.open("rb") as file:
                if not self.recognises(file):
                    raise self.error(
                        f"{target}: it exists and is not {self.name}, so it is left alone. Choose another name."
                    )

    @contextmanager
    def writing(self, path: str | os.PathLike[str]) -> Iterator[Path]:
        """A temporary path to write to, which replaces `path` when the block ends. A failure leaves `path` as it was.

        A symbolic link is followed, and an earlier file's permissions are kept.
        """
        self.check(path)
        if _is_device(Path(path)):
            yield Path(path)
            return
        place = Path(os.path.realpath(path))
        draft = place.with_name(f".earmark-{secrets.token_hex(8)}{Path(path).suffix}")  # writers go by the suffix
        try:
            draft.touch(exist_ok=False)
            with suppress(OSError):  # there is no earlier file, or the drive has no permissions
                shutil.copymode(place, draft)
            yield draft
            self.check(path)  # something else may have taken the name meanwhile
            draft.replace(place)
        finally:
            draft.unlink(missing_ok=True)


def begins_with(pattern: bytes) -> Callable[[BinaryIO], bool]:
    """Recognises a file by a regular expression for its first bytes."""
    return lambda file: re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a named pipe, which is written to and never replaced."""
    return path.exists() and not path.is_file()
