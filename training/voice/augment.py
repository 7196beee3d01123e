"""Crops of the training sound as other throats, rooms and microphones would give them. All of it works on spectra."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from earmark.arrays import Array
from earmark.features.banks import triangles
from earmark.features.blocks import HERTZ, HOP_SECONDS, STEP_FRAMES, blocks
from earmark.features.voice import BANDS, EDGES, relative_levels
from training.voice.corpus import LEVEL

SPEECH, OTHER, PAUSE = range(3)
BINS = 160  # 5 kHz, for the widest warp
WARP = 0.2  # natural logarithm; a woman's formants lie about 0.17 above a man's
SPEECH_ROWS = 0.84
HELD_ROWS = 0.03  # speech slowed until its vowels are held, which stands in for singing


class Batch(NamedTuple):
    """Each has (crops, steps) as its first axes."""

    levels: Tensor
    steps: Tensor
    """The step of `power` that each one came from."""
    kinds: Tensor
    """`SPEECH`, `OTHER` or `PAUSE`."""


def spectra(samples: Array) -> Tensor:
    """A stream's power spectra: bfloat16 (frames, BINS)."""
    chunks = (np.asarray(part / LEVEL, np.float32) for part in np.array_split(samples, len(samples) // 2**20 + 1))
    return torch.cat([torch.tensor(block.emphasised[block.core, :BINS]).bfloat16() for block in blocks(chunks)])


class Augmenter:
    """Draws batches from `power`, whose steps up to `speech_steps` are speech."""

    def __init__(self, power: Tensor, pauses: Tensor, speech_steps: int) -> None:
        self._power, self._pauses = power, pauses
        self._speech, self._other = torch.arange(speech_steps), torch.arange(speech_steps, len(pauses))
        random = np.random.default_rng(0)
        warps = random.uniform(-WARP, WARP, (512, 1)) + random.normal(0, 0.025, (512, 4))
        knots = np.linspace(EDGES[0], EDGES[-1], 4)
        banks = [triangles(EDGES * np.exp(np.interp(EDGES, knots, warp)), HERTZ[:BINS]) for warp in warps]
        self._banks = torch.tensor(np.array(banks)).bfloat16()
        hiss = spectra(random.normal(0, LEVEL, 2**21)).float() @ torch.tensor(triangles(EDGES, HERTZ[:BINS]))
        self._hiss = hiss / hiss.mean(0)

    def batch(self, crops: int, steps: int) -> Batch:
        """Crops of one length. Their ends are the ends of the sound, as with a clip that was cut from a recording."""
        spoken, held = round(crops * SPEECH_ROWS), round(crops * HELD_ROWS)
        tempo = _uniform(-0.3, 0.5, crops).exp()  # most of the words were said slowly, for children
        tempo[spoken : spoken + held] = _uniform(0.05, 0.15, held)
        firsts = torch.cat([_choose(self._speech, spoken + held), _choose(self._other, crops - spoken - held)])
        bands, sources = self._bands(firsts, tempo, steps)
        kinds = torch.where(torch.arange(crops) < spoken, SPEECH, OTHER)[:, None].expand(crops, steps)

        # A word that had other words around it may have a pause there instead.
        place = torch.arange(steps)
        lead, tail = (_uniform(0, 0.45 * steps, crops, 1) * _chance(0.15, crops, 1) for _ in range(2))
        cut = (place + 1 < lead) | (place > steps - tail) | _chance(0.01, crops, 1).bool()
        kinds = torch.where(cut | self._pauses[sources], PAUSE, kinds)
        level = bands.sum(2).mean(1)[:, None, None] + 1e-6
        bands = _reverberated(bands * ~cut.repeat_interleave(STEP_FRAMES, 1)[..., None])
        bands = bands + level * self._background(crops, steps, spoken)
        return Batch(torch.from_numpy(relative_levels(_recorded(bands).numpy())), sources, kinds)

    def _bands(self, firsts: Tensor, tempo: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        pace = tempo[:, None] * (0.15 * _curves(len(firsts), steps * STEP_FRAMES, steps // 3 + 2)).exp()
        times = firsts[:, None] * STEP_FRAMES + torch.rand(len(firsts), 1) + pace.cumsum(1)
        times = times.clamp(max=len(self._power) - 1)
        power = self._power.index_select(0, times.long().ravel()).view(len(firsts), -1, BINS)
        middles = times.view(len(firsts), steps, STEP_FRAMES).mean(2) / STEP_FRAMES
        return (power @ _choose(self._banks, len(firsts))).float(), middles.long()

    def _background(self, crops: int, steps: int, spoken: int) -> Tensor:
        """Coloured hiss, and under some of the speech another sound, for a foreground of power 1."""
        frames = torch.randint(len(self._hiss) - steps * STEP_FRAMES, (crops, 1)) + torch.arange(steps * STEP_FRAMES)
        colour = _power(6 * _curves(crops, BANDS, 4) + _uniform(-10, 25, crops, 1) * torch.linspace(0, 1, BANDS))
        colour *= _power(_uniform(-60, -10, crops, 1)) / colour.sum(1, keepdim=True)
        noise = self._hiss[frames] * colour[:, None]
        count = spoken // 8
        under, _ = self._bands(_choose(self._other, count), torch.ones(count), steps)
        noise[:count] += under / (under.sum(2).mean(1)[:, None, None] + 1e-6) * _power(_uniform(-25, -6, count, 1, 1))
        return noise


def _reverberated(bands: Tensor) -> Tensor:
    crops, frames, _ = bands.shape
    count = crops // 4
    chosen = torch.randperm(crops)[:count]
    lags = torch.arange(frames)[:, None] - torch.arange(frames)
    decay = _power(-60 * HOP_SECONDS * lags.clamp(min=0) / _uniform(0.15, 0.8, count, 1, 1)) * (lags > 0)
    echoes = (decay * (decay > 1e-6)) @ bands[chosen] * _power(_uniform(-22, -5, count, 1, 1))
    bands[chosen] += echoes * (0.5 * torch.randn_like(echoes)).exp()
    return bands


def _recorded(bands: Tensor) -> Tensor:
    """Through a microphone with its own colour and band limits, at a changing gain, with more or less contrast."""
    crops, frames, _ = bands.shape
    centres = torch.tensor(EDGES[1:-1], dtype=torch.float32)
    colour_db = 4 * _curves(crops, BANDS, 3) + 3 * _curves(crops, BANDS, 9) + 0.7 * torch.randn(crops, BANDS)
    passed = 1 / (1 + (_uniform(100, 400, crops, 1) * _chance(0.25, crops, 1) / centres) ** 6)
    passed /= 1 + (centres / _uniform(2800, 3800, crops, 1) * _chance(0.25, crops, 1)) ** 30
    gain = _power(2.5 * _curves(crops, frames, frames // 8 + 2))
    return (bands * (_power(colour_db) * passed)[:, None] * gain[..., None]) ** _uniform(0.85, 1.15, crops, 1, 1)


def _curves(count: int, length: int, knots: int) -> Tensor:
    """Random broken lines with a spread of about 1: (count, length)."""
    return torch.nn.functional.interpolate(torch.randn(1, count, knots), length, mode="linear", align_corners=True)[0]


def _choose(options: Tensor, count: int) -> Tensor:
    return options[torch.randint(len(options), (count,))]


def _uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def _chance(share: float, *shape: int) -> Tensor:
    return (torch.rand(shape) < share).float()


def _power(decibels: Tensor) -> Tensor:
    return torch.exp(decibels * (np.log(10) / 10))
