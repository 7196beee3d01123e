"""How closely the samples of two versions agree, which tells whether one was made from the other."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from earmark.arrays import Floats

_WINDOW_SECONDS = 0.046  # about a transform codec's frame
_LEAST_WINDOWS = 16  # coherence is too biased with fewer
_RANGE = 1e-8  # of the strongest bin's power. Weaker ones hold leakage, which is coherent and says nothing.
_LEAST_RESIDUAL = 1e-10


class Agreement(NamedTuple):
    residual_db: float
    """What is left of one when the other is subtracted, at the best lag and gain, relative to the whole."""
    bits_a_second: float
    """The mutual information of the two, as of Gaussian noise with their coherence. 0 for a very short sound.

    An encoder cannot pass on more than its bit rate. If the two share more than a file's bit rate, that file was not
    encoded from the other.
    """


def agreement(one: Floats, other: Floats, rate: int) -> Agreement:
    """Of two excerpts of shape (length, channels) that hold about the same seconds."""
    size = fft.next_fast_len(len(one) + len(other), real=True)
    ours, theirs = (fft.rfft(sound - sound.mean(axis=0), size, axis=0) for sound in (one, other))
    lag = int(np.abs(fft.irfft((ours * theirs.conj()).sum(axis=1), size)).argmax())
    one, other = (one[lag:], other) if lag < len(one) else (one, other[size - lag :])
    length = min(len(one), len(other))
    pair = np.stack([one[:length], other[:length]]).astype(np.float64)
    pair -= pair.mean(axis=1, keepdims=True)
    explained = np.vdot(*pair) ** 2 / (np.vdot(pair[0], pair[0]) * np.vdot(pair[1], pair[1]) + 1e-300)
    residual_db = float(10 * np.log10(max(1 - explained, _LEAST_RESIDUAL)))

    width = round(_WINDOW_SECONDS * rate)
    if (count := length // width) < _LEAST_WINDOWS:
        return Agreement(residual_db, 0.0)
    if pair.shape[2] == 2:
        pair = pair @ np.array([[1.0, 1.0], [1.0, -1.0]])  # mid and side, which are nearly independent
    frames = pair[:, : count * width].reshape(2, count, width, -1) * np.blackman(width)[:, None]
    spectra = fft.rfft(frames, axis=2)
    powers = np.square(np.abs(spectra)).sum(axis=1) + 1e-300
    coherence = np.square(np.abs((spectra[0] * spectra[1].conj()).sum(axis=0))) / powers[0] / powers[1]
    used = powers.min(axis=0) > _RANGE * powers.max()
    bits = -np.log2(np.maximum(1 - coherence[used], _LEAST_RESIDUAL)).sum()
    return Agreement(residual_db, float(bits * rate / width))
