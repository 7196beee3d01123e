"""Peaks made at random, with no sound behind them."""

import numpy as np

from earmark.copies import stored


def random_peaks(seconds, seed=0, rate=36):
    random, count = np.random.default_rng(seed), round(seconds * rate)
    times = np.sort(random.uniform(0, seconds, count))
    return np.column_stack([times, random.uniform(100, 3400, count), random.uniform(1, rate, count)])


def tables(peaks):
    return {"peaks": stored.encoded(peaks), "frames": np.zeros((2, 1), np.uint8)}


def landmarks_in(held):
    """Each entry as a whole number again."""
    buckets = np.repeat(np.arange(len(held.directory) - 1), np.diff(held.directory))
    pages = (held.pages >> 5).searchsorted(buckets, "right") - 1
    return pages << held.page_bits + held.tick_bits | held.entries


def seen_through(peaks, line, start, end, *, survival=1.0, error=0.0, clutter=0, seed=0):
    """A clip's peaks from `start` to `end`: those of a recording on a line, thinned, jittered and among others."""
    random, (offset, tempo, pitch) = np.random.default_rng(seed), line
    moved = (peaks - [offset, 0, 0]) * [1 / tempo, pitch, 1] + random.normal(0, error, peaks.shape) * [0.01, 1, 0]
    kept = moved[(random.random(len(peaks)) < survival) & (moved[:, 0] >= start) & (moved[:, 0] < end)]
    clip = np.vstack([kept, random_peaks(10, seed + 1000, clutter)]) if clutter else kept
    return clip[np.argsort(clip[:, 0])]
