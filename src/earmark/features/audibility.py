"""Whether a clip holds anything that earmark hears. An extractor for clips: nothing of it is stored."""

from typing import Literal

import numpy as np

from earmark.arrays import Array, Arrays
from earmark.features.blocks import FINE_HERTZ, FINE_WINDOW, STEP_FRAMES
from earmark.features.measured import Measured, decibels
from earmark.features.stretches import is_silent

_INFRASONIC = slice(FINE_HERTZ.searchsorted(20))
_AUDIBLE = slice(FINE_HERTZ.searchsorted(30), None)  # infrasound leaks into the bin between
_FINE_TO_MEAN_SQUARE = 2 / (0.375 * FINE_WINDOW**2)  # the mean square of a Hann window is 0.375
_STANDS_OUT = 0.2  # the share of a range's power that lies above its background; steady noise has far less
_OUTWEIGHS = 4  # 6 dB
_DROWNS = 100  # 20 dB: more than white noise has above 21 kHz at any sample rate up to 3 MHz


def rows(measured: Measured) -> Arrays:
    """For each step, the mean square of infrasound, of the audible range, of its treble, and of ultrasound."""
    block = measured.block
    below, inside = (block.fine[:, bins].sum(axis=1) * _FINE_TO_MEAN_SQUARE for bins in (_INFRASONIC, _AUDIBLE))
    bands = block.treble.reshape(len(inside), STEP_FRAMES, -1).mean(axis=1)
    treble = bands[:, :-1].sum(axis=1)
    steps = np.column_stack([below, inside + treble, treble, bands[:, -1]])
    return {"ranges": steps[block.core_steps]}


def is_treble_silent(ranges: Array) -> bool:
    """Whether there is nothing above the band that frames cover, either."""
    return is_silent(decibels(ranges[:, 2] + ranges[:, 3]))


def out_of_hearing(ranges: Array) -> Literal["above 21 kHz", "below 20 Hz"] | None:
    """Where what stands out in a clip lies, if that is outside the audible range."""
    below, inside, _, above = ranges.sum(axis=0)
    _, inside_peaks, _, above_peaks = np.maximum(ranges - 2 * np.percentile(ranges, 20, axis=0), 0).sum(axis=0)
    least = max(_OUTWEIGHS * inside_peaks, _STANDS_OUT * above, inside / _DROWNS)  # a held note has no peaks
    if above_peaks > least or above > _DROWNS * inside:
        return "above 21 kHz"
    if below > _DROWNS * inside and inside_peaks < _STANDS_OUT * inside:  # wind rumbles under many audible sounds
        return "below 20 Hz"
    return None
