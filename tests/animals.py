"""Synthetic kinds of sound. Each seed gives another individual: never a copy, and seldom the same course."""

import numpy as np
from scipy.signal import butter, sosfilt

from earmark.audio import RATE


def _time(seconds, rate):
    return np.arange(round(seconds * rate)) / rate


def yaps(seed, count=3, rate=RATE):
    """A bout of rough, falling calls."""
    random, parts = np.random.default_rng(seed), []
    hertz = random.uniform(380, 520)
    for _ in range(count):
        time = _time(random.uniform(0.15, 0.22), rate)
        share = time / time[-1]
        pitch = hertz * (1 + 0.35 * np.sin(np.pi * share**0.6)) * (1 + 0.08 * random.normal(size=len(time)))
        phase = 2 * np.pi * pitch.cumsum() / rate
        tone = sum(np.sin(k * phase) / (1 + (k - 2.5) ** 2) for k in range(1, 9))
        parts += [0.2 * tone * np.sin(np.pi * share**0.5), np.zeros(round(random.uniform(0.15, 0.4) * rate))]
    return np.concatenate(parts[:-1]).astype(np.float32)


def trill(seed, hertz=4000, seconds=1.0, rate=RATE):
    """A whistle that warbles fast."""
    random, time = np.random.default_rng(seed), _time(seconds, rate)
    hertz, speed = hertz * random.uniform(0.96, 1.04), random.uniform(70, 85)
    envelope = np.minimum(np.minimum(time, seconds - time) / 0.05, 1)
    return (0.2 * envelope * np.sin(2 * np.pi * hertz * time + 500 / speed * 6 * np.sin(speed * time))).astype("f4")


def patter(seed, seconds=3.0, rate=RATE):
    """Dense, random drops."""
    random, length = np.random.default_rng(seed), round(seconds * rate)
    drops = (random.random(length) < 300 / rate) * random.lognormal(0, 0.7, length) * random.choice([-1, 1], length)
    return (0.15 * sosfilt(butter(2, [1200, 5000], "bandpass", fs=rate, output="sos"), drops)).astype(np.float32)


def ambience(seconds, seed=0, corner_hertz=400, level=0.01, rate=RATE):
    """Steady noise that falls above a corner."""
    white = np.random.default_rng(seed).normal(size=round(seconds * rate))
    shaped = sosfilt(butter(1, corner_hertz, fs=rate, output="sos"), white)
    return (level * shaped / shaped.std()).astype(np.float32)


def placed(bed, events, rate=RATE):
    """`bed` with each sound added at its second."""
    mixed = bed.copy()
    for second, sound in events.items():
        mixed[round(second * rate) :][: len(sound)] += sound
    return mixed
