"""A clip's features by name, as arrays or as a CSV table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import numpy as np

from earmark.arrays import Array, Arrays
from earmark.audio import Clip
from earmark.audio.decoder import Decoder
from earmark.errors import EarmarkError
from earmark.features.blocks import HOP, HOP_SECONDS, blocks
from earmark.features.measured import FEATURES, Measured


def extract(
    clip: Clip, names: Sequence[str] = FEATURES, *, start: float | None = None, end: float | None = None
) -> dict[str, Array]:
    """The named features, each (frames,) or (frames, dimensions), and `time`: each frame's middle in seconds.

    >>> tone = np.sin(2 * np.pi * 440 * np.arange(44100) / 44100)
    >>> round(float(extract((tone, 44100), ["pitch"])["pitch"][25]))
    440
    """
    pieces = list(extract_blocks(clip, names, start=start, end=end))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def extract_blocks(
    clip: Clip, names: Sequence[str] = FEATURES, *, start: float | None = None, end: float | None = None
) -> Iterator[Arrays]:
    """What `extract` gives, half a minute at a time, in constant memory."""
    names = [names] if isinstance(names, str) else names
    if unknown := [name for name in names if name not in FEATURES]:
        raise EarmarkError(f"there is no feature {unknown[0]!r}. Choose from: {', '.join(FEATURES)}.")
    for block in blocks(Decoder(clip, start=start, end=end)):
        measured, rows = Measured(block), slice(block.core.start, -(-block.sound_samples // HOP) - block.first)
        times = (start or 0) + (block.first + np.arange(rows.start, rows.stop) + 0.5) * HOP_SECONDS
        yield {"time": times} | {name: measured[name][rows] for name in names}


def write_csv(pieces: Iterable[Arrays], file: TextIO) -> None:
    """A row for each frame. A feature of several dimensions has the columns `mfcc_1`, `mfcc_2` and so on."""
    for number, piece in enumerate(pieces):
        headings = [
            name if values.ndim == 1 else f"{name}_{column + 1}"
            for name, values in piece.items()
            for column in range(values[0].size)
        ]
        formats = ["%.3f"] + ["%.6g"] * (len(headings) - 1)
        header = "" if number else ",".join(headings)
        np.savetxt(file, np.column_stack(list(piece.values())), fmt=formats, delimiter=",", header=header, comments="")
