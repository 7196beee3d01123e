"""Training examples: scenes in which sounds are changed, placed and mixed as they are in real recordings and clips."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import soxr
from scipy.signal import fftconvolve

from earmark.audio.decoder import Decoder
from earmark.features.blocks import HOP_SECONDS, blocks
from earmark.features.windows.inputs import BANDS, WINDOW_FRAMES, WINDOW_STEPS, band_powers, inputs
from earmark.features.windows.network import loudness
from training.windows.sources import RATE, LabelledSound
from training.windows.synthesis import coloured

WINDOWS = 64
KINDS = {"effect": 0.62, "note": 0.13, "synthetic": 0.09, "speech": 0.09, "music": 0.07}
_WINDOW = round(WINDOW_FRAMES * HOP_SECONDS * RATE)
_SEMITONES = 2.8  # the standard deviation of a change of speed
_RATES = {RATE: 0.5, 22_050: 0.3, 16_000: 0.08, 11_025: 0.06, 8000: 0.06}  # so that bandwidth names no sound


class Event(NamedTuple):
    """One sound in a scene."""

    sound: int
    start: int
    stop: int
    """In samples while a take is made, and in windows once it is part of a scene."""


class Scene(NamedTuple):
    """`WINDOWS` of the network's inputs as bytes, and the sounds that are heard in them."""

    levels: np.ndarray
    grain: np.ndarray
    crackle: np.ndarray
    loudness: np.ndarray
    events: list[Event]


