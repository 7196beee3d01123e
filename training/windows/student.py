"""The network of `earmark.features.windows.network` in PyTorch."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from earmark.features.windows.inputs import BANDS

CHANNELS = (24, 48, 64)
WIDTH = 256
OUTPUTS = 128


def _convolution(inputs: int, outputs: int, size: tuple[int, int], stride: tuple[int, int]) -> nn.Module:
    padding = ((size[0] - stride[0] + 1) // 2, (size[1] - stride[1] + 1) // 2)
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class Embedder(nn.Module):
    """Convolutions over time and frequency, pooled into windows, and then convolutions over the windows."""

    def __init__(self) -> None:
        super().__init__()
        first, second, third = CHANNELS
        self.planes = nn.ModuleList(
            [
                _convolution(2, first - 5, (6, 4), (2, 2)),
                _convolution(first, second, (4, 3), (2, 2)),
                _convolution(second, third, (3, 3), (1, 2)),
                _convolution(third, third, (3, 3), (1, 1)),
            ]
        )
        pooled = third * (BANDS // 8 + 2) + (first - 5) * BANDS // 4 + BANDS
        self.lines = nn.ModuleList(
            [
                _convolution(pooled, WIDTH, (1, 1), (1, 1)),
                _convolution(WIDTH, WIDTH, (3, 1), (1, 1)),
                _convolution(WIDTH, WIDTH, (3, 1), (1, 1)),
            ]
        )
        self.dropout = nn.Dropout(0.1)
        self.out = nn.Linear(WIDTH, OUTPUTS)

    def forward(self, levels: Tensor, grain: Tensor, crackle: Tensor) -> Tensor:
        """(scenes, windows, OUTPUTS), from the fields of `Inputs` with an axis for the scenes in front."""
        scenes, steps = grain.shape[:2]
        first = self.planes[0](levels.permute(0, 3, 1, 2)).relu_().permute(0, 2, 3, 1)
        crackle = crackle.view(scenes, steps, 2, 1, 3).mean(2).expand(-1, -1, BANDS // 2, -1)
        hidden = self.planes[1](torch.cat([first, 4 * grain, 4 * crackle], 3).permute(0, 3, 1, 2)).relu_()
        hidden = self.planes[2](hidden).relu_()
        hidden = (hidden + self.planes[3](hidden)).relu_().permute(0, 2, 3, 1).unflatten(1, (-1, 3))
        means = hidden.mean(2)
        pooled = [
            means.flatten(2),
            means.amax(2),
            hidden.amax((2, 3)),
            first.reshape(scenes, -1, 6, BANDS // 4, 2, first.shape[3]).mean((2, 4)).flatten(2),
            4 * levels[..., 1].unflatten(1, (-1, 12)).mean(2),
        ]
        hidden = self.lines[0](self.dropout(torch.cat(pooled, 2))[:, :, None].permute(0, 3, 1, 2)).relu_()
        for line in self.lines[1:]:
            hidden = hidden + line(hidden).relu()
        return self.out(hidden[..., 0].mT)

    def weights(self, axes: np.ndarray) -> dict[str, np.ndarray]:
        """As `network` takes them: batch norms are folded in, and the outputs are projected on `axes`."""
        arrays = {"out_weight": self.out.weight.T @ torch.tensor(axes), "out_bias": self.out.bias @ torch.tensor(axes)}
        for kind, layers in (("plane", self.planes), ("line", self.lines)):
            for number, layer in enumerate(layers):
                fused = fuse_conv_bn_eval(*layer.eval())
                arrays |= {
                    f"{kind}_{number}_weight": fused.weight.permute(2, 3, 1, 0),
                    f"{kind}_{number}_bias": fused.bias,
                }
        return {name: values.detach().half().numpy() for name, values in arrays.items()}
