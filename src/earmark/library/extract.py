"""Matched passages as audio files of their own."""

import io
import itertools
import os
from pathlib import Path

from earmark.audio import SoundTrack
from earmark.audio.excerpts import write_excerpt
from earmark.library.results import Match

_LONGEST_STEM_BYTES = 200  # most file systems allow 255 for the whole name


def extract(match: Match, folder: Path) -> Path:
    """Write the passage to a WAV file in `folder`, named for its recording and times. No other file is written over."""
    sound = io.BytesIO()
    write_excerpt(SoundTrack(match.path, match.track), match.start, match.end, sound)
    stem = match.path.stem
    while len(os.fsencode(stem)) > _LONGEST_STEM_BYTES:
        stem = stem[:-1]
    stem += f" track {match.track}" if match.track else ""
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{stem} {match.start:.2f}-{match.end:.2f}{f' ({n})' if n > 1 else ''}.wav" for n in itertools.count(1))
    target = next(path for name in names if not os.path.lexists(path := folder / name))
    target.touch(exist_ok=False)
    try:
        target.write_bytes(sound.getbuffer())
    except BaseException:  # after a full disk or Ctrl-C, half a passage would pass for a whole one
        target.unlink()
        raise
    return target
