"""Clips and stored ranges as the library's encoder hears them."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from earmark.arrays import Array, Floats, Integers, unit
from earmark.encoders import ENCODER, EncoderSpec
from earmark.encoders.space import directions, row_weights
from earmark.encoders.stored import ClipEncoding
from earmark.errors import EarmarkError
from earmark.features.stretches import Stretches
from earmark.features.windows.inputs import WINDOW_STEPS
from earmark.features.windows.stored import weights_of
from earmark.storage.snapshot import Snapshot

_SAYING = threading.Lock()  # `cache` lets two threads make the same call at once


@dataclass(frozen=True)
class EncodedSound:
    """A range of a sound. Its `source` is the encoder's table of the whole sound, or the samples to make that from."""

    source: Array | ClipEncoding
    windows: Integers
    """The window of the built-in embedding that each of the `weights` belongs to."""
    weights: Floats

    @classmethod
    def of_steps(cls, source: Array | ClipEncoding, first_step: int, features: Stretches) -> "EncodedSound":
        """For the features of a stretch that begins at that step."""
        codes = features.tables["embedding"]
        return cls(source, (first_step + np.arange(len(codes))) // WINDOW_STEPS, weights_of(codes))

    def table(self) -> Array | None:
        """The model is loaded only if the library lacks the sound's vectors. If it cannot be, that is said."""
        try:
            return self.source.table() if isinstance(self.source, ClipEncoding) else self.source
        except EarmarkError as error:
            with _SAYING:
                _say_once(f"{error} Searching without the library's encoder.")
            return None

    def settled(self) -> "EncodedSound | None":
        """With its table, and without the samples that it held until then."""
        return None if (table := self.table()) is None else replace(self, source=table)


def encoder_of(snapshot: Snapshot) -> EncoderSpec | None:
    """The library's encoder, if it has one."""
    return next((one for one in snapshot.registry.extractors if isinstance(one, EncoderSpec)), None)


def encoded_vectors(snapshot: Snapshot, sounds: Sequence[EncodedSound | None]) -> tuple[Floats, float] | None:
    """Each sound's vector in the library's space, and that space's weight. None if any sound has no vector."""
    spec, known = encoder_of(snapshot), [sound for sound in sounds if sound]
    if spec is None or len(known) < len(sounds) or not (space := snapshot.fit(ENCODER)):
        return None
    vectors = []
    for sound in known:
        table = sound.table()
        if table is None or table.shape[1:] != space["centre"].shape or not len(table):
            return None
        weights = row_weights(sound.windows, sound.weights, spec.hop_windows, len(table))
        heard = np.flatnonzero(weights)
        vectors.append(unit(weights[heard] @ directions(table[heard], space)))
    return (np.array(vectors), float(space["trust"][0])) if all(map(np.any, vectors)) else None


@cache
def _say_once(message: str) -> None:
    logging.getLogger("earmark").warning("%s", message)
