"""Matched passages as files of their own, named for their recordings. No other file is ever written over."""

import io
import itertools
import os
from pathlib import Path

from earmark.audio import SoundTrack
from earmark.audio.excerpts import write_excerpt
from earmark.library.results import Match

_LONGEST_STEM_BYTES = 200  # most file systems allow 255 for the whole name


def extract(match: Match, folder: Path, *, pad_seconds: float = 0) -> Path:
    """Write the passage, with `pad_seconds` more at each end as far as the recording goes, to a WAV file."""
    return extract_range(
        SoundTrack(match.path, match.track), match.start - pad_seconds, match.end + pad_seconds, folder
    )


def extract_range(sound: SoundTrack, start: float, end: float, folder: Path) -> Path:
    """Write those seconds to a WAV file in `folder`, with the times in its name."""
    wave, start = io.BytesIO(), max(start, 0)
    write_excerpt(sound, start, end, wave)
    return write_new(folder, Path(sound.path), sound.track, times_in_name(start, end), ".wav", wave.getbuffer())


def times_in_name(start: float, end: float) -> str:
    """What follows the recording's name in that of an excerpt."""
    return f" {start:.2f}-{end:.2f}"


def stem_for(recording: Path, track: int | None) -> str:
    """How the name of a file that is made from a recording begins."""
    stem = recording.stem
    while len(os.fsencode(stem)) > _LONGEST_STEM_BYTES:
        stem = stem[:-1]
    return stem + (f" track {track}" if track else "")


def write_new(
    folder: Path, recording: Path, track: int | None, detail: str, suffix: str, content: bytes | memoryview
) -> Path:
    """Write a file that is named for a recording, with a number if that name is taken."""
    stem = stem_for(recording, track) + detail
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{stem}{f' ({n})' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    target = next(path for name in names if not os.path.lexists(path := folder / name))
    target.touch(exist_ok=False)
    try:
        target.write_bytes(content)
    except BaseException:  # after a full disk or Ctrl-C, half a file would pass for a whole one
        target.unlink()
        raise
    return target
