"""What is being said, whoever says it: one short vector for each step, from a small convolutional network.

The network hears only the telephone's band, and only levels relative to the loudest step nearby. `training/voice`
makes its weights. Codes from other weights cannot be compared with these, so their digest is part of the version.
"""

from functools import cache
from pathlib import Path

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats
from earmark.features.banks import mel_edges, triangles
from earmark.features.blocks import HERTZ, STEP_FRAMES, Block
from earmark.features.measured import Measured

DIMENSIONS = 23
"""Of a vector. A stored row has one byte more: the chance that the step is speech, less that it is another sound."""
LAYOUT = {"voice": (np.int8, (DIMENSIONS + 1,))}
WEIGHTS_PATH = Path(__file__).with_suffix(".npz")
BANDS = 32
EDGES = mel_edges(BANDS, 80, 3800)  # below the roll-off of 8 kHz audio
DILATIONS = (1, 1, 1, 2, 2, 1, 1)  # each layer sees a step, and the steps this far to either side
LEVEL_STEPS = 6  # with the sum of `DILATIONS`, this must fit in a block's margin

_BANK = triangles(EDGES, HERTZ[: HERTZ.searchsorted(EDGES[-1])])
_FLOOR = np.float32(3e-6)  # 55 dB under the loudest step: weak fricatives lie above it, and most hiss below
_FULL_SCALE = 127
_SURE = 0.9  # five training crops in six were speech, so a weaker vote is the network's guess
_DOUBT_STEPS = 1.5  # counted against speech: the attack of a note may pass for a syllable, but only for a moment


def rows(measured: Measured) -> Arrays:
    """The rows that a block's core adds to the `voice` table: one for each step."""
    return {"voice": voice_codes(measured.block)[measured.block.core_steps]}


def voice_codes(block: Block) -> Array:
    """The stored form, for every step of the block: int8 (steps, DIMENSIONS + 1)."""
    outputs = network(relative_levels(block.emphasised[:, : len(_BANK)] @ _BANK), _weights())
    speech, other, pause = np.exp(outputs[:, DIMENSIONS:] - outputs[:, DIMENSIONS:].max(axis=1, keepdims=True)).T
    values = np.column_stack([_unit(outputs[:, :DIMENSIONS]), (speech - other) / (speech + other + pause)])
    return np.asarray(np.rint(values * _FULL_SCALE), np.int8)


def voice_vectors(codes: Array) -> Floats:
    """Stored codes as vectors of length 1 (within rounding), for Euclidean distances: (steps, DIMENSIONS)."""
    return codes[:, :DIMENSIONS] * np.float32(1 / _FULL_SCALE)


def speech_share(codes: Array) -> float:
    """How much of a sound is speech, from 0 to 1. Pauses count for neither side, and silence gives 0."""
    return float(speech_shares(codes, np.array([0]))[0]) if len(codes) else 0.0


def speech_shares(codes: Array, starts: Array) -> Array:
    """The same for the rows from each of `starts` up to the next."""
    votes = codes[:, DIMENSIONS] / _FULL_SCALE
    speech = np.add.reduceat((votes - _SURE).clip(min=0), starts) / (1 - _SURE)
    return np.asarray(speech / (speech - np.add.reduceat(votes.clip(max=0), starts) + _DOUBT_STEPS))


def is_spoken(codes: Array) -> Flags:
    """For each step, whether it is more likely speech than a pause or another sound."""
    return np.asarray(codes[:, DIMENSIONS] > _FULL_SCALE // 2)


def is_pause(codes: Array) -> Flags:
    """For each step, whether its vector lies near the one that all pauses are trained towards."""
    return np.asarray(codes[:, 0] > 0.8 * _FULL_SCALE)


def relative_levels(bands: Floats) -> Floats:
    """The network's input, from about -2 to 2, for powers (..., frames, BANDS): (..., steps, STEP_FRAMES * BANDS)."""
    steps = bands.reshape(*bands.shape[:-2], -1, STEP_FRAMES * BANDS)
    count = steps.shape[-2]
    nearby = np.arange(-LEVEL_STEPS, LEVEL_STEPS + 1)[:, None] + np.arange(count)
    peaks = steps.sum(axis=-1).take(nearby, axis=-1, mode="clip").max(axis=-2) + np.float32(1e-30)
    return np.asarray(np.log(steps * (STEP_FRAMES / peaks[..., None]) + _FLOOR) / 3 + 2.5, np.float32)


def network(levels: Floats, weights: Arrays) -> Floats:
    """Rectified convolutions over time, each after the first added to its input: (steps, DIMENSIONS + 3).

    The last three columns are the logits of speech, other sound and a pause.
    """
    hidden = levels
    for layer, dilation in enumerate(DILATIONS):
        taps = np.zeros((len(hidden), 3, hidden.shape[1]), np.float32)
        taps[dilation:, 0], taps[:, 1], taps[:-dilation, 2] = hidden[:-dilation], hidden, hidden[dilation:]
        change = taps.reshape(len(hidden), -1) @ weights[f"weight_{layer}"]
        change += weights[f"bias_{layer}"]
        np.maximum(change, 0, out=change)
        hidden = np.add(change, hidden, out=change) if layer else change
    return np.asarray(hidden @ weights["weight_out"] + weights["bias_out"], np.float32)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None], np.float32)


@cache
def _weights() -> Arrays:
    with np.load(WEIGHTS_PATH) as stored:
        return {name: np.ascontiguousarray(values, np.float32) for name, values in stored.items()}
