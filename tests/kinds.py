"""Seeded synthetic sounds of a few plainly different kinds, at 16 kHz. Each seed is another sound of its kind."""

import numpy as np
from scipy import signal

from earmark.audio import RATE
from tests.sounds import music, noise, write


def hiss(seed, seconds=1.5):
    return signal.lfilter([1], [1, -np.random.default_rng(seed).uniform(0.3, 0.8)], noise(seconds, seed))


def thump(seed, seconds=0.1):
    random, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    hertz = random.uniform(50, 80) * (1 + np.exp(-time * 60))
    return 0.7 * np.sin(2 * np.pi * hertz.cumsum() / RATE) * np.exp(-time * random.uniform(25, 40))


def tick(seed, seconds=0.1):
    burst = np.diff(noise(seconds, seed), 2)
    return burst * np.exp(-np.arange(len(burst)) / RATE * np.random.default_rng(seed).uniform(30, 60))


def plucks(seed, seconds=2.0):
    return music(seconds, seed)


KINDS = {"hiss": hiss, "plucks": plucks, "thump": thump, "tick": tick}


def write_kinds(folder, each=5):
    """A subfolder for each kind, with the files `0.wav`, `1.wav` and so on."""
    for name, make in KINDS.items():
        for seed in range(each):
            write(folder / name / f"{seed}.wav", make(seed))
    return folder
