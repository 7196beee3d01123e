"""From what the teacher hears to what the student learns: the directions in which different voices agree.

No transcript is used. Steps of different voices that the teacher finds nearest are taken to be the same sound.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.linalg
import torch
from torch import Tensor
from torch.nn.functional import normalize

from earmark.arrays import Array, Arrays, Flags, Integers

COMPONENTS = 256
DIRECTIONS = 96
ASKED, OFFERED = 50_000, 120_000  # steps that look for a partner, and steps among which they look
KEPT_SHARE = 0.6  # of each voice's pairs, the nearest
REACH = 2  # steps to either side that help to choose a partner, and are then paired too
_MEAN_STEPS = 1500  # a minute: some sources do not say where the speaker changes
_ONE_CAST = "queen/"  # these voices are scenes, and the same actors return in them


def targets(streams: Sequence[Arrays], pauses: Flags) -> Tensor:
    """For the steps of all streams, which have `heard`: (steps, DIRECTIONS)."""
    random = np.random.default_rng(0)
    spoken = np.flatnonzero(~pauses[REACH:-REACH]) + REACH
    rows = _components(torch.cat([_centred(stream) for stream in streams]), random.choice(spoken, 60_000))
    names = np.concatenate([stream["voices"] for stream in streams])
    _, voices = np.unique(np.where(np.char.startswith(names, _ONE_CAST), _ONE_CAST, names), return_inverse=True)
    voices = np.repeat(voices, np.concatenate([np.diff(stream["offsets"]) for stream in streams]))
    asked, offered = (random.choice(spoken, min(count, len(spoken)), replace=False) for count in (ASKED, OFFERED))
    pairs = _partners(rows, voices, asked, offered)
    pairs = np.concatenate([pairs + shift for shift in range(-REACH, REACH + 1)])
    pairs = pairs[~pauses[pairs].any(axis=1)]
    mean, directions = _agreeing(rows[pairs[:, 0]], rows[pairs[:, 1]])
    projected = torch.cat([(chunk.float() - mean) @ directions for chunk in torch.split(rows, 50_000)])
    return projected / projected.std()


def _centred(stream: Arrays) -> Tensor:
    """Less each voice's own mean. A voice that says little keeps some of it, since its mean is then its words."""
    heard = torch.tensor(stream["heard"])
    overall, voices = heard[::7].float().mean(0), stream["voices"]
    changes = np.flatnonzero(np.r_[True, voices[1:] != voices[:-1], True])
    for begin, end in pairwise(stream["offsets"][changes].tolist()):
        for minute in heard[begin:end].tensor_split(max((end - begin) // _MEAN_STEPS, 1)):
            rows = minute.float() - overall
            minute.copy_(rows - rows.sum(0) / (len(rows) + 100))
    return heard


def _components(heard: Tensor, sample: Integers) -> Tensor:
    """Principal components, half whitened, as unit rows."""
    rows = heard[sample].float()
    variances, axes = torch.linalg.eigh(torch.corrcoef(rows.T))
    projection = (axes / rows.std(0)[:, None] / variances**0.25).flip(1)[:, :COMPONENTS]
    return torch.cat([normalize(chunk.float() @ projection) for chunk in torch.split(heard, 50_000)])


def _partners(rows: Tensor, voices: Integers, asked: Integers, offered: Integers) -> Integers:
    """Steps of `asked`, each with the nearest step of `offered` in another voice: (pairs, 2)."""

    def in_context(steps: Array) -> Tensor:
        parts = [rows[steps - REACH, :64], rows[steps, :128], rows[steps + REACH, :64]]
        return normalize(torch.cat(parts, 1).float())

    pairs, contexts = [], in_context(offered)
    for voice in np.unique(voices[asked]):
        own, foreign = asked[voices[asked] == voice], voices[offered] != voice
        theirs = contexts[foreign]
        found = [(chunk @ theirs.T).max(1) for chunk in torch.split(in_context(own), 256)]
        likeness = torch.cat([best.values for best in found]).float().numpy()
        partners = offered[foreign][torch.cat([best.indices for best in found]).numpy()]
        pairs.append(np.column_stack([own, partners])[likeness >= np.quantile(likeness, 1 - KEPT_SHARE)])
    return np.concatenate(pairs)


def _agreeing(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The mean, and the directions along which `a` and `b` correlate most, each scaled by that correlation."""
    mean = (a.mean(0) + b.mean(0)) / 2
    a, b = a - mean, b - mean
    shared, total = a.T @ b + b.T @ a, a.T @ a + b.T @ b
    correlations, directions = scipy.linalg.eigh(shared.double().numpy(), total.double().numpy())
    return mean, torch.tensor(directions * correlations).flip(1)[:, :DIRECTIONS].float()
