"""The embedding network: convolutions over time and frequency, pooled into windows, then convolutions over those.

`training/windows` makes its weights. A sound's embedding is the sum of its windows' outputs, each times its loudness.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from earmark.arrays import Floats
from earmark.features.windows.inputs import BANDS, WINDOW_FRAMES, WINDOW_STEPS, Inputs

if TYPE_CHECKING:
    from earmark.features.layers import Layer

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


def network(shown: Inputs) -> Floats:
    """A row for each window. Its length says how sure the network is."""
    levels, grain, crackle = (
        _padded(values, _LEAD_WINDOWS * rows, _LEAD_WINDOWS * rows)
        for values, rows in zip(shown[:3], (WINDOW_FRAMES, WINDOW_STEPS, WINDOW_FRAMES), strict=True)
    )
    count, layers = len(levels) // WINDOW_FRAMES, _shipped()

    def layer(name: str, values: Floats, stride: tuple[int, int] = (1, 1), *, relu: bool = True) -> Floats:
        """Beyond the edges lie zeros: a patch's overlap with the next, of which the larger half comes first."""
        times, bands = (size - step for size, step in zip(layers[name].shape[:2], stride, strict=True))
        padded = _padded(values, times - times // 2, times // 2, bands - bands // 2, bands // 2)
        return layers[name](padded, stride, relu=relu)

    first = layer("plane_0", levels, STRIDES[0])
    crackle = np.broadcast_to((crackle[::2] + crackle[1::2])[:, None] * (INPUT_GAIN / 2), (*grain.shape[:2], 3))
    hidden = layer("plane_1", np.concatenate([first, INPUT_GAIN * grain, crackle], axis=2), STRIDES[1])
    hidden = layer("plane_2", hidden, STRIDES[2])
    hidden = np.maximum(hidden + layer("plane_3", hidden, STRIDES[3], relu=False), 0)
    hidden = hidden.reshape(count, -1, *hidden.shape[1:])
    means, early = hidden.mean(axis=1), first.reshape(count, WINDOW_STEPS, BANDS // 4, 2, -1).mean(axis=1)
    pooled = [
        means.reshape(count, -1),
        means.max(axis=1),
        hidden.max(axis=1).max(axis=1),
        early.mean(axis=2).reshape(count, -1),
        INPUT_GAIN * levels[:, :, 1].reshape(count, WINDOW_FRAMES, BANDS).mean(axis=1),
    ]
    hidden = layer("line_0", np.hstack(pooled)[:, None])
    for name in ("line_1", "line_2"):
        hidden = hidden + layer(name, hidden)
    return layers["out"](hidden[_LEAD_WINDOWS:-_LEAD_WINDOWS, 0])


@cache
def _shipped() -> dict[str, "Layer"]:
    from earmark.features.layers import Layer, read_weights  # it loads Numba, which stored tables do not need

    weights = read_weights(WEIGHTS_PATH)
    names = [name.removesuffix("_bias") for name in weights if name.endswith("_bias")]
    return {name: Layer.of(weights[f"{name}_weight"], weights[f"{name}_bias"]) for name in names}


def _padded(values: Floats, before: int, after: int, below: int = 0, above: int = 0) -> Floats:
    """With so many zeros around the first two axes. `numpy.pad` takes several times as long."""
    times, bands = values.shape[:2]
    result = np.zeros((before + times + after, below + bands + above, *values.shape[2:]), np.float32)
    result[before : before + times, below : below + bands] = values
    return result
