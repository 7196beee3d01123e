"""What listeners hear in a sound as a whole, and frame-by-frame alignment hides: its envelope, colour and steadiness.

DTW is free to stretch time, so it hardly tells a pluck from a swell. Each property here is a few numbers for a stretch.
"""

from collections.abc import Callable

import numpy as np

from earmark.arrays import Array, Floats, Integers, read_only
from earmark.compiled import kernel
from earmark.cores import cached_property
from earmark.features.stored import decoded
from earmark.features.stretches import Stretches

_OCTAVES_OF_TIME = np.array([0, 4, 8, 16, 32, 64, 128, 256])  # in frames: the ear attends most to how a sound begins
_ONSET_LOUDNESS = (0.15, 0.3)  # 25 to 16 dB under the peak: room noise or pre-echo does not start the clock
_MIDDLE_PITCH = 30  # in semitones above 48 Hz: where a sound with no pitch is taken to lie


class Profiles:
    """`profiles[name]` is (stretches, dimensions), for each name in `PROPERTIES`."""

    def __init__(self, stretches: Stretches) -> None:
        self.stretches = stretches
        self.starts = stretches.offsets[:-1]
        self.loudness = stretches["loudness"][:, 0]

    def __getitem__(self, name: str) -> Array:
        return PROPERTIES[name](self).reshape(len(self.starts), -1)

    def total(self, values: Array) -> Array:
        """The sum over each stretch of one value a frame."""
        return np.add.reduceat(values, self.starts)

    @cached_property
    def attention(self) -> Floats:
        """The share of each frame in its stretch. Loud frames count most, so a noisy pause changes little."""
        squares = self.loudness**2
        return np.asarray(squares / np.repeat(self.total(squares), self.stretches.lengths))

    @cached_property
    def mean_frames(self) -> Floats:
        """The mean row of the `frames` table in each stretch, under `attention`."""
        frames = read_only(self.stretches.tables["frames"])
        means = np.zeros((len(self.starts), frames.shape[1]), np.float32)
        _add_frames(frames, self.attention, self.stretches.offsets, means)
        return means

    def log_mean(self, values: Array, floor: float) -> Array:
        """The mean logarithm of one value a frame. Differences under `floor` are taken to be inaudible."""
        return self.total(self.attention * np.log(values.ravel() + np.float32(floor)))


def _attack(profiles: Profiles) -> Array:
    """The logarithm of the steepest rise in loudness from one frame to the next."""
    rises = np.diff(profiles.loudness, prepend=np.float32(0))
    rises[profiles.starts] = profiles.loudness[profiles.starts]
    return np.log(np.maximum.reduceat(rises, profiles.starts))


def _duration(profiles: Profiles) -> Array:
    """The logarithm of how long the sound would last at its greatest amplitude."""
    return np.log(profiles.total(np.sqrt(profiles.stretches["intensity"][:, 0])))


def _envelope(profiles: Profiles) -> Array:
    """The mean loudness in the first 80 ms from the onset, and in each doubling of time up to 5 s."""
    loudness, offsets = profiles.loudness, profiles.stretches.offsets
    lifts = np.repeat(np.arange(len(offsets) - 1.0), np.diff(offsets))  # so that one running maximum serves them all
    risen = np.maximum.accumulate(loudness + lifts) - lifts
    onsets = profiles.starts + profiles.total(np.interp(risen, _ONSET_LOUDNESS, [1, 0]))
    edges = np.minimum(onsets[:, None] + _OCTAVES_OF_TIME, offsets[1:, None])
    running = np.concatenate([[0], np.cumsum(loudness, dtype=np.float64)])
    return np.asarray(np.diff(np.interp(edges, np.arange(len(running)), running)) / np.diff(_OCTAVES_OF_TIME))


def _register(profiles: Profiles) -> Array:
    """The mean pitch. It drifts to the middle as the pitched share of the sound falls under a twentieth."""
    pitch = profiles.stretches["pitch"][:, 0]
    pitched = profiles.total(profiles.attention * (pitch > 0))
    return np.asarray((profiles.total(profiles.attention * pitch) + 0.05 * _MIDDLE_PITCH) / (pitched + 0.05))


def _movement(profiles: Profiles) -> Array:
    """The logarithm of how fast the spectral envelope moves."""
    slopes = profiles.stretches["mfcc_delta"]
    return np.log(profiles.total(profiles.attention * np.sqrt(np.einsum("ij,ij->i", slopes, slopes))) + 0.1)


def _mean(feature: str) -> Callable[[Profiles], Array]:
    return lambda profiles: decoded(profiles.mean_frames, feature)


PROPERTIES: dict[str, Callable[[Profiles], Array]] = {
    "attack": _attack,
    "duration": _duration,
    "envelope": _envelope,
    "register": _register,
    "noisiness": lambda profiles: profiles.log_mean(1 - profiles.stretches["periodicity"], 0.01),
    "flutter": lambda profiles: profiles.log_mean(profiles.stretches["flux"], 0.02),
    "movement": _movement,
    "brightness": _mean("centroid"),
    "mean_mfcc": _mean("mfcc"),
    "mean_lsp": _mean("lsp"),
    "mean_plp": _mean("plp"),
}


@kernel
def _add_frames(frames: Array, weights: Floats, offsets: Integers, sums: Floats) -> None:
    for stretch in range(len(sums)):
        total = sums[stretch]
        for i in range(offsets[stretch], offsets[stretch + 1]):
            frame, weight = frames[i], weights[i]
            for k in range(len(total)):
                total[k] += weight * np.float32(frame[k])
