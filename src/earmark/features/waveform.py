"""Features that are read from the samples themselves: levels, zero crossings and pitch."""

from typing import NamedTuple

import numpy as np

from earmark.arrays import Floats
from earmark.audio import RATE
from earmark.compiled import kernel
from earmark.features.blocks import HAMMING, HOP, WINDOW

LOWEST_PITCH_HERTZ = 50
VOICED = 0.7  # the least periodicity that has a pitch
_YIN_RATE = RATE // 2
_YIN_WIDTH = HOP // 2
_YIN_LAGS = _YIN_RATE // LOWEST_PITCH_HERTZ
_YIN_THRESHOLD = 0.15  # the first dip under this is taken, which avoids errors of an octave down
_TAPS = 11
_LOW_PASS = (np.sinc((np.arange(_TAPS) - _TAPS // 2) / 3) * np.hanning(_TAPS + 2)[1:-1] / 3).astype(np.float32)
PITCH_WINDOW = 2 * (_YIN_WIDTH + _YIN_LAGS) + _TAPS - 1


class Levels(NamedTuple):
    """One value a frame. Full scale is 1, and each frame's mean is taken out first."""

    energy: Floats
    """The mean square."""
    intensity: Floats
    """The mean square under a Hamming window."""
    zcr: Floats
    """The share of neighbouring samples that differ in sign."""


class Pitch(NamedTuple):
    """One value a frame."""

    hertz: Floats
    """The fundamental, or 0 where there is none."""
    periodicity: Floats
    """From 0 for noise to 1 for a waveform that repeats exactly."""


def levels(samples: Floats) -> Levels:
    """Energy, intensity and zero-crossing rate of each whole 30 ms window, 20 ms apart."""
    result = np.empty((3, max((len(samples) - WINDOW) // HOP + 1, 0)), np.float32)
    _measure_levels(np.ascontiguousarray(samples, np.float32), HAMMING / HAMMING.sum(), result)
    return Levels(*result)


def pitch(samples: Floats) -> Pitch:
    """YIN (de Cheveigné and Kawahara) on each whole window of `PITCH_WINDOW` samples, 20 ms apart. 50 to 2,000 Hz."""
    count = max((len(samples) - PITCH_WINDOW) // HOP + 1, 0)
    periods, dips = np.empty((2, count), np.float32)
    if count:
        halved = np.empty(count * _YIN_WIDTH + _YIN_LAGS, np.float32)
        _halve_rate(np.ascontiguousarray(samples, np.float32), _LOW_PASS, halved)
        _yin(halved, np.empty(_YIN_LAGS, np.float32), periods, dips)
    periodicity = np.clip(1 - dips, 0, 1)
    return Pitch(np.where(periodicity >= VOICED, _YIN_RATE / periods, np.float32(0)), periodicity)


@kernel
def _measure_levels(samples: Floats, weights: Floats, result: Floats) -> None:
    for row in range(result.shape[1]):
        frame = samples[row * HOP : row * HOP + WINDOW]
        origin = frame[0]
        total = plain = weighted = crossings = np.float32(0)
        for i in range(WINDOW):
            total += frame[i] - origin
        mean = origin + total / np.float32(WINDOW)
        for i in range(WINDOW):
            square = (frame[i] - mean) * (frame[i] - mean)
            plain += square
            weighted += square * weights[i]
        for i in range(WINDOW - 1):
            crossings += np.float32((frame[i] < mean) != (frame[i + 1] < mean))
        result[0, row], result[1, row], result[2, row] = plain / WINDOW, weighted, crossings / WINDOW


@kernel
def _halve_rate(samples: Floats, taps: Floats, halved: Floats) -> None:
    for i in range(len(halved)):
        total = np.float32(0)
        for k in range(_TAPS):
            total += taps[k] * samples[2 * i + k]
        halved[i] = total


@kernel
def _yin(samples: Floats, differences: Floats, periods: Floats, dips: Floats) -> None:
    """The first dip of the normalised difference that falls under the threshold, or else the deepest.

    `differences[i]` is for a lag of `i + 1`.
    """
    for row in range(len(periods)):
        for i in range(_YIN_LAGS):
            differences[i] = 1e-30
        for begin in range(row * _YIN_WIDTH, (row + 1) * _YIN_WIDTH, 8):  # eight samples stay in registers
            window = samples[begin:]
            for i in range(_YIN_LAGS):
                total = differences[i]
                for k in range(8):
                    total += (window[k] - window[k + i + 1]) * (window[k] - window[k + i + 1])
                differences[i] = total
        total, period, dip = differences[0] + differences[1] + differences[2], 1.0, 1.0
        for i in range(_YIN_LAGS - 4):
            lag, before, here, after = i + 4, differences[i + 2], differences[i + 3], differences[i + 4]
            total += here
            if (here * lag < 2 * dip * total) & (before > here) & (here <= after):
                slope, bend = before - after, before - 2 * here + after
                depth = (here - slope * slope / (8 * bend)) * lag / total
                if depth < dip - 0.02:  # a multiple of the period must be clearly better to win
                    period, dip = lag + slope / (2 * bend), depth
                if dip < _YIN_THRESHOLD:
                    break
        periods[row], dips[row] = period, dip
