"""Seeded synthetic sounds, as float32 at 16 kHz unless a rate is given."""

import numpy as np
import soundfile

from earmark.audio import RATE


def tone(hertz, seconds=1.0, rate=RATE):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def noise(seconds, seed=0, rate=RATE):
    return (0.1 * np.random.default_rng(seed).normal(size=round(seconds * rate))).astype(np.float32)


def music(seconds, seed=0, rate=RATE):
    """Overlapping plucked notes, off any grid of time or pitch. A seed gives the same piece at every rate."""
    random = np.random.default_rng(seed)
    sound, at = np.zeros(round((seconds + 1) * rate)), 0.0
    brightness, decay = random.uniform(0.6, 1.6), random.uniform(6, 14)
    time = np.arange(round(0.6 * rate)) / rate
    envelope = np.minimum(time / 0.005, 1) * np.exp(-decay * time) * (1 - time / 0.6)
    while at < seconds:
        hertz, level = 110 * 2 ** random.uniform(0, 3), random.uniform(0.05, 0.15)
        partials = [k for k in range(1, 7) if k * hertz < 3900]
        note = sum(np.sin(2 * np.pi * k * hertz * time) / k**brightness for k in partials)
        sound[round(at * rate) :][: len(time)] += level * envelope * note
        at += random.uniform(0.04, 0.2)
    return sound[: round(seconds * rate)].astype(np.float32)


def words(seconds, seed=0):
    """Stands in for speech: loud, gliding, harmonic syllables with pauses between them."""
    random, sound, at = np.random.default_rng(seed), np.zeros(round((seconds + 1) * RATE)), 0.0
    while at < seconds:
        length = round(random.uniform(0.12, 0.25) * RATE)
        hertz, formant = (
            random.uniform(200, 500) * np.geomspace(1, random.uniform(0.95, 1.05), length),
            random.uniform(400, 1200),
        )
        phase = 2 * np.pi * np.cumsum(hertz) / RATE
        syllable = sum(np.sin(k * phase) / (1 + ((k * hertz[0] - formant) / 500) ** 2) for k in range(1, 6))
        sound[round(at * RATE) :][:length] += 0.1 * np.hanning(length) * syllable
        at += length / RATE + random.uniform(0, 0.15)
    return sound[: round(seconds * RATE)].astype(np.float32)


def cut(sound, start, end, rate=RATE):
    return sound[round(start * rate) : round(end * rate)]


def write(path, sound, rate=RATE, **options):
    """Save in the format that the suffix names, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, rate, **options)
    return path