class SceneMaker:
    def __init__(self, sounds: list[LabelledSound], seed: int) -> None:
        self.sounds, self.random = sounds, np.random.default_rng(seed)
        self.families = defaultdict(list)
        for number, sound in enumerate(sounds):
            self.families[sound.family].append(number)
        # A large family or package counts for more than a small one, but not in proportion.
        packages = Counter((sound.kind, sound.package) for sound in sounds)
        weights = np.array([len(self.families[s.family]) ** -0.5 * packages[s.kind, s.package] ** -0.2 for s in sounds])
        weights *= np.clip([len(sound.samples) / RATE for sound in sounds], 0.3, 8) ** 0.4  # a long sound varies more
        kinds = np.array([sound.kind for sound in sounds])
        for kind, share in KINDS.items():
            weights[kinds == kind] *= share / weights[kinds == kind].sum()
        self.chances = weights.cumsum() / weights.sum()
        self.beds = [n for n, sound in enumerate(sounds) if sound.kind == "effect" and _is_steady(sound.samples)]
        self.noises = [self._noise() for _ in range(40)]

    def scene(self) -> Scene:
        """Takes, each analysed as a file of its own, with silence between them."""
        takes, events, at = [], [], 0
        way = self.random.choice([self._clip, self._programme, self._field], p=[0.35, 0.2, 0.45])
        while at < WINDOWS:
            samples, placed = way(max(WINDOWS - at, 4) * _WINDOW)
            takes.append(self._analysed(samples))
            events += [e._replace(start=at + e.start // _WINDOW, stop=at - (-e.stop // _WINDOW)) for e in placed]
            at += len(takes[-1][-1])
        sizes = WINDOWS * WINDOW_FRAMES, WINDOWS * WINDOW_STEPS, WINDOWS * WINDOW_FRAMES, WINDOWS
        joined = (np.concatenate(rows)[:size] for rows, size in zip(zip(*takes, strict=True), sizes, strict=True))
        return Scene(*joined, [event for event in events if event.stop <= WINDOWS])

    def _analysed(self, samples: np.ndarray) -> list[np.ndarray]:
        rate = int(self.random.choice(list(_RATES), p=list(_RATES.values())))
        samples = samples if rate == RATE else soxr.resample(samples, RATE, rate, "LQ")
        decoder = Decoder((samples, rate), treble=True)
        (block,) = blocks(decoder, treble=decoder.treble)
        microphone = np.interp(np.arange(BANDS), np.linspace(0, BANDS, 6), self.random.normal(0, 0.6, 6))
        shown = inputs(block, band_powers(block) * np.exp(microphone, dtype=np.float32))
        rows = [*((values * 255 + 0.5).astype(np.uint8) for values in shown[:3]), loudness(shown)]
        gap = int(self.random.integers(1, 4))
        return [_padded(values, gap * len(values) // len(rows[-1])) for values in rows]

    def _event(self, room: int, start: int) -> tuple[Event, np.ndarray]:
        """A sound at another speed, perhaps repeated or in a room, with a mean square of 1."""
        random = self.random
        number = int(self.chances.searchsorted(random.random()))
        sound, length = self.sounds[number], min(round(random.uniform(1, 4.5) * RATE), room)
        speed = 2 ** (random.normal(0, _SEMITONES) / 12)
        samples = self._excerpt(number, length, speed)
        if len(samples) < 0.5 * length and random.random() < (0.5 if sound.kind == "speech" else 0.3):
            gap = random.exponential(0.25) * RATE
            while len(samples) + gap * 1.3 < 0.8 * length:
                again = self._excerpt(random.choice(self.families[sound.family]), length, speed)
                pause = np.zeros(int(gap * random.uniform(0.7, 1.3)), np.float32)
                samples = np.concatenate([samples, pause, again * np.float32(random.uniform(0.5, 1.2))])
        if random.random() < 0.3:
            decay = random.uniform(0.02, 0.15) * RATE
            echoes = (random.normal(size=int(4 * decay)) * np.exp(-np.arange(int(4 * decay)) / decay)).astype("f4")
            echoes[0] = np.linalg.norm(echoes) * 10 ** (random.uniform(-5, 12) / 20)
            samples = fftconvolve(samples, echoes)[: len(samples) + int(2 * decay)]
        return Event(number, start, start + min(len(samples), length)), _unit(samples[:length])

    def _excerpt(self, number: int, length: int, speed: float) -> np.ndarray:
        """Of a long sound, the louder of two random stretches; or its start, which holds an attack."""
        samples, wanted = self.sounds[number].samples, int(length * speed) + 1
        starts = self.random.integers(max(len(samples) - wanted, 1), size=2) * (self.random.random() < 0.7)
        chosen = max((samples[at : at + wanted] for at in starts), key=lambda part: part[::16].std())
        return soxr.resample(chosen.astype(np.float32) / 32768, RATE * speed, RATE, "QQ")[:length]

    def _noise(self) -> np.ndarray:
        slope = self.random.uniform(0, 6)
        return _unit(coloured(self.random.normal(size=8 * RATE), self.random.normal(-slope * np.arange(8), 5).tolist()))

    def _bed(self, length: int) -> tuple[int | None, np.ndarray]:
        """An ambience or coloured noise, with a mean square of 1."""
        random = self.random
        noise = np.resize(self.noises[random.integers(len(self.noises))][random.integers(RATE) :], length)
        if random.random() < 0.35:
            return None, noise
        number = int(random.choice(self.beds))
        bed = np.resize(_unit(self._excerpt(number, length, 2 ** (random.normal(0, _SEMITONES) / 12))), length)
        return number, bed + noise * np.float32(10 ** (random.uniform(-40, -15) / 20))

    def _clip(self, room: int) -> tuple[np.ndarray, list]:
        """One sound that fills its file, clean or with some noise."""
        lead = int(self.random.integers(_WINDOW)) * (self.random.random() < 0.4)
        event, samples = self._event(room - _WINDOW, lead)
        samples = np.r_[np.zeros(lead, np.float32), samples]
        if self.random.random() < 0.5:
            samples += self._bed(len(samples))[1] * np.float32(10 ** (-self.random.uniform(8, 40) / 20))
        return samples, [event]

    def _programme(self, room: int) -> tuple[np.ndarray, list]:
        """Sounds that follow each other closely."""
        samples = self._bed(room)[1] * np.float32(10 ** (-self.random.uniform(25, 55) / 20))
        return samples, self._place(samples, (0.03, 0.4), (-6, 6))

    def _field(self, room: int) -> tuple[np.ndarray, list]:
        """Sounds over an ambience that may change once. The longest pause between them is that ambience, as a sound."""
        change = int(self.random.integers(RATE, room - RATE)) if self.random.random() < 0.4 else room
        number, samples = self._bed(change)
        samples = np.r_[samples, self._bed(room - change)[1]] if change < room else samples
        for _ in range(self.random.poisson(1.5)):  # distant sounds, which belong to the ambience
            distant, at = self._event(room // 2, 0)[1], self.random.integers(room // 2)
            samples[at : at + len(distant)] += distant * np.float32(10 ** (-self.random.uniform(6, 20) / 20))
        placed = self._place(samples, (0.3, 2.5), (0, 20))
        bounds = [0, *(edge for event in placed for edge in (event.start, event.stop)), room]
        start, stop = max(zip(bounds[::2], bounds[1::2], strict=True), key=lambda pause: pause[1] - pause[0])
        alone = number is not None and stop <= change and stop - start > 5 * _WINDOW
        return samples, placed + [Event(number, start + _WINDOW, stop - _WINDOW)] * alone

    def _place(self, samples: np.ndarray, gap_seconds: tuple[float, float], gain_db: tuple[float, float]) -> list:
        placed, at = [], 0
        while (at := at + int(self.random.uniform(*gap_seconds) * RATE)) < len(samples) - RATE // 2:
            event, sound = self._event(len(samples) - at, at)
            samples[at : event.stop] += sound * np.float32(10 ** (self.random.uniform(*gain_db) / 20))
            placed.append(event)
            at = event.stop
        return placed


def _padded(rows: np.ndarray, count: int) -> np.ndarray:
    return np.concatenate([rows, np.zeros((count, *rows.shape[1:]), rows.dtype)])


def _unit(samples: np.ndarray) -> np.ndarray:
    return np.asarray(samples / np.sqrt(samples @ samples / len(samples) + 1e-12), np.float32)


def _is_steady(samples: np.ndarray) -> bool:
    """At least 3 s long, with half seconds that mostly lie within 8 dB of each other."""
    if len(samples) < 3 * RATE:
        return False
    levels = samples[: len(samples) // (RATE // 2) * (RATE // 2)].reshape(-1, RATE // 2)[:, ::7].std(axis=1)
    return bool(np.percentile(levels, 90) < 2.5 * np.percentile(levels, 10))
