"""The index of an encoder's vectors: each in the library's fitted space, laid out as the table `windows` is.

So an event has an embedding by the encoder just as it has a built-in one, with the same weights, and the same kind of
inverted file finds it.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from earmark.arrays import Arrays, unit
from earmark.encoders import ENCODER, EncoderSpec, space
from earmark.encoders.stored import rows_of, vectors_of
from earmark.features.windows.stored import DIMENSIONS, FULL_SCALE, weights_of
from earmark.passages import window_index
from earmark.storage.parts import Indexer, Part, Table, Tables

_MOST_SUMMED_ROWS = 4096  # of a recording, for its mean in the encoder's own space


def indexer(spec: EncoderSpec) -> Indexer:
    """For a library that has this encoder."""
    return Indexer(ENCODER, 1, partial(_build, spec), space.fit, needs=(ENCODER, "windows"), is_safe=_is_safe)


def encoded_windows(part: Part) -> Table | None:
    """The part's `windows` with the encoder's directions, which are zeros in a slot that lacks them."""
    index = part.indexes[ENCODER]
    return Table(index["windows"], part.tables["windows"].offsets) if index else None


def _build(spec: EncoderSpec, tables: Tables, fit: Arrays, settings: Mapping[str, Any]) -> Arrays:
    """`windows`, their inverted file, and each slot's mean: `summaries` in the space, `means` for descriptions."""
    own, encoded = tables["windows"], tables[ENCODER]
    if not fit or not len(encoded.rows) or not len(own.rows):
        return {}
    windows = Table(own.rows.copy(), own.offsets)
    windows.rows[:, :DIMENSIONS] = 0
    summaries = np.zeros((len(own), DIMENSIONS), np.float32)
    means = np.zeros((len(own), spec.dimensions * spec.has_text), np.int8)
    for slot in np.flatnonzero(np.diff(encoded.offsets) * np.diff(own.offsets)).tolist():
        rows, numbers = encoded[slot], np.arange(len(own[slot]))
        directions = space.directions(rows, fit)
        codes = np.rint(directions * FULL_SCALE).clip(-128, 127).astype(np.int8)
        windows[slot][:, :DIMENSIONS] = codes.take(numbers // spec.hop_windows, axis=0, mode="clip")
        weights = space.row_weights(numbers, weights_of(own[slot]), spec.hop_windows, len(rows))
        summaries[slot] = unit(weights @ directions)
        if spec.has_text:
            some = slice(None, None, len(rows) // _MOST_SUMMED_ROWS + 1)
            means[slot] = rows_of(unit(weights[some] @ vectors_of(rows[some]))[None])
    return {"windows": windows.rows, "summaries": summaries, "means": means, **window_index.inverted(windows)}


def _is_safe(index: Arrays, tables: Tables) -> bool:
    """See `Indexer.is_safe`."""
    return not index or (index["windows"].shape == tables["windows"].rows.shape and window_index.is_safe(index, tables))
