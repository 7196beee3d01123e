"""Synthetic notes, and a constructed listening test on them."""

from itertools import combinations

import numpy as np

from earmark.audio import RATE
from tests.sounds import write


def note(hertz, *, attack=0.01, decay=3.0, tilt=1.0, seconds=1.0):
    """Harmonics that fall by `tilt` octaves of amplitude an octave, under a linear attack and an exponential decay."""
    time = np.arange(round(seconds * RATE)) / RATE
    wave = sum(np.sin(2 * np.pi * k * hertz * time) / k**tilt for k in range(1, int(7000 / hertz)))
    return (0.1 * wave * np.minimum(time / attack, 1) * np.exp(-decay * time)).astype(np.float32)


def listening_test(folder, count, seed=0):
    """Write notes that differ in every way, and give `(a, b, score)` for a listener who hears only their decay."""
    random = np.random.default_rng(seed)
    decays = random.permutation(np.linspace(0, 1, count))
    names = [f"note-{seed}-{number}.wav" for number in range(count)]
    for name, decay in zip(names, decays, strict=True):
        hertz, tilt = random.uniform(150, 600), random.uniform(0.5, 2.5)
        write(folder / name, note(hertz, decay=2 * 12**decay, tilt=tilt, seconds=0.6))
    scores = 1 + 3 * np.exp(-2.5 * np.abs(decays[:, None] - decays))
    return [(names[a], names[b], round(float(scores[a, b]), 3)) for a, b in combinations(range(count), 2)]


def table(path, rows, headings="a,b,score"):
    path.write_text("\n".join([headings, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path
