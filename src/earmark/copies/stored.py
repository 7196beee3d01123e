"""Peaks as a library holds them. A change here needs a new revision in `analysis.py`."""

import numpy as np

from earmark.arrays import Array, Arrays
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks, find_peaks
from earmark.features.measured import Measured

STORED_RANK = 36  # peaks a second. It trades size for robustness: at 7 bytes each, they take 0.9 MB an hour.
PEAK = np.dtype([("time", "<u4"), ("frequency", "<u2"), ("rank", "u1")])
"""A row of the `peaks` table, which is in order of time. The times reach 1,193 hours."""
LAYOUT = {"peaks": PEAK}
# Each step is far under the error of a peak, so rounding loses nothing.
TIME_STEP_SECONDS, FREQUENCY_STEP_HERTZ, RANK_STEP = 0.001, 0.125, 0.25


def rows(measured: Measured) -> Arrays:
    """The rows that a block's core adds to the `peaks` table."""
    return {"peaks": encoded(find_peaks(measured.block, STORED_RANK))}


def encoded(peaks: Peaks) -> Array:
    """Quantise peaks into rows of the `peaks` table."""
    table = np.empty(len(peaks), PEAK)
    table["time"] = peaks[:, SECONDS] / TIME_STEP_SECONDS + 0.5
    table["frequency"] = peaks[:, HERTZ] / FREQUENCY_STEP_HERTZ + 0.5
    table["rank"] = peaks[:, RANK] / RANK_STEP + 0.5
    return table


def decoded(table: Array) -> Peaks:
    """The peaks in rows of the `peaks` table."""
    peaks = np.empty((len(table), 3))
    peaks[:, SECONDS] = table["time"] * TIME_STEP_SECONDS
    peaks[:, HERTZ] = table["frequency"] * FREQUENCY_STEP_HERTZ
    peaks[:, RANK] = table["rank"] * RANK_STEP
    return peaks
