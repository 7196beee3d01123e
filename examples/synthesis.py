"""Synthetic sounds for the demo and the guides. Each call draws another sound of its kind, and never a copy."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import signal

RATE = 22_050
Sound = NDArray[np.float64]

_FORMANTS_HERTZ = {
    "a": (730, 1090, 2440), "e": (530, 1840, 2480), "i": (270, 2290, 3010), "o": (500, 850, 2410),
    "u": (300, 870, 2240), "m": (250, 1100, 2200), "n": (250, 1600, 2600), "l": (360, 1300, 2800),
    "r": (420, 1250, 1600), "s": (4500, 5500, 7000), "f": (1400, 3500, 6000), "h": (600, 1500, 2500),
}  # fmt: skip
_VOWELS, _CONSONANTS, _UNVOICED = "aeiou", "mnlrsfh", "sfh"


def write(path: Path, sound: Sound, **options: object) -> None:
    """Save in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, RATE, **options)


def silence(seconds: float) -> Sound:
    return np.zeros(round(seconds * RATE))


def placed(bed: Sound, sounds: Mapping[float, Sound]) -> Sound:
    """`bed` with each sound added at its second."""
    mixed = bed.copy()
    for second, sound in sounds.items():
        mixed[round(second * RATE) :][: len(sound)] += sound
    return mixed


def faster(sound: Sound, factor: float) -> Sound:
    """Played faster, and so higher, as a tape would be."""
    return signal.resample_poly(sound, 100, round(100 * factor))


def ambience(seconds: float, random: Generator, *, level: float = 0.003) -> Sound:
    """Steady noise, like wind or distant traffic."""
    noise = signal.lfilter([1], [1, -0.9], random.normal(size=round(seconds * RATE)))
    return level * noise / noise.std()


def melody(notes: Sequence[int], random: Generator, *, beat_seconds: float = 0.25, brightness: float = 0.7) -> Sound:
    """MIDI notes on a plucked string."""
    time, notes_at, at = _time(0.5), {}, 0.0
    for note in notes:
        hertz = 440 * 2 ** ((note - 69 + random.normal(0, 0.12)) / 12)
        partials = sum(np.sin(2 * np.pi * k * hertz * time) * brightness**k for k in range(1, 9))
        notes_at[at] = 0.15 * partials * np.minimum(time / 0.004, 1) * np.exp(-9 * time)
        at += beat_seconds * random.uniform(0.8, 1.25)
    return placed(silence(at + 0.5), notes_at)[: round((at + 0.12) * RATE)]


def music(seconds: float, random: Generator, *, lowest: int = 48) -> Sound:
    """Two voices of random notes, and a hi-hat."""
    bass = melody(random.integers(lowest - 12, lowest, int(seconds * 3.2)).tolist(), random, beat_seconds=0.4)
    tune = melody(random.integers(lowest, lowest + 24, int(seconds * 5)).tolist(), random, brightness=0.8)
    hats = {at: 0.1 * hi_hat(random) for at in np.arange(0, seconds, random.uniform(0.3, 0.5))}
    return placed(silence(seconds + max(len(bass), len(tune)) / RATE), {**hats, 0.01: bass, 0.02: tune})[
        : round(seconds * RATE)
    ]


def barks(random: Generator, *, count: int = 3) -> Sound:
    """One dog's bout of rough calls, which rise and fall."""
    hertz, formant, parts = random.uniform(300, 560), random.uniform(900, 1400), []
    for _ in range(count):
        share = np.linspace(0, 1, round(random.uniform(0.14, 0.24) * RATE))
        pitch = hertz * (1 + 0.35 * np.sin(np.pi * share**0.6)) * (1 + 0.1 * random.normal(size=len(share)))
        phase = 2 * np.pi * pitch.cumsum() / RATE
        tone = sum(np.sin(k * phase) / (1 + ((k * hertz - formant) / 450) ** 2) for k in range(1, 10))
        parts += [0.2 * tone * np.sin(np.pi * share**0.5), silence(random.uniform(0.15, 0.4))]
    return np.concatenate(parts[:-1])


