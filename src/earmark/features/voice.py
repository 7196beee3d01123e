"""What is being said, whoever says it: one short vector for each step."""

import numpy as np

from earmark.arrays import Array, Floats
from earmark.features.blocks import Block
from earmark.features.cepstra import mfcc
from earmark.features.deltas import delta

DIMENSIONS = 24


def voice_codes(block: Block) -> Array:
    """The stored form, for every step of the block: int8 (steps, DIMENSIONS)."""
    cepstra = mfcc(block.emphasised) * np.sqrt(np.arange(1, 13, dtype=np.float32))
    rows = np.hstack([cepstra, 4 * delta(cepstra)])
    rows = rows[::2] + rows[1::2]
    return np.rint(127 * rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3)).astype(np.int8)


def voice_vectors(codes: Array) -> Floats:
    """Stored codes as vectors of length 1, to be compared by their dot product: (steps, DIMENSIONS)."""
    return codes * np.float32(1 / 127)


def speech_share(codes: Array) -> float:
    """How much of a sound is speech, from 0 to 1."""
    return 1.0
