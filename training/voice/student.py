"""The network of `earmark.features.voice` in PyTorch, and how it learns."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, normalize, pad

from earmark.arrays import Arrays
from earmark.features.blocks import STEP_FRAMES
from earmark.features.voice import BANDS, DILATIONS, DIMENSIONS, PAUSE_VECTOR
from training.voice.augment import PAUSE, SPEECH, Augmenter, Batch
from training.voice.muon import Muon
from training.voice.targets import DIRECTIONS

WIDTH, INNER_WIDTH = 160, 256
BATCH_STEPS = 2048
RATE = 0.008
RIVALS = 192  # a step must pick its own target among this many
TEMPERATURE = 0.12
CONTRAST_WEIGHT, KIND_WEIGHT = 0.15, 0.2
REPORT_UPDATES = 1000
_PAUSE = torch.from_numpy(PAUSE_VECTOR)


def _taps(rows: Tensor, dilation: int) -> tuple[Tensor, Tensor, Tensor]:
    padded = pad(rows, (0, 0, dilation, dilation))
    return padded[: -2 * dilation], rows, padded[2 * dilation :]


class Student(nn.Module):
    """`imitation` and `narrowing` only shape the training. The rest is shipped."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(3 * STEP_FRAMES * BANDS, WIDTH)
        self.taps = nn.Parameter(0.4 * torch.randn(len(DILATIONS), 3, WIDTH) + torch.tensor([[0], [0.6], [0]]))
        self.widen = nn.ModuleList(nn.Linear(WIDTH, INNER_WIDTH) for _ in DILATIONS)
        self.narrow = nn.ModuleList(nn.Linear(INNER_WIDTH, WIDTH) for _ in DILATIONS)
        self.out = nn.Linear(WIDTH, DIMENSIONS + 3)
        self.imitation = nn.Linear(WIDTH, DIRECTIONS)
        self.narrowing = nn.Linear(DIRECTIONS, DIMENSIONS, bias=False)

    def forward(self, levels: Tensor) -> Tensor:
        """The last hidden rows: (steps, WIDTH)."""
        hidden = self.first(torch.cat(_taps(levels, 1), 1)).relu()
        for dilation, taps, widen, narrow in zip(DILATIONS, self.taps, self.widen, self.narrow, strict=True):
            before, now, after = _taps(hidden, dilation)
            hidden = hidden + narrow(widen((now * taps[1]).addcmul(before, taps[0]).addcmul(after, taps[2])).relu_())
        return hidden

    def loss(self, batch: Batch, targets: Tensor) -> Tensor:
        """Imitate each step's target, pick it among others, give pauses one vector, and name the kind of sound."""
        levels, steps, kinds = map(torch.from_numpy, batch)
        hidden = self(levels)
        outputs = self.out(hidden)
        vectors = normalize(outputs[:, :DIMENSIONS])
        spoken = ((kinds == SPEECH) & (steps < len(targets))).nonzero()[:, 0]
        spoken = spoken[torch.randperm(len(spoken))]
        wanted, count = targets[steps[spoken]], len(spoken) // RIVALS * RIVALS

        rivals = normalize(self.narrowing(wanted[:count])).view(-1, RIVALS, DIMENSIONS)
        rivals = torch.cat([rivals, _PAUSE.expand(len(rivals), 1, DIMENSIONS)], 1)
        likeness = vectors[spoken[:count]].view(-1, RIVALS, DIMENSIONS) @ rivals.mT
        contrast = cross_entropy(likeness.flatten(0, 1) / TEMPERATURE, torch.arange(count) % RIVALS)
        imitation = (1 - cosine_similarity(self.imitation(hidden[spoken]), wanted)).mean()
        pause = ((1 - vectors @ _PAUSE) * (kinds == PAUSE)).mean()
        kind = cross_entropy(outputs[:, DIMENSIONS:], kinds)
        return imitation + CONTRAST_WEIGHT * contrast + pause + KIND_WEIGHT * kind

    def weights(self) -> Arrays:
        """As `earmark.features.voice.network` takes them."""
        shipped = {name: values for name, values in self.state_dict().items() if name.startswith(_SHIPPED)}
        return {name: (values if name == "taps" else values.t()).half().numpy() for name, values in shipped.items()}


_SHIPPED = ("first.", "taps", "widen.", "narrow.", "out.")


def train(student: Student, augmenter: Augmenter, targets: Tensor, updates: int) -> Iterator[str]:
    """Muon for the hidden layers and Adam for the rest. It yields a line of progress now and then, and at the end."""
    matrices = [layer.weight for layer in (student.first, *student.widen, *student.narrow)]
    rest = [values for values in student.parameters() if all(values is not matrix for matrix in matrices)]
    optimisers = [Muon(matrices, RATE), torch.optim.Adam(rest, lr=RATE / 2, fused=True)]

    def rate_share(update: int) -> float:
        return min((update + 1) / 50, 1, (updates - update) / (0.8 * updates))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate_share) for optimiser in optimisers]
    losses = []
    for update in range(1, updates + 1):
        loss = student.loss(augmenter.batch(BATCH_STEPS), targets)
        student.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(student.parameters(), 1)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        losses.append(loss.item())
        if update % REPORT_UPDATES == 0 or update == updates:
            yield f"update {update} of {updates}: loss {np.mean(losses[-200:]):.3f}"
