"""The null model: how densely an unrelated clip has peaks around a given time and frequency.

The density is estimated from the clip's own peaks. It is higher at frequencies that the musical key or a held note
keeps busy, and at onsets, where many peaks coincide. A match there is weak evidence, so unrelated music in the same
key and tempo does not pass for a copy.
"""

import numpy as np

from earmark.arrays import Array, Integers
from earmark.compiled import kernel
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks

MEDIAN_RANK = 30.0  # half of the stored peaks that survive degradation have a better rank than this in the clip
BAND_HERTZ = 2.0  # about the frequency error of a surviving peak
BANDS = int(8200 / BAND_HERTZ)  # covers the 8,192 Hz that the `peaks` table can encode

# The density is a mixture of kernel estimates. Each `_SECONDS` is a kernel's half-width, chosen for the duration of
# what it models. Each `_SHARE` is its weight in the mixture, and is empirical.
_UNIFORM_DENSITY = 3e-4  # per second and hertz. This floor bounds the evidence of a peak with no others near it.
_KEY_SECONDS, _KEY_SHARE = 4.0, 0.1  # the notes of a scale recur over a few bars
_NOTE_SECONDS, _NOTE_SHARE = 0.75, 0.2  # one held note gives several peaks at its frequency
_ONSET_SECONDS, _ONSET_SHARE = 0.012, 0.3  # the partials of one attack coincide to within a peak's timing error
# A continuous partial, as in hum, gives about five peaks a second at random times. Between these two rates of peaks
# a second, the weight of the longest kernel rises to `_DRONE_SHARE`.
_DRONE_RATES, _DRONE_SHARE = (1.8, 3.5), 0.7
_OWN_BAND, _NEXT_BAND, _FAR_BAND = 0.4, 0.24, 0.06  # the kernel in frequency: a Gaussian of one band, summing to 1


def likelihood_ratios(peaks: Peaks) -> Array:
    """For each peak of a clip, the density of its rank among surviving peaks, over the null density at its place.

    Multiplied by the density of a match's error in time and frequency, this is the match's likelihood ratio.
    """
    seconds, bands = np.ascontiguousarray(peaks[:, SECONDS]), (peaks[:, HERTZ] / BAND_HERTZ).astype(np.int64)
    # A density over rank with the median above, so the weights of one second of peaks sum to about 1.
    weights = MEDIAN_RANK / (peaks[:, RANK] + MEDIAN_RANK) ** 2

    def nearby(bands: Integers, weights: Array, reach: float) -> Array:
        totals = np.empty(len(peaks))
        _sum_nearby(seconds, bands, weights, reach, np.zeros(BANDS), totals)
        return totals

    # The mean width of the longest kernel. The ends of the window cut it short of its full two half-widths.
    key_seconds = min(max(np.ptp(seconds) if len(peaks) else 0, 1), 1.5 * _KEY_SECONDS)
    in_key = nearby(bands, weights, _KEY_SECONDS) / (BAND_HERTZ * key_seconds)
    in_note = nearby(bands, weights, _NOTE_SECONDS) / (BAND_HERTZ * 2 * _NOTE_SECONDS)
    # With all peaks put in one band, the estimate is over time alone.
    at_onset = nearby(np.full(len(peaks), 2), weights, _ONSET_SECONDS) / (_OWN_BAND * 2 * _ONSET_SECONDS)
    rate = nearby(bands, np.ones(len(peaks)), _KEY_SECONDS) / (_OWN_BAND * key_seconds)
    key_share = np.interp(rate, _DRONE_RATES, (_KEY_SHARE, _DRONE_SHARE))
    by_frequency = _UNIFORM_DENSITY + key_share * in_key + _NOTE_SHARE * in_note
    return weights / (by_frequency * (1 - _ONSET_SHARE + _ONSET_SHARE * at_onset))


@kernel
def _sum_nearby(seconds: Array, bands: Integers, weights: Array, reach: float, sums: Array, totals: Array) -> None:
    """For each peak, sum the weights of the other peaks within `reach` seconds, smoothed over five bands."""
    early = late = 0
    for peak in range(len(seconds)):
        while late < len(seconds) and seconds[late] <= seconds[peak] + reach:
            sums[bands[late]] += weights[late]
            late += 1
        while seconds[early] < seconds[peak] - reach:
            sums[bands[early]] -= weights[early]
            early += 1
        band = bands[peak]
        beside = _NEXT_BAND * (sums[band - 1] + sums[band + 1]) + _FAR_BAND * (sums[band - 2] + sums[band + 2])
        totals[peak] = _OWN_BAND * (sums[band] - weights[peak]) + beside
