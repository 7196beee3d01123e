"""A source's takes, trimmed, levelled and joined into one stream, voice after voice."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_opening
from scipy.signal import resample_poly

from earmark.arrays import Array, Arrays, Flags, Floats
from earmark.audio import RATE
from earmark.features.blocks import HOP, STEP_FRAMES, STEP_SECONDS

Take = tuple[str, Floats]
"""The name of a voice, and samples at 16 kHz."""
Source = Callable[[], Iterator[Take]]

STEP = STEP_FRAMES * HOP
TRIM_DB = 35
PAUSE_DB = 32
PAUSE_STEPS = 3  # anything shorter is the closure of a consonant
KEPT_STEPS = 2  # beyond the last loud step, for a weak consonant
LEVEL = 2000  # of 16-bit samples


def cached(path: Path, make: Callable[[], Arrays]) -> Arrays:
    """The arrays in `path`, which `make` gives the first time."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.npz")
        np.savez(partial, allow_pickle=False, **make())
        partial.rename(path)
    with np.load(path) as arrays:
        return dict(arrays)


def stream(source: Source, folder: Path) -> Arrays:
    """`samples`, and for each take its `voices` and `offsets` (in steps)."""

    def join() -> Arrays:
        takes = [(voice, _trimmed(samples)) for voice, samples in source() if _audible(samples)]
        voices, sounds = zip(*sorted(takes, key=lambda take: take[0]), strict=True)
        return {
            "samples": np.concatenate([np.clip(sound * LEVEL, -32767, 32767).astype(np.int16) for sound in sounds]),
            "offsets": np.cumsum([0, *map(len, sounds)]) // STEP,
            "voices": np.array(voices),
        }

    return cached(folder / f"{source.__name__}.npz", join)


def capped(stream: Arrays, minutes: float) -> Arrays:
    """An even sample of each voice's takes, of about `minutes` at most, so that no voice outweighs the rest."""
    lengths = np.diff(stream["offsets"])
    _, voices = np.unique(stream["voices"], return_inverse=True)
    shares = minutes * 60 / (np.bincount(voices, lengths) * STEP_SECONDS)
    kept = np.random.default_rng(0).random(len(lengths)) < shares[voices]
    return {
        "samples": stream["samples"].reshape(-1, STEP)[np.repeat(kept, lengths)].ravel(),
        "offsets": np.cumsum([0, *lengths[kept]]),
        "voices": stream["voices"][kept],
    }


def pauses(stream: Arrays) -> Flags:
    """The steps that lie far under their take's loudest."""
    chunks = np.array_split(stream["samples"].reshape(-1, STEP), 20)
    power = np.concatenate([chunk.astype(np.float32).var(axis=1) for chunk in chunks])
    peaks = np.repeat(np.maximum.reduceat(power, stream["offsets"][:-1]), np.diff(stream["offsets"]))
    return np.asarray(binary_opening(power < peaks * 10 ** (-PAUSE_DB / 10), np.ones(PAUSE_STEPS)))


def resampled(samples: Array, rate: int) -> Floats:
    return np.asarray(resample_poly(samples.astype(np.float32), RATE, rate), np.float32)


def _audible(samples: Floats) -> bool:
    return len(samples) >= 3 * STEP and samples[: len(samples) // STEP * STEP].std() > 1e-4


def _trimmed(samples: Floats) -> Floats:
    steps = np.pad(samples - samples.mean(), (0, -len(samples) % STEP)).reshape(-1, STEP)
    power = steps.var(axis=1)
    loud = np.flatnonzero(power > power.max() * 10 ** (-TRIM_DB / 10))
    kept = steps[max(loud[0] - KEPT_STEPS, 0) : loud[-1] + 1 + KEPT_STEPS].ravel()
    return np.asarray(kept / kept.std(), np.float32)