def knocks(random: Generator, *, count: int = 3) -> Sound:
    """Knuckles on one door, which has a few damped modes."""
    time, modes = _time(random.uniform(0.2, 0.28)), random.uniform(130, 190) * np.array([1, 2.3, 3.9, 6.2, 9.5])
    ring = sum(np.sin(2 * np.pi * hertz * time) * np.exp(-time * (35 + hertz / 20)) for hertz in modes)
    click = np.exp(-300 * time)
    return np.concatenate(
        [random.uniform(0.1, 0.16) * (ring + click * random.normal(size=len(time))) for _ in range(count)]
    )


def whistles(random: Generator, *, hertz: float, glide: float, note_seconds: float, count: int) -> Sound:
    """A bird's call: notes that each glide up by the factor `glide`."""
    hertz, parts = hertz * random.uniform(0.93, 1.07), []
    for _ in range(count):
        length = round(note_seconds * random.uniform(0.85, 1.15) * RATE)
        phase = 2 * np.pi * (hertz * np.geomspace(1, glide, length)).cumsum() / RATE
        note = (np.sin(phase) + 0.15 * np.sin(2 * phase)) * signal.windows.tukey(length, 0.6)
        parts += [random.uniform(0.07, 0.1) * note, silence(note_seconds * random.uniform(0.3, 0.6))]
    return np.concatenate(parts[:-1])


def kick(random: Generator) -> Sound:
    time = _time(0.3)
    hertz = random.uniform(45, 75) * (1 + 1.5 * np.exp(-50 * time))
    return 0.7 * np.sin(2 * np.pi * hertz.cumsum() / RATE) * np.exp(-random.uniform(14, 25) * time)


def snare(random: Generator) -> Sound:
    time = _time(0.3)
    shell = np.sin(2 * np.pi * random.uniform(160, 240) * time) * np.exp(-30 * time)
    wires = _band(random.normal(size=len(time)), 900, random.uniform(4000, 8000))
    return 0.3 * (shell + wires * np.exp(-random.uniform(14, 26) * time))


def hi_hat(random: Generator) -> Sound:
    time = _time(0.2)
    metal = _band(random.normal(size=len(time)), random.uniform(4000, 6000), 10_000)
    return 0.3 * metal * np.exp(-random.uniform(25, 60) * time)


def word(letters: str, random: Generator, *, hertz: float = 120) -> Sound:
    """A robot's speech, by a source-filter model. `hertz` is the voice's pitch, and its formants rise with it."""
    ends = np.cumsum([random.uniform(0.85, 1.15) * (0.13 if letter in _VOWELS else 0.08) for letter in letters])
    time, middles = _time(ends[-1]), (ends + np.r_[0, ends[:-1]]) / 2
    pitch = hertz * np.interp(time, middles, random.uniform(0.8, 1.2, len(letters)))
    pulses = np.diff(np.floor(pitch.cumsum() / RATE), prepend=0)
    voiced = np.interp(time, middles, [letter not in _UNVOICED for letter in letters]) > 0.5
    source = np.where(voiced, signal.lfilter([1], [1, -0.7], pulses), 0.02 * random.normal(size=len(time)))
    bins, frames, spectra = signal.stft(source, RATE, nperseg=512)
    formants = np.array([_FORMANTS_HERTZ[letter] for letter in letters]).T * (hertz / 120) ** 0.2
    tracks = [np.interp(frames, middles, formant) for formant in formants]
    gains = sum(1 / (1 + ((bins[:, None] - track) / (60 + track / 20)) ** 2) for track in tracks)
    sound = signal.istft(spectra * gains, RATE)[1][: len(time)] * signal.windows.tukey(len(time), 0.15)
    return 0.06 * sound / sound.std()


def talk(seconds: float, random: Generator, *, hertz: float = 120) -> Sound:
    """Nonsense words with pauses between them."""
    words, at = {}, 0.1
    while at < seconds - 0.9:
        syllables = [random.choice([*_CONSONANTS]) + random.choice([*_VOWELS]) for _ in range(random.integers(1, 4))]
        words[at] = word("".join(syllables), random, hertz=hertz * random.uniform(0.9, 1.1))
        at += len(words[at]) / RATE + random.uniform(0.05, 0.3)
    return placed(silence(seconds), words)


def _time(seconds: float) -> Sound:
    return np.arange(round(seconds * RATE)) / RATE


def _band(sound: Sound, low_hertz: float, high_hertz: float) -> Sound:
    return signal.sosfilt(signal.butter(2, [low_hertz, high_hertz], "bandpass", fs=RATE, output="sos"), sound)
