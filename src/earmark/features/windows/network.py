"""The embedding network: convolutions over time and frequency, pooled into windows, then convolutions over those.

`training/windows` makes its weights. A sound's embedding is the sum of its windows' outputs, each times its loudness.
"""

from functools import cache
from pathlib import Path

import numpy as np

from earmark.arrays import Arrays, Floats
from earmark.compiled import kernel
from earmark.features.windows.inputs import BANDS, WINDOW_FRAMES, WINDOW_STEPS, Inputs

WEIGHTS_PATH = Path(__file__).with_name("network.npz")
STRIDES = ((2, 2), (2, 2), (1, 2), (1, 1))
"""Of each convolution over time and frequency."""
INPUT_GAIN = np.float32(4)  # brings the inputs that join hidden layers to the size of those layers' values
_LEAD_WINDOWS = 2  # of silence at each end, as the sounds that it was trained on had
_BACKGROUND_SHARE = np.float32(0.01)  # a texture with nothing in front of it must still have a weight


def step_loudness(shown: Inputs) -> Floats:
    """How much each step counts in a mean: the loudness of its foreground, by Stevens's power law."""
    return np.asarray((shown.foreground + _BACKGROUND_SHARE * shown.power) ** np.float32(0.3))


def loudness(shown: Inputs) -> Floats:
    """The same for each window."""
    return np.asarray(step_loudness(shown).reshape(-1, WINDOW_STEPS).mean(axis=1))


def network(shown: Inputs, weights: Arrays) -> Floats:
    """A row for each window. Its length says how sure the network is."""
    levels, grain, crackle = (
        np.pad(values, [(_LEAD_WINDOWS * rows, _LEAD_WINDOWS * rows)] + [(0, 0)] * (values.ndim - 1))
        for values, rows in zip(shown[:3], (WINDOW_FRAMES, WINDOW_STEPS, WINDOW_FRAMES), strict=True)
    )
    count = len(levels) // WINDOW_FRAMES

    def layer(name: str, values: Floats, stride: tuple[int, int] = (1, 1)) -> Floats:
        return _convolved(values, weights[f"{name}_weight"], weights[f"{name}_bias"], stride)

    first = _rectified(layer("plane_0", levels, STRIDES[0]))
    crackle = np.broadcast_to((crackle[::2] + crackle[1::2])[:, None] * (INPUT_GAIN / 2), (*grain.shape[:2], 3))
    hidden = _rectified(layer("plane_1", np.concatenate([first, INPUT_GAIN * grain, crackle], axis=2), STRIDES[1]))
    hidden = _rectified(layer("plane_2", hidden, STRIDES[2]))
    hidden = _rectified(hidden + layer("plane_3", hidden, STRIDES[3])).reshape(count, -1, *hidden.shape[1:])
    means, early = hidden.mean(axis=1), first.reshape(count, WINDOW_STEPS, BANDS // 4, 2, -1).mean(axis=1)
    pooled = [
        means.reshape(count, -1),
        means.max(axis=1),
        hidden.max(axis=1).max(axis=1),
        early.mean(axis=2).reshape(count, -1),
        INPUT_GAIN * levels[:, :, 1].reshape(count, WINDOW_FRAMES, BANDS).mean(axis=1),
    ]
    hidden = _rectified(layer("line_0", np.hstack(pooled)[:, None]))
    for name in ("line_1", "line_2"):
        hidden = hidden + _rectified(layer(name, hidden))
    return np.asarray(hidden[_LEAD_WINDOWS:-_LEAD_WINDOWS, 0] @ weights["out_weight"] + weights["out_bias"])


@cache
def shipped_weights() -> Arrays:
    with np.load(WEIGHTS_PATH) as stored:
        return {name: np.ascontiguousarray(values, np.float32) for name, values in stored.items()}


def _rectified(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)


def _convolved(values: Floats, weight: Floats, bias: Floats, stride: tuple[int, int]) -> Floats:
    """(times, bands, inputs) with a `weight` of (times, bands, inputs, outputs), as one matrix product (im2col)."""
    times, bands = len(values) // stride[0], values.shape[1] // stride[1]
    patches = np.empty((times, bands, len(weight), weight.shape[1] * weight.shape[2]), np.float32)
    _cut_patches(np.ascontiguousarray(values).reshape(len(values), -1), weight.shape[2], *stride, patches)
    outputs = patches.reshape(times * bands, -1) @ weight.reshape(-1, len(bias))
    outputs += bias
    return np.asarray(outputs.reshape(times, bands, -1))


@kernel
def _cut_patches(rows: Floats, channels: int, time_stride: int, band_stride: int, patches: Floats) -> None:
    """Beyond the edges lie zeros, half of a patch's overlap with the next, rounded up."""
    times, bands, height, width = patches.shape
    above, below = (height - time_stride + 1) // 2, (width // channels - band_stride + 1) // 2 * channels
    padded = np.zeros(rows.shape[1] + 2 * width, np.float32)
    inner = padded[below:]
    for row in range(-above, len(rows) + height):
        source = rows[row if 0 <= row < len(rows) else 0]
        scale = np.float32(0 <= row < len(rows))
        for i in range(len(source)):
            inner[i] = source[i] * scale
        for tap in range((row + above) % time_stride, height, time_stride):
            time = (row + above - tap) // time_stride
            if 0 <= time < times:
                for band in range(bands):
                    patch, part = patches[time, band, tap], padded[band * band_stride * channels :]
                    for i in range(width):
                        patch[i] = part[i]
