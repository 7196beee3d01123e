"""Stored features read back for comparison: of a clip, or of many passages at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from earmark.arrays import Array, Arrays, Floats, Integers, ranges
from earmark.cores import cached_property
from earmark.features.blocks import STEP_FRAMES
from earmark.features.deltas import delta, pitch_delta
from earmark.features.measured import SILENCE_DB
from earmark.features.stored import CHROMA_STEP, decoded
from earmark.features.voice import voice_vectors
from earmark.features.windows.stored import at_steps, embeddings, loudness_of

TABLES = ("frames", "chroma", "voice")
RANGE_DB = 60  # levels further than this under a stretch's loudest frame all count as silence
_DITHER_DB = -85
_PROMINENT = 0.25  # of the greatest loudness: 20 dB under it
_LINEAR_LEVELS = {"intensity": 10, "loudness": 30}  # decibels for a factor of ten


@dataclass(frozen=True)
class Stretches:
    """Stretches of sound, end to end. Stretch `i` is frames `offsets[i]:offsets[i + 1]`, and both are even.

    `stretches[name]` is (frames, dimensions) for any feature of `PAPER_FEATURES`, for `periodicity` and `voice`, and
    for the `_delta` of each. Nothing depends on the gain: `energy` is in decibels under the stretch's loudest frame,
    and `intensity` and `loudness` are shares of it. `pitch` is in semitones above 48 Hz (0 for none), `centroid` and
    the roll-offs in octaves above 50 Hz, `lsp` in hertz, and `zcr` is the square root of the rate.
    """

    tables: Arrays
    offsets: Integers
    _read: dict[str, Floats] = field(default_factory=dict, repr=False)

    @classmethod
    def whole(cls, tables: Arrays) -> Self:
        """All of one sound's tables as one stretch. Its `windows`, if it has them, become a row for each step."""
        rows = {name: tables[name] for name in TABLES}
        if "windows" in tables:
            rows["embedding"] = at_steps(tables["windows"], np.arange(len(tables["chroma"])))
        return cls(rows, np.array([0, len(tables["frames"])]))

    @classmethod
    def cut(cls, tables: Arrays, starts: Integers, stops: Integers) -> Self:
        """The stretches from step `starts[i]` up to step `stops[i]` of `tables`."""
        steps, offsets = ranges(starts, stops)
        width = tables["frames"].shape[1]
        frames = tables["frames"].reshape(-1, STEP_FRAMES * width).take(steps, axis=0).reshape(-1, width)
        slow = {name: rows.take(steps, axis=0) for name, rows in tables.items() if name != "frames"}
        return cls({"frames": frames, **slow}, offsets * STEP_FRAMES)

    @classmethod
    def joined(cls, groups: Sequence[Self]) -> Self:
        """The stretches of all `groups`, in order."""
        tables = {name: np.concatenate([group.tables[name] for group in groups]) for name in groups[0].tables}
        return cls(tables, np.concatenate([[0], *(group.lengths for group in groups)]).cumsum())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Integers:
        """Frames in each stretch."""
        return np.diff(self.offsets)

    @cached_property
    def embeddings(self) -> Floats:
        """What each stretch is made of, as a vector of length 1: (stretches, `windows.stored.DIMENSIONS`)."""
        return embeddings(self.tables["embedding"], self.offsets[:-1] // STEP_FRAMES)

    def select(self, chosen: Array) -> Self:
        """The stretches with these numbers, in this order."""
        return self.cut(self.tables, self.offsets[:-1][chosen] // STEP_FRAMES, self.offsets[1:][chosen] // STEP_FRAMES)

    def trimmed(self, *, range_db: float = 40) -> tuple[int, Self]:
        """A single stretch less the quiet at its ends, and the number of frames that went from its start."""
        loud = (self["energy"] > -range_db).reshape(-1, STEP_FRAMES).any(axis=1)
        if "embedding" in self.tables:  # `energy` does not see the treble
            loudness = loudness_of(self.tables["embedding"])
            loud |= loudness > _PROMINENT * loudness.max()
        heard = np.flatnonzero(loud)[[0, -1]]
        return int(heard[0]) * STEP_FRAMES, self.cut(self.tables, heard[:1], heard[1:] + 1)

    def __getitem__(self, name: str) -> Floats:
        if name not in self._read:
            self._read[name] = self._decode(name)
        return self._read[name]

    def _decode(self, name: str) -> Floats:
        if name == "pitch_delta":
            return pitch_delta(self["pitch"], self.offsets)
        if name.endswith("_delta"):
            return delta(self[name.removesuffix("_delta")], self.offsets)
        if name == "chroma":
            return np.repeat(self.tables[name] * np.float32(CHROMA_STEP), STEP_FRAMES, axis=0)
        if name == "voice":
            return np.repeat(voice_vectors(self.tables[name]), STEP_FRAMES, axis=0)
        values = decoded(self.tables["frames"], name)
        if name == "energy" or name in _LINEAR_LEVELS:
            values -= np.repeat(np.maximum.reduceat(values, self.offsets[:-1]), self.lengths, axis=0)
            values = np.maximum(values, np.float32(-RANGE_DB))
        return np.exp(values * np.float32(np.log(10) / _LINEAR_LEVELS[name])) if name in _LINEAR_LEVELS else values


def is_silent(energy_db: Floats) -> bool:
    """Whether frames hold nothing, or only the steady dither of an empty 16-bit file. Quiet sound is not silent."""
    loudest = energy_db.max()
    return bool(loudest < SILENCE_DB + 5 or (loudest < _DITHER_DB and loudest - np.median(energy_db) < 6))
