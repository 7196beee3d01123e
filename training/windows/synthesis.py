"""Families of synthetic calls and textures. They fill the gaps of the recorded sounds, above all in the treble.

A family is one random draw of a generator's parameters, and each of its members strays a little from that draw.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import fft

from training.windows.sources import RATE, LabelledSound, stored

FAMILIES = 250  # of each generator
MEMBERS = 4
_STRAY = 0.05  # of a parameter's whole range

Draw = Callable[[], float]


def synthetic() -> Iterator[LabelledSound]:
    random = np.random.default_rng(0)
    for generator in (_call, _texture):
        for family in range(FAMILIES):
            centre = random.random(64)
            for _ in range(MEMBERS):
                draw = iter(np.clip(centre + _STRAY * random.normal(size=64), 0, 1)).__next__
                yield LabelledSound(stored(generator(draw, random)), "synthetic", "", f"{generator.__name__}/{family}")


def _between(share: float, low: float, high: float) -> float:
    return low * (high / low) ** share


def coloured(samples: np.ndarray, gains_db: list[float]) -> np.ndarray:
    """Filtered by a curve through gains that are evenly spread over the octaves from 40 Hz to 20 kHz."""
    size = fft.next_fast_len(len(samples), real=True)
    octaves = np.log(np.maximum(fft.rfftfreq(size, 1 / RATE), 40) / 40) / np.log(500)
    gains = 10 ** (np.interp(octaves, np.linspace(0, 1, len(gains_db)), gains_db).astype(np.float32) / 20)
    return fft.irfft(fft.rfft(samples.astype(np.float32), size) * gains, size)[: len(samples)]


def _call(draw: Draw, random: np.random.Generator) -> np.ndarray:
    """A run of syllables, each a glide with harmonics, vibrato and roughness."""
    hertz, seconds, gap = _between(draw() ** 0.7, 150, 14_000), _between(draw(), 0.03, 1), _between(draw(), 0.01, 0.6)
    contour, depth = np.array([draw() - 0.5 for _ in range(4)]), _between(draw(), 0.1, 1.5)
    trill_hertz, trill = _between(draw(), 5, 90), max(draw() - 0.5, 0) * 0.4
    slope, rough, skew = _between(draw(), 0.8, 6), max(draw() - 0.5, 0) * 2, _between(draw(), 0.4, 2)
    count, scatter = int(_between(draw(), 1, 1 + 2.5 / (seconds + gap))), draw() ** 2
    parts = []
    for _ in range(count):
        length = int(seconds * random.uniform(0.85, 1.15) * RATE)
        share, time = np.linspace(0, 1, length), np.arange(length) / RATE
        octaves = depth * np.interp(share, np.linspace(0, 1, 4), contour) + 0.2 * scatter * random.normal()
        jitter = np.interp(time, time[::150], random.normal(size=len(time[::150])))
        pitch = hertz * 2 ** (octaves + trill * np.sin(2 * np.pi * trill_hertz * time) + 0.06 * rough * jitter)
        phase = (2 * np.pi * (np.minimum(pitch, 19_000).cumsum() / RATE % 1)).astype(np.float32)
        tone = sum(np.sin(k * phase) * (k == 1 or k * pitch < 20_000) / k**slope for k in range(1, 9))
        parts += [tone * np.sin(np.pi * share**skew) * (1 + 0.5 * rough * jitter)]
        parts += [np.zeros(int(gap * random.uniform(0.7, 1.3) * RATE))]
    return np.concatenate(parts)


def _texture(draw: Draw, random: np.random.Generator) -> np.ndarray:
    """Noise that is gated by decaying pulses, regular or random, over steady noise of another colour."""
    length = 4 * RATE
    rate, irregular, decay = _between(draw(), 1.5, 400), draw() ** 2, _between(draw(), 0.0005, 0.08)
    gaps = random.gamma(1 / (irregular**2 + 1e-3), irregular**2 + 1e-3, int(8 * rate) + 8) / rate
    times = (gaps.cumsum() * RATE).astype(int)
    pulses = np.zeros(length, np.float32)
    pulses[times[times < length]] = np.exp(draw() * random.normal(size=(times < length).sum()))
    shape = np.exp(-np.arange(length) / (decay * RATE)).astype(np.float32)
    grain = shape * random.normal(size=length).astype(np.float32)
    alike = draw() < 0.4  # every pulse rings the same way, as an engine's do
    gated = fft.irfft(fft.rfft(pulses) * fft.rfft(grain if alike else shape))
    layers = [gated if alike else gated * random.normal(size=length), random.normal(size=length)]
    front, back = (coloured(x, [30 * draw() - 4 * n for n in range(7)]) for x in layers)
    swell = np.exp(2 * draw() ** 2 * np.interp(np.arange(length), np.linspace(0, length, 6), random.normal(size=6)))
    return (front / (front.std() + 1e-9) + back / back.std() * _between(draw(), 0.02, 2)) * swell
