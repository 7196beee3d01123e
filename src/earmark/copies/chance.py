"""How likely chance is to put a peak of the clip where a stored peak is looked for.

It is likelier at a frequency that the clip's key or a held note keeps busy, and at an onset, where many peaks fall
together. So unrelated music in the same key and tempo gains nothing by that.
"""

import numpy as np

from earmark.arrays import Array, Integers
from earmark.compiled import kernel
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks

HALF_RANK = 30.0  # half of the peaks that survive damage rank better than this in the clip
BAND_HERTZ = 2.0
BANDS = int(8200 / BAND_HERTZ)  # past all that the `peaks` table can hold

_EVEN_DENSITY = 3e-4  # for each second and hertz, where the clip has no other peak
# How far to each side in time a crowd is counted, and how much of it chance is granted.
_KEY_SECONDS, _KEY_SHARE = 4.0, 0.1
_NOTE_SECONDS, _NOTE_SHARE = 0.75, 0.2
_ONSET_SECONDS, _ONSET_SHARE = 0.012, 0.3
# A partial that never stops, as in hum, has about five peaks a second, at random. There chance is granted more.
_DRONE_RATES, _DRONE_SHARE = (1.8, 3.5), 0.7
_OWN_BAND, _NEXT_BAND, _FAR_BAND = 0.4, 0.24, 0.06


def surprises(peaks: Peaks) -> Array:
    """For each peak, the density of its rank among survivors, over that of such peaks by chance."""
    seconds, bands = np.ascontiguousarray(peaks[:, SECONDS]), (peaks[:, HERTZ] / BAND_HERTZ).astype(np.int64)
    weights = HALF_RANK / (peaks[:, RANK] + HALF_RANK) ** 2  # they sum to about 1 in a second

    def crowd(bands: Integers, weights: Array, reach: float) -> Array:
        crowding = np.empty(len(peaks))
        _crowding(seconds, bands, weights, reach, np.zeros(BANDS), crowding)
        return crowding

    key_seconds = min(max(np.ptp(seconds) if len(peaks) else 0, 1), 1.5 * _KEY_SECONDS)
    in_key = crowd(bands, weights, _KEY_SECONDS) / (BAND_HERTZ * key_seconds)
    in_note = crowd(bands, weights, _NOTE_SECONDS) / (BAND_HERTZ * 2 * _NOTE_SECONDS)
    at_onset = crowd(np.full(len(peaks), 2), weights, _ONSET_SECONDS) / (_OWN_BAND * 2 * _ONSET_SECONDS)
    rate = crowd(bands, np.ones(len(peaks)), _KEY_SECONDS) / (_OWN_BAND * key_seconds)
    key_share = np.interp(rate, _DRONE_RATES, (_KEY_SHARE, _DRONE_SHARE))
    by_frequency = _EVEN_DENSITY + key_share * in_key + _NOTE_SHARE * in_note
    return weights / (by_frequency * (1 - _ONSET_SHARE + _ONSET_SHARE * at_onset))


@kernel
def _crowding(seconds: Array, bands: Integers, weights: Array, reach: float, sums: Array, crowding: Array) -> None:
    """The weight of the other peaks within `reach` seconds of each, in and around its band."""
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
        crowding[peak] = _OWN_BAND * (sums[band] - weights[peak]) + beside
