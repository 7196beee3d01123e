"""The network of `earmark.features.voice` in PyTorch, and how it learns."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, normalize, pad

from earmark.arrays import Arrays
from earmark.features.blocks import STEP_FRAMES
from earmark.features.voice import BANDS, DILATIONS, DIMENSIONS
from training.voice.augment import PAUSE, SPEECH, Augmenter, Batch
from training.voice.targets import DIRECTIONS

WIDTH = 128
BATCH_STEPS = 3072
CROP_STEPS = (7, 48)  # from a short word to a phrase
RIVALS = 256  # a step must pick its own target among this many
CONTRAST_WEIGHT = KIND_WEIGHT = 0.3
_PAUSE_VECTOR = torch.eye(DIMENSIONS)[0]


class Phase(NamedTuple):
    """One rise and fall of the learning rate."""

    updates: int
    rate: float
    temperature: float


class Student(nn.Module):
    """`layers` and `out` are shipped. The other two only shape the training."""

    def __init__(self) -> None:
        super().__init__()
        widths = [STEP_FRAMES * BANDS] + [WIDTH] * (len(DILATIONS) - 1)
        self.layers = [nn.Linear(3 * width, WIDTH) for width in widths]
        self.trunk = nn.ModuleList(self.layers)
        self.out = nn.Linear(WIDTH, DIMENSIONS + 3)
        self.imitation = nn.Linear(WIDTH, DIRECTIONS)
        self.narrowing = nn.Linear(DIRECTIONS, DIMENSIONS, bias=False)

    def forward(self, levels: Tensor) -> Tensor:
        """The last hidden rows: (crops, steps, WIDTH)."""
        hidden = levels
        for number, (layer, dilation) in enumerate(zip(self.layers, DILATIONS, strict=True)):
            padded = pad(hidden, (0, 0, dilation, dilation))
            change = layer(torch.cat([padded[:, : -2 * dilation], hidden, padded[:, 2 * dilation :]], 2)).relu()
            hidden = hidden + change if number else change
        return hidden

    def loss(self, batch: Batch, targets: Tensor, temperature: float) -> Tensor:
        """Pick each step's own target, imitate all of it, give pauses one vector, and name the kind of sound."""
        with torch.autocast("cpu"):
            hidden = self(batch.levels.bfloat16()).flatten(0, 1)
            outputs, imitated = self.out(hidden).float(), self.imitation(hidden).float()
        kinds, steps, vectors = batch.kinds.ravel(), batch.steps.ravel(), normalize(outputs[:, :DIMENSIONS])
        spoken = ((kinds == SPEECH) & (steps < len(targets))).nonzero()[:, 0]
        spoken = spoken[torch.randperm(len(spoken))]
        wanted, count = targets[steps[spoken]].float(), len(spoken) // RIVALS * RIVALS

        rivals = normalize(self.narrowing(wanted[:count])).view(-1, RIVALS, DIMENSIONS)
        rivals = torch.cat([rivals, _PAUSE_VECTOR.expand(len(rivals), 1, DIMENSIONS)], 1)
        likeness = vectors[spoken[:count]].view(-1, RIVALS, DIMENSIONS) @ rivals.mT
        contrast = cross_entropy(likeness.flatten(0, 1) / temperature, torch.arange(count) % RIVALS)
        imitation = (1 - cosine_similarity(imitated[spoken], wanted)).mean()
        pause = ((1 - vectors @ _PAUSE_VECTOR) * (kinds == PAUSE)).mean()
        kind = cross_entropy(outputs[:, DIMENSIONS:], kinds)
        return CONTRAST_WEIGHT * contrast + imitation + pause + KIND_WEIGHT * kind

    def weights(self) -> Arrays:
        """As `earmark.features.voice.network` takes them."""
        named = {**{str(number): layer for number, layer in enumerate(self.layers)}, "out": self.out}
        return {
            f"{kind}_{name}": values.detach().half().numpy().T
            for name, layer in named.items()
            for kind, values in layer.named_parameters()
        }


def train(student: Student, augmenter: Augmenter, targets: Tensor, phase: Phase) -> None:
    """Muon for the convolutions and Adam for the rest."""
    matrices = [layer.weight for layer in student.layers]
    rest = [values for values in student.parameters() if all(values is not matrix for matrix in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, lr=phase.rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(rest, lr=phase.rate / 2, fused=True),
    ]

    def rate_share(update: int) -> float:
        return min((update + 1) / 50, 1, (phase.updates - update) / (0.7 * phase.updates))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate_share) for optimiser in optimisers]
    losses = []
    for update in range(1, phase.updates + 1):
        steps = int(torch.empty(1).uniform_(*np.log(CROP_STEPS)).exp())
        loss = student.loss(augmenter.batch(BATCH_STEPS // steps, steps), targets, phase.temperature)
        student.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(student.parameters(), 1)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        losses.append(loss.item())
        if update % 1000 == 0 or update == phase.updates:
            print(f"update {update} of {phase.updates}: loss {np.mean(losses[-200:]):.3f}", flush=True)
