"""The Muon optimiser in float32. PyTorch's own works in bfloat16, which many processors only emulate."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _DECAY = 0.93, 0.05
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 4  # the Newton-Schulz iteration of Muon's authors
_ADAM_SIZE = 0.2  # the root mean square of Adam's updates, so that a learning rate means the same for both


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, with each matrix's update made nearly orthogonal."""

    def __init__(self, matrices: Iterable[Tensor], rate: float) -> None:
        super().__init__(matrices, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * _DECAY).sub_(
                update, alpha=group["lr"] * _ADAM_SIZE * max(matrix.shape) ** 0.5
            )


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=_QUINTIC[1], alpha=_QUINTIC[2]), matrix, beta=_QUINTIC[0])
    return matrix
