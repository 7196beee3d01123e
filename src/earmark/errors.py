"""Every error that earmark raises on purpose derives from `EarmarkError`, and its text is fit to show to a user."""

import os


class EarmarkError(Exception):
    """Something was wrong with the input, the library or a model. The message names the cause."""


class AudioError(EarmarkError):
    """A file or clip gave no usable sound."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class SilentClipError(AudioError):
    """A clip holds only silence, which is no evidence of anything."""


class InaudibleClipError(SilentClipError):
    """What stands out in a clip is ultrasound or infrasound, which earmark does not hear."""


class LibraryError(EarmarkError):
    """A library is missing, damaged, of a newer format, or cannot be written."""


class TableError(EarmarkError):
    """A table of ratings, pairs or labels cannot be used."""


class ModelError(EarmarkError):
    """A model cannot be read or trained."""


def nonempty(path: str | os.PathLike[str]) -> str:
    """`path` as text. An empty one is refused, because `pathlib` would take it for the working folder."""
    if not (text := os.fspath(path)):
        raise EarmarkError("An empty path names no file or folder. The working folder is '.'.")
    return text
