"""Walking a folder for the files that may hold sound."""

from collections.abc import Sequence
from pathlib import Path

from earmark.audio import PathName

SUFFIXES = frozenset("aac ac3 aif aiff au flac m4a mp3 mp4 ogg opus wav webm wma".split())


def audio_files(folder: PathName, exclude: Sequence[str] = ()) -> list[Path]:
    """The audio and video files under `folder`, sorted."""
    return sorted(p for p in Path(folder).rglob("*") if p.suffix[1:].lower() in SUFFIXES and p.is_file())
