"""What is being said, whoever says it: one short vector for each step, from a small convolutional network.

The network hears only the telephone's band, and only levels relative to the loudest step nearby. `training/voice`
makes its weights. Codes from other weights cannot be compared with these, so their digest is part of the version.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earmark.arrays import Array, Arrays, Flags, Floats, unit
from earmark.compiled import kernel
from earmark.features.banks import mel_edges, triangles
from earmark.features.blocks import HERTZ, STEP_FRAMES, Block
from earmark.features.measured import Measured

if TYPE_CHECKING:
    from earmark.features.layers import Layer

DIMENSIONS = 23
"""Of a vector. A stored row has one byte more: the chance that the step is speech, less that it is another sound."""
LAYOUT = {"voice": (np.int8, (DIMENSIONS + 1,))}
PAUSE_VECTOR = np.eye(DIMENSIONS, dtype=np.float32)[0]
"""What every pause is trained towards."""
WEIGHTS_PATH = Path(__file__).with_suffix(".npz")
BANDS = 32
EDGES = mel_edges(BANDS, 80, 3800)  # below the roll-off of 8 kHz audio
DILATIONS = (1, 1, 2, 2, 2, 1)  # each block sees a step, and the steps this far to either side
CONTEXT_STEPS = 1 + sum(DILATIONS)
LEVEL_STEPS = 6  # with `CONTEXT_STEPS`, this must fit in a block's margin

_BANK = triangles(EDGES, HERTZ[: HERTZ.searchsorted(EDGES[-1])])
_FLOOR = np.float32(3e-6)  # 55 dB under the loudest step: weak fricatives lie above it, and most hiss below
_CONTEXT_FRAMES = CONTEXT_STEPS * STEP_FRAMES
_FULL_SCALE = 127
_SURE = 0.9  # about five in six of the training sounds were speech, so a weaker vote is the network's guess
_DOUBT_STEPS = 1.5  # counted against speech: the attack of a note may pass for a syllable, but only for a moment


def rows(measured: Measured) -> Arrays:
    """The rows that a block's core adds to the `voice` table: one for each step."""
    return {"voice": voice_codes(measured.block)[measured.block.core_steps]}


def voice_codes(block: Block) -> Array:
    """The stored form, for every step of the block: int8 (steps, DIMENSIONS + 1)."""
    # A sound lies between two silences, so a tightly cut word is heard as it would be between pauses.
    bands = np.zeros((len(block) + 2 * _CONTEXT_FRAMES, BANDS), np.float32)
    np.matmul(block.emphasised[:, : len(_BANK)], _BANK, out=bands[_CONTEXT_FRAMES:-_CONTEXT_FRAMES])
    outputs = network(relative_levels(bands))
    speech, other, pause = np.exp(outputs[:, DIMENSIONS:] - outputs[:, DIMENSIONS:].max(axis=1, keepdims=True)).T
    values = np.column_stack([unit(outputs[:, :DIMENSIONS]), (speech - other) / (speech + other + pause)])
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


def network(levels: Floats) -> Floats:
    """A convolution over time, then residual blocks of a depthwise convolution and a two-layer perceptron.

    Nothing is padded, so `CONTEXT_STEPS` are lost at each end. The last three of the `DIMENSIONS + 3` columns are the
    logits of speech, other sound and a pause.
    """
    layers, all_taps = _shipped()
    hidden = layers["first"](levels, relu=True)
    for block, (reach, taps) in enumerate(zip(DILATIONS, all_taps, strict=True)):
        mixed = np.empty((len(hidden) - 2 * reach, hidden.shape[1]), np.float32)
        _convolve_depthwise(hidden, taps, reach, mixed)
        change = layers[f"narrow.{block}"](layers[f"widen.{block}"](mixed, relu=True))
        hidden = np.add(change, hidden[reach:-reach], out=change)
    return layers["out"](hidden)


@cache
def _shipped() -> tuple[dict[str, "Layer"], Floats]:
    """The layers by name, and the taps of the depthwise convolutions."""
    from earmark.features.layers import Layer, read_weights  # it loads Numba, which stored tables do not need

    weights = read_weights(WEIGHTS_PATH)
    weights["first.weight"] = weights["first.weight"].reshape(3, 1, STEP_FRAMES * BANDS, -1)
    names = [name.removesuffix(".bias") for name in weights if name.endswith(".bias")]
    return {name: Layer.of(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in names}, weights["taps"]


@kernel
def _convolve_depthwise(rows: Floats, taps: Floats, reach: int, result: Floats) -> None:
    for step in range(len(result)):
        before, now, after, mixed = rows[step], rows[step + reach], rows[step + 2 * reach], result[step]
        for i in range(len(mixed)):
            mixed[i] = before[i] * taps[0, i] + now[i] * taps[1, i] + after[i] * taps[2, i]
