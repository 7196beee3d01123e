"""The pitches of an excerpt: voices, intervals, triads and changes of chord. Nothing here depends on the key."""

import numpy as np

from earmark.arrays import Array
from earmark.features.blocks import FINE_HERTZ, STEP_FRAMES
from earmark.neighbours.excerpts import Excerpt, earlier, moments

_PERIODICITIES = np.array([0.4, 0.6, 0.8, 0.93], np.float32)
_GLIDES_SEMITONES = np.array([0, 0.05, 0.2, 0.6, 2], np.float32)
_INTERVALS = np.exp(2j * np.pi * np.outer(np.arange(12), np.arange(1, 7)) / 12).astype(np.complex64)
_MINOR_THIRD, _MAJOR_THIRD, _FIFTH = ((np.arange(12) + semitones) % 12 for semitones in (3, 4, 7))
_CHANGE_STEPS = (1, 3, 8, 16)
_TUNED = slice(*np.searchsorted(FINE_HERTZ, [250, 2000]))  # lower bins are too wide to resolve tuning
_CENTS = 2 * np.pi * 12 * np.log2(FINE_HERTZ[_TUNED] / 440)
_TUNING = np.column_stack([np.cos(_CENTS), np.sin(_CENTS), np.ones_like(_CENTS)]).astype(np.float32)


def voicing(excerpt: Excerpt) -> list[Array]:
    """How much of the sound has one clear pitch, and whether that holds, wavers or glides."""
    periodicity, hertz = excerpt["periodicity"][:, None], excerpt["pitch"][:, None]
    semitones = 12 * np.log2(np.maximum(hertz, 1))
    glides = np.abs(semitones - earlier(semitones, 1))
    kinds = (hertz > 0) & (glides >= _GLIDES_SEMITONES[:-1]) & (glides < _GLIDES_SEMITONES[1:])
    shares = excerpt.shares @ np.hstack([periodicity > _PERIODICITIES, kinds], dtype=np.float32)
    return [np.sqrt(shares + np.float32(0.01)), *moments(periodicity, excerpt.shares, 0.05)[:2]]


def chords(excerpt: Excerpt) -> list[Array]:
    """Which intervals sound together and which make up the scale, major against minor, and how fast chords change."""
    chroma, shares = excerpt.measured["chroma"][::STEP_FRAMES][excerpt.steps], excerpt.step_shares
    intervals = np.square(chroma) @ _INTERVALS  # the DFT of chroma: transposition changes only its phases
    fifths = chroma * chroma[:, _FIFTH]
    mode = np.vecdot(fifths, chroma[:, _MAJOR_THIRD] - chroma[:, _MINOR_THIRD])
    changes = np.column_stack([1 - np.vecdot(chroma, earlier(chroma, steps)) for steps in _CHANGE_STEPS])
    return [
        shares @ np.abs(intervals),
        np.abs(shares @ intervals),
        shares @ mode[:, None],
        np.log(np.maximum(shares @ changes, 0) + np.float32(0.003)),
    ]


def tuning(excerpt: Excerpt) -> list[Array]:
    """How closely partials fit equal temperament: at the best tuning of each step, and at one tuning throughout."""
    sums = excerpt.measured.block.fine[excerpt.steps, _TUNED] @ _TUNING
    offsets = sums[:, :2] / (sums[:, 2:] + np.float32(1e-30))
    momentary, lasting = np.hypot(*offsets.T), np.hypot(*(excerpt.step_shares @ offsets).T)
    return [np.column_stack([excerpt.step_shares @ momentary, lasting])]
