"""What a library keeps of each recording for its neighbours. A change here needs a new revision in `analysis.py`.

Each table has one row for a recording, or none for a silent one.

- `summary`: timbre, rhythm and harmony, averaged over the recording's excerpts by their loudness.
- `drift`: half the difference between the summaries of its earlier and its later half.
- `wmfcc_summary`, `mfcc_summary`: the means, then the standard deviations, of 13 coefficients and two derivatives.
"""

import numpy as np

from earmark.arrays import Array, Arrays
from earmark.features.blocks import BLOCK_FRAMES, HOP
from earmark.features.measured import Measured
from earmark.features.stretches import is_silent
from earmark.neighbours import harmony, rhythm, timbre
from earmark.neighbours.excerpts import Excerpt, excerpts
from earmark.neighbours.layout import CEPSTRAL_STATISTICS, CEPSTRAL_STEP, STATISTICS

LAYOUT = {
    "summary": (np.float16, (STATISTICS,)),
    "drift": (np.float16, (STATISTICS,)),
    "wmfcc_summary": (np.int16, (CEPSTRAL_STATISTICS,)),
    "mfcc_summary": (np.int16, (CEPSTRAL_STATISTICS,)),
}
_CEPSTRA = [name + order for name in ("wmfcc", "unweighted_mfcc") for order in ("", "_delta", "_delta_delta")]
_DRAWS = 2  # excerpts that are described in each block after the first: a third of the work, and nearly the same mean
_GOLDEN = (5**0.5 - 1) / 2
_DIGITAL_SILENCE = 1e-8  # frames that lie 80 dB under the loudest have no spectrum to speak of


def describe(excerpt: Excerpt) -> Array:
    """The statistics of an excerpt, of its earlier half and of its later half: (3, STATISTICS)."""
    cepstrum, power = timbre.cepstra(excerpt), rhythm.envelopes(excerpt)
    return np.hstack(
        [
            *timbre.colour(excerpt, cepstrum),
            *timbre.partials(excerpt),
            *timbre.crackle(excerpt),
            *rhythm.dynamics(excerpt, power),
            *rhythm.fluctuation(excerpt, power, cepstrum),
            *harmony.voicing(excerpt),
            *harmony.chords(excerpt),
            *harmony.tuning(excerpt),
        ]
    )


def rows(measured: Measured) -> Arrays:
    """One row of each intermediate table for a block, or none for a silent one."""
    core = measured.block.core
    if is_silent(measured["energy"][core]):
        return {
            "views": np.empty((0, 3, STATISTICS)),
            "weights": np.empty(0),
            "sums": np.empty((0, 3, CEPSTRAL_STATISTICS)),
        }
    parts = list(excerpts(measured))
    weights = np.array([part.weight for part in parts])
    shares = weights if measured.block.sound_samples <= BLOCK_FRAMES * HOP else _drawn(weights, measured.block.first)
    views = _pooled(np.array([describe(parts[i]) for i in np.flatnonzero(shares)]), shares[shares > 0])
    cepstra = np.hstack([measured[name][core] for name in _CEPSTRA], dtype=np.float64)
    power = measured["mean_square"][core]
    heard = (power >= power.max() * _DIGITAL_SILENCE).astype(np.float64)
    sums = [np.full(CEPSTRAL_STATISTICS, heard.sum()), heard @ cepstra, heard @ np.square(cepstra)]
    return {"views": views[None], "weights": weights.sum(keepdims=True), "sums": np.array([sums])}


def finish(tables: Arrays) -> Arrays:
    """From the rows of all blocks to the four stored tables."""
    count = min(len(tables["weights"]), 1)
    views, cepstral = np.zeros((3, STATISTICS)), np.zeros((2, CEPSTRAL_STATISTICS))
    if count:
        views = _pooled(tables["views"], tables["weights"])
        frames, totals, squares = tables["sums"].sum(axis=0)
        means = totals / frames
        spreads = np.sqrt(np.maximum(squares / frames - means**2, 0))
        cepstral = np.hstack([means.reshape(2, -1), spreads.reshape(2, -1)])
    codes = np.rint(cepstral / CEPSTRAL_STEP).astype(np.int16)
    return {
        "summary": views[:count].astype(np.float16),
        "drift": ((views[1:2] - views[2:]) / 2)[:count].astype(np.float16),
        "wmfcc_summary": codes[:1][:count],
        "mfcc_summary": codes[1:][:count],
    }


def _drawn(weights: Array, first_frame: int) -> Array:
    """Systematic sampling: how often each of a block's excerpts is picked in `_DRAWS` draws by weight."""
    phase = first_frame / BLOCK_FRAMES * _GOLDEN % 1  # a low-discrepancy sequence, so no rhythm aliases with it
    drawn = np.searchsorted(weights.cumsum()[:-1], (np.arange(_DRAWS) + phase) / _DRAWS * weights.sum())
    return np.bincount(drawn, minlength=len(weights))


def _pooled(views: Array, weights: Array) -> Array:
    """The whole, earlier half and later half of consecutive pieces, from those of each piece: (3, STATISTICS)."""
    shares = weights / weights.sum()
    halves = np.repeat(shares / 2, 2)
    early = np.clip(0.5 - halves.cumsum() + halves, 0, halves)
    return np.vstack(
        [shares @ views[:, 0], 2 * np.array([early, halves - early]) @ views[:, 1:].reshape(-1, STATISTICS)]
    )
