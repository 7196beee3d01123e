"""How the embedding network learns. The embedding of each sound in a scene, and of a random part of it, must

- name the sound's family, among thousands (a cosine softmax, as in speaker verification),
- name its tags, which draws together the sounds of different packages, and
- give the neighbours' statistics of the clean sound, which keeps what the labels do not ask for.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, interpolate, normalize

from earmark.analysis import NEIGHBOURS, analyse
from earmark.audio.decoder import Decoder
from earmark.features.windows.inputs import BANDS
from earmark.neighbours.space import DIMENSIONS, fit_space, place
from training.windows.scenes import WINDOWS, Scene
from training.windows.sources import RATE, LabelledSound, tags
from training.windows.student import OUTPUTS, Embedder

BATCH = 16
RATE_OF_LEARNING = 0.01
SHARPNESS = 12.0  # the inverse temperature of both softmaxes
TAG_WEIGHT, STATISTICS_WEIGHT = 1.5, 4.0


def labels(sounds: Sequence[LabelledSound]) -> dict[str, np.ndarray]:
    """For each sound: its family's number, its share in each tag, and its place in the neighbours' space."""
    names = [*tags(sounds), "#speech", "#music"]
    tagged = np.array([[name in sound.words or name == f"#{sound.kind}" for name in names] for sound in sounds], "f4")
    tagged /= np.sqrt(tagged.sum(axis=0))  # a rare word says more
    tables = [analyse(Decoder((sound.samples[: 5 * RATE], RATE)), [NEIGHBOURS]).tables for sound in sounds]
    summaries, drifts = (np.vstack([one[name] for one in tables]).astype("f4") for name in ("summary", "drift"))
    recorded = np.flatnonzero([sound.kind != "synthetic" for sound in sounds])[::2]
    return {
        "family": np.unique([sound.family for sound in sounds], return_inverse=True)[1],
        "tags": tagged / np.maximum(tagged.sum(axis=1, keepdims=True), 1e-9),
        "statistics": place(summaries, fit_space(summaries[recorded], drifts[recorded])).vectors,
    }


class Examiner(nn.Module):
    """The three heads, which only shape the training."""

    def __init__(self, answers: dict[str, np.ndarray]) -> None:
        super().__init__()
        self.answers = {name: torch.tensor(values) for name, values in answers.items()}
        sizes = answers["family"].max() + 1, answers["tags"].shape[1], DIMENSIONS
        self.family, self.tags, self.statistics = (nn.Linear(OUTPUTS, size, bias=False) for size in sizes)

    def forward(self, embeddings: Tensor, sounds: Tensor) -> Tensor:
        family, tagged = (
            cross_entropy(SHARPNESS * embeddings @ normalize(head.weight).T, self.answers[name][sounds])
            for name, head in (("family", self.family), ("tags", self.tags))
        )
        unlike = 1 - cosine_similarity(self.statistics(embeddings), self.answers["statistics"][sounds]).mean()
        return family + TAG_WEIGHT * tagged + STATISTICS_WEIGHT * unlike


def outputs(student: Embedder, scenes: Sequence[Scene], random: np.random.Generator | None = None) -> Tensor:
    """(scenes, windows, OUTPUTS). With `random`, the bands are shifted and tilted first, anew at each visit."""
    levels = np.stack([scene.levels for scene in scenes])
    for bands in levels if random else ():
        if shift := random.choice([-1, 0, 0, 1]):
            bands[:] = bands[:, np.clip(np.arange(BANDS) - shift, 0, BANDS - 1)]
    rest = (np.stack([getattr(scene, name) for scene in scenes]) for name in ("grain", "crackle"))
    levels, grain, crackle = (torch.from_numpy(codes).float() / 255 for codes in (levels, *rest))
    if random:
        tilt = interpolate(0.025 * torch.randn(len(scenes), 1, 7), BANDS, mode="linear", align_corners=True)
        levels = levels + tilt[..., None] * (8 * levels).clamp(max=1)  # silence stays silent
    return student(levels, grain, crackle)


def embedded(windows: Tensor, scenes: Sequence[Scene], random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The embeddings of the scenes' events and of parts of them, and the number of each one's sound."""
    spans = [(number, *span) for number, scene in enumerate(scenes) for span in _spans(scene, random)]
    owners, sounds, starts, stops = torch.tensor(np.array(spans)).T
    inside = (torch.arange(WINDOWS) >= starts[:, None]) & (torch.arange(WINDOWS) < stops[:, None])
    weights = inside * torch.tensor(np.stack([scene.loudness for scene in scenes]))[owners]
    return normalize((windows[owners] * weights[..., None]).sum(1), eps=1e-9), sounds


def _spans(scene: Scene, random: np.random.Generator) -> Iterator[tuple[int, int, int]]:
    """Each event, and of a long one also the louder of two random parts."""
    for sound, start, stop in scene.events:
        yield sound, start, stop
        if stop - start > 5:
            length = random.integers(3, stop - start - 1)
            first = max(random.integers(start, stop - length + 1, 2), key=lambda at: scene.loudness[at:][:length].sum())
            yield sound, first, first + length


def train(student: Embedder, scenes: Sequence[Scene], answers: dict[str, np.ndarray], updates: int) -> None:
    """Muon for the convolutions after the first, and AdamW for the rest."""
    examiner, random = Examiner(answers), np.random.default_rng(0)
    kernels = [values for values in student.parameters() if values.ndim == 4][1:]
    rest = [p for p in (*student.parameters(), *examiner.parameters()) if all(p is not kernel for kernel in kernels)]
    adam = torch.optim.AdamW(rest, RATE_OF_LEARNING, weight_decay=0.02, fused=True)
    momenta = [torch.zeros_like(kernel).permute(0, 2, 3, 1).flatten(1) for kernel in kernels]
    order = np.concatenate([random.permutation(len(scenes)) for _ in range(updates * BATCH // len(scenes) + 1)])
    losses = []
    for update in range(updates):
        batch = [scenes[number] for number in order[update * BATCH :][:BATCH]]
        loss = examiner(*embedded(outputs(student, batch, random), batch, random))
        student.zero_grad()
        examiner.zero_grad()
        loss.backward()
        rate = RATE_OF_LEARNING * min((update + 1) / 30, 1, (updates - update) / (0.7 * updates))
        adam.param_groups[0]["lr"] = rate
        adam.step()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            _muon_step(kernel, momentum, rate)
        losses.append(loss.item())
        if (update + 1) % 200 == 0:
            print(f"update {update + 1} of {updates}: loss {np.mean(losses[-200:]):.3f}", flush=True)


@torch.no_grad()
def _muon_step(kernel: Tensor, momentum: Tensor, rate: float) -> None:
    """PyTorch's Muon takes only matrices, and works in bfloat16, which most processors lack."""
    gradient = kernel.grad.permute(0, 2, 3, 1).flatten(1)
    step = gradient.lerp(momentum.lerp_(gradient, 0.1), 0.9)
    step /= step.norm() + 1e-7
    for _ in range(4):  # Newton-Schulz orthogonalisation
        gram = step @ step.T
        step = 3.4445 * step + (2.0315 * gram @ gram - 4.775 * gram) @ step
    shaped = step.view(kernel.permute(0, 2, 3, 1).shape).permute(0, 3, 1, 2)
    kernel.mul_(1 - 0.1 * rate).add_(shaped, alpha=-0.1 * rate * max(step.shape) ** 0.5)
