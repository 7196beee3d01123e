"""Words and phrases of the training sound as other throats, rooms and microphones would give them.

A batch is one stretch of sound, made of pieces with and without pauses between them. All of it works on spectra.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from earmark.arrays import Array, Flags, Floats, Integers
from earmark.features.banks import triangles
from earmark.features.blocks import HERTZ, HOP_SECONDS, STEP_FRAMES, blocks
from earmark.features.voice import BANDS, EDGES, relative_levels
from training.voice.corpus import LEVEL

SPEECH, OTHER, PAUSE = range(3)
BINS = 160  # 5 kHz, for the widest warp
WARP = 0.2  # natural logarithm; a woman's formants lie about 0.17 above a man's
WORD_STEPS = 32  # a take that is no longer than this is a word or two
PIECE_STEPS = (6, 50)  # of a piece of running sound, from a short word to a phrase
SHORTEST_WORD_STEPS = 5
# The shares of pieces that are a whole word, part of running speech, speech slowed until its vowels are held (which
# stands in for singing), and another sound.
SHARES = (0.44, 0.42, 0.025, 0.115)
_CENTRES = EDGES[1:-1].astype(np.float32)


class Batch(NamedTuple):
    """Each has a row for each step."""

    levels: Floats
    steps: Integers
    """The step of the training sound that each one came from."""
    kinds: Integers
    """`SPEECH`, `OTHER` or `PAUSE`."""


def spectra(samples: Array) -> Floats:
    """A stream's power spectra: (frames, BINS)."""
    chunks = (np.asarray(part / LEVEL, np.float32) for part in np.array_split(samples, len(samples) // 2**20 + 1))
    return np.concatenate([block.emphasised[block.core, :BINS] for block in blocks(chunks)])


class Augmenter:
    """Draws batches from `power`. `takes` bounds the takes of speech, in steps, and other sound follows them."""

    def __init__(self, power: Floats, pauses: Flags, takes: Integers) -> None:
        self._power, self._pauses, self._speech_steps = power, pauses, int(takes[-1])
        self._words = np.column_stack([takes[:-1], takes[1:]])[np.diff(takes) <= WORD_STEPS]
        self._random = random = np.random.default_rng(0)
        warps = random.uniform(-WARP, WARP, (512, 1)) + random.normal(0, 0.03, (512, 4))
        knots = np.linspace(EDGES[0], EDGES[-1], 4)
        self._banks = [triangles(EDGES * np.exp(np.interp(EDGES, knots, warp)), HERTZ[:BINS]) for warp in warps]
        hiss = spectra(random.normal(0, LEVEL, 2**22)) @ triangles(EDGES, HERTZ[:BINS])
        self._hiss = hiss / hiss.mean(0)
        self._speech_band = ((HERTZ[:BINS] < EDGES[-1]) / (0.05 + HERTZ[:BINS] / 2000) ** 2).astype(np.float32)

    def batch(self, steps: int) -> Batch:
        """The first `steps` of pieces that follow each other."""
        pieces, total = [], 0
        while total < steps:
            pieces.append(self._piece())
            total += len(pieces[-1][1])
        bands, sources, kinds = (np.concatenate(column) for column in zip(*pieces, strict=True))
        numbers = np.repeat(np.arange(len(pieces)), [len(piece[1]) for piece in pieces])
        cut, of_frames = sources < 0, numbers.repeat(STEP_FRAMES)
        bands = self._reverberated(bands, of_frames) + self._background(of_frames, kinds.repeat(STEP_FRAMES))
        bands = self._recorded(bands, of_frames)
        # A clip is heard between two silences, whatever noise it has itself.
        bands[(cut & self._chance(0.4, numbers)).repeat(STEP_FRAMES)] = 0
        kinds = np.where(cut | self._pauses[sources], PAUSE, kinds)
        return Batch(relative_levels(bands)[:steps], sources[:steps], kinds[:steps])

    def _piece(self) -> tuple[Floats, Integers, Integers]:
        """Its bands at a mean power of 1, and the source and kind of each step. A pause after it has the source -1."""
        random = self._random
        form = int(np.searchsorted(np.cumsum(SHARES), random.random()))
        if form == 0:
            first, stop = self._word()
            steps = max(round((stop - first) / STEP_FRAMES / np.exp(random.uniform(-0.1, 0.65))), SHORTEST_WORD_STEPS)
        else:
            steps = int(np.exp(random.uniform(*np.log(PIECE_STEPS))))
            tempo = random.uniform(0.05, 0.15) if form == 2 else np.exp(random.uniform(-0.3, 0.4))
            low, high = (self._speech_steps, len(self._pauses)) if form == 3 else (0, self._speech_steps)
            first = random.uniform(low, high - 2 * steps) * STEP_FRAMES
            stop = first + tempo * steps * STEP_FRAMES
        pace = np.exp(0.25 * self._curve(2 * STEP_FRAMES * steps, 6)).cumsum()
        times = first + (stop - first - 0.01) * pace / pace[-1]  # two for each frame, so that haste skips no burst
        power = self._power[times.astype(np.int64)].reshape(-1, 2, BINS).sum(axis=1)
        bands = power @ self._banks[random.integers(len(self._banks))]
        pause = random.integers(1, 8) if random.random() < (0.85 if form == 0 else 0.4) else 0
        sources = np.r_[times[STEP_FRAMES :: 2 * STEP_FRAMES].astype(np.int64) // STEP_FRAMES, [-1] * pause]
        padded = np.zeros((len(sources) * STEP_FRAMES, BANDS), np.float32)
        padded[: len(bands)] = bands * (len(bands) / (bands.sum() + 1e-9))
        return padded, sources.astype(np.int64), np.full(len(sources), SPEECH if form < 2 else OTHER)

    def _word(self) -> tuple[float, float]:
        """The frames of a word. People cut clips tightly, and then a weak consonant at either end is lost."""
        first, stop = self._words[self._random.integers(len(self._words))] * STEP_FRAMES
        energy = self._power[first:stop] @ self._speech_band
        loud = np.flatnonzero(energy >= energy.max() * _power(-self._random.uniform(18, 50)))
        return first + loud[0], first + loud[-1] + 1

    def _reverberated(self, bands: Floats, pieces: Integers) -> Floats:
        decay = _power(-60 * HOP_SECONDS / self._random.uniform(0.15, 0.8))
        echoes = lfilter([0, decay], [1, -decay], bands + 1e-12, axis=0).astype(np.float32)
        echoes *= np.exp(0.5 * self._random.standard_normal(bands.shape, np.float32))
        return bands + echoes * (_power(self._uniform(-22, -5, pieces)) * self._chance(0.25, pieces))[:, None]

    def _background(self, pieces: Integers, kinds: Integers) -> Floats:
        """Coloured hiss, and under some of the speech another sound."""
        count, frames, random = pieces[-1] + 1, len(pieces), self._random
        colour = _power(6 * self._colours(count, 4) + random.uniform(-10, 25, (count, 1)) * np.linspace(0, 1, BANDS))
        colour *= _power(random.uniform(-55, -10, (count, 1))) / colour.sum(1, keepdims=True)
        first = random.integers(len(self._hiss) - frames)
        noise = self._hiss[first : first + frames] * colour[pieces]
        first = random.integers(self._speech_steps * STEP_FRAMES, len(self._power) - frames)
        under = self._power[first : first + frames] @ self._banks[0]
        levels = (np.bincount(pieces, under.sum(1)) / np.bincount(pieces) + 1e-6)[pieces]
        gains = _power(self._uniform(-25, -6, pieces)) * self._chance(0.12, pieces) * (kinds == SPEECH) / levels
        return noise + under * gains.astype(np.float32)[:, None]

    def _recorded(self, bands: Floats, pieces: Integers) -> Floats:
        """Through a microphone with its own colour and band limits, at a changing gain, with more or less contrast."""
        count, random = pieces[-1] + 1, self._random
        colour_db = 4 * self._colours(count, 3) + 3 * self._colours(count, 9) + random.normal(0, 0.7, (count, BANDS))
        low_cut, high_cut = random.random((2, count, 1)) < 0.25
        passed = 1 / (1 + (random.uniform(100, 400, (count, 1)) * low_cut / _CENTRES) ** 6)
        passed /= 1 + (_CENTRES / random.uniform(2800, 3800, (count, 1)) * high_cut) ** 30
        gain = _power(2.5 * self._curve(len(pieces), 8) + self._uniform(-5, 5, pieces))
        coloured = bands * (_power(colour_db) * passed).astype(np.float32)[pieces] * gain[:, None]
        return np.asarray(coloured ** self._uniform(0.85, 1.15, pieces)[:, None], np.float32)

    def _curve(self, length: int, spacing: int) -> Array:
        """A random broken line with a spread of about 1."""
        knots = self._random.standard_normal(length // spacing + 2)
        return np.interp(np.arange(length) / spacing, np.arange(len(knots)), knots)

    def _colours(self, count: int, knots: int) -> Array:
        """Such lines across the bands: (count, BANDS)."""
        shapes = np.maximum(1 - np.abs(np.linspace(0, knots - 1, BANDS) - np.arange(knots)[:, None]), 0)
        return self._random.standard_normal((count, knots)) @ shapes

    def _uniform(self, low: float, high: float, pieces: Integers) -> Floats:
        """One draw for each piece, repeated for its rows."""
        return self._random.uniform(low, high, pieces[-1] + 1).astype(np.float32)[pieces]

    def _chance(self, share: float, pieces: Integers) -> Flags:
        return self._uniform(0, 1, pieces) < share


def _power(decibels: Array | float) -> Floats:
    return np.exp(np.float32(np.log(10) / 10) * np.asarray(decibels, np.float32))
