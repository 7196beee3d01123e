"""Fit a line to the peaks near it, and weigh the result against chance.

Each stored peak that the line puts in the clip is a small experiment. If the line is a copy's, a peak of the clip
lies close by with some probability. If it is not, one lies there as often as the clip has peaks at that frequency and
at that moment. *Evidence* is the natural logarithm of the likelihood ratio, summed over the stored peaks. By Markov's
inequality, chance reaches an evidence of `x` for at most one line in `exp(x)`.

Unrelated music shares notes and beats, and the partials of one note agree together. So chance is taken to be higher
still at a frequency, or a moment, that has agreed already.
"""

import math

import numpy as np

from earmark.arrays import Array, Integers, read_only
from earmark.compiled import kernel
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, TIME_STEP_SECONDS
from earmark.copies.voting import OFFSET, PITCH, TEMPO
from earmark.storage.parts import Table

FIRST, LAST, EVIDENCE, SHARE, BEFORE, AFTER, SUPPORT = range(3, 10)
"""The columns of a *piece*, after those of its line. `FIRST` and `LAST` are the clip's seconds between which the peaks
agree best, `SUPPORT` is the evidence there, and `SHARE` how many of the stored peaks there were found. `BEFORE` and
`AFTER` count the stored peaks outside. `EVIDENCE` is `SUPPORT` less the price of having chosen where to cut."""

# How far a surviving peak strays: the scales of a heavy-tailed bell. After only re-encoding it strays a third as far.
_STRAY_SECONDS, _STRAY_HERTZ, _CLEAN_STRAY = 0.014, 1.7, 0.3
_DAMAGED_SURVIVAL, _CLEAN_SURVIVAL = 0.2, 0.6
_HALF_RANK = 30.0  # half of the survivors rank better than this in the clip
_SAME_FREQUENCY, _SAME_MOMENT, _CLEAN_SAME_MOMENT, _MOMENT_SECONDS = (
    0.6,
    0.06,
    0.04,
    0.08,
)  # what each earlier agreement there adds to chance
_EVEN_DENSITY = 3e-4  # for each second and hertz: chance where the clip has no other peak
_KEY_SECONDS, _NOTE_SECONDS, _ONSET_SECONDS = 4.0, 0.75, 0.012
_KEY_SHARE, _NOTE_SHARE, _ONSET_SHARE = 0.1, 0.2, 0.4
_BAND_HERTZ = 2.0
_BANDS = int(9000 / _BAND_HERTZ)
_REACH_SECONDS = 0.06
_MOST_COUPLES = 8192
_STORED, _CLIP_SECONDS, _STORED_SECONDS, _CLIP_HERTZ, _STORED_HERTZ, _ODDS, _TRUST = range(7)


def surprises(peaks: Peaks) -> Array:
    """For each peak of a clip, how much likelier a survivor is to be such a peak than chance is to put one there."""
    weights, bands = _HALF_RANK / (peaks[:, RANK] + _HALF_RANK) ** 2, (peaks[:, HERTZ] / _BAND_HERTZ).astype(np.int64)
    seconds, densities = np.ascontiguousarray(peaks[:, SECONDS]), np.empty((3, len(peaks)))
    for density, reach in zip(densities, (_KEY_SECONDS, _NOTE_SECONDS), strict=False):
        _crowding(seconds, bands, weights, reach, np.zeros(_BANDS), density)
    _crowding(seconds, np.full(len(peaks), 2), weights, _ONSET_SECONDS, np.zeros(_BANDS), densities[2])
    in_key = densities[0] / (_BAND_HERTZ * np.clip(seconds[-1] - seconds[0], 1, 1.5 * _KEY_SECONDS))
    in_note = densities[1] / (_BAND_HERTZ * 2 * _NOTE_SECONDS)
    at_onset = densities[2] / (0.4 * 2 * _ONSET_SECONDS)
    return weights / (
        (_EVEN_DENSITY + _KEY_SHARE * in_key + _NOTE_SHARE * in_note)
        * (1 + _ONSET_SHARE * at_onset)
        / (1 + _ONSET_SHARE)
    )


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
        beside = 0.24 * (sums[band - 1] + sums[band + 1]) + 0.06 * (sums[band - 2] + sums[band + 2])
        crowding[peak] = 0.4 * (sums[band] - weights[peak]) + beside


def weigh(peaks: Peaks, odds: Array, table: Table, slots: Integers, lines: Array, spans: Array, free: bool) -> Array:
    """A piece for each line, within its span of the clip's seconds. Unless `free`, tempo and pitch hardly move."""
    pieces = np.zeros((len(lines), SUPPORT + 1))
    pieces[:, :3] = lines
    bounds = np.column_stack([table.offsets[slots], table.offsets[slots + 1]])
    couples, heard = np.empty((_MOST_COUPLES, _TRUST + 1)), np.empty(_BANDS)
    columns = np.ascontiguousarray(peaks.T)
    _weigh(columns, odds, read_only(table.rows), bounds, spans, 1.0 if free else 100.0, couples, heard, pieces)
    return pieces


@kernel
def _weigh(
    clip: Array,
    odds: Array,
    rows: Array,
    bounds: Integers,
    spans: Array,
    stiffness: float,
    couples: Array,
    heard: Array,
    pieces: Array,
) -> None:
    for number in range(len(pieces)):
        piece = pieces[number]
        for _ in range(3):  # a line that has moved may reach peaks that it missed
            first = last = 0
            for side in range(2):
                time = (piece[OFFSET] + piece[TEMPO] * spans[number, side]) / TIME_STEP_SECONDS
                first, last, size = last, bounds[number, 0], bounds[number, 1] - bounds[number, 0]
                while size > 0:
                    half = size >> 1
                    last, size = last + (rows[last + half]["time"] < time) * (size - half), half
            count = _couple(clip, odds, rows[first:last], piece, couples)
            tempo, pitch, before = piece[TEMPO], piece[PITCH], piece[SUPPORT]
            _fit(couples[:count], stiffness, piece)
            _add_up(couples[:count], last - first, heard, piece)
            if piece[SUPPORT] < before + 8 or abs(piece[TEMPO] - tempo) + abs(piece[PITCH] - pitch) < 5e-4:
                break


@kernel
def _couple(clip: Array, odds: Array, rows: Array, line: Array, couples: Array) -> int:
    """List the clip's peaks near where the line puts each stored peak."""
    times, frequencies = clip[SECONDS], clip[HERTZ]
    count = early = late = 0
    for row in range(len(rows)):
        seconds, hertz = rows[row]["time"] * TIME_STEP_SECONDS, rows[row]["frequency"] * FREQUENCY_STEP_HERTZ
        when, where = (seconds - line[OFFSET]) / line[TEMPO], hertz * line[PITCH]
        while early < len(times) and times[early] < when - _REACH_SECONDS:
            early += 1
        while late < len(times) and times[late] < when + _REACH_SECONDS:
            late += 1
        reach = 6 + 0.002 * where
        for peak in range(early, late):
            if abs(frequencies[peak] - where) < reach and count < len(couples):
                couple = couples[count]
                couple[_STORED], couple[_STORED_SECONDS], couple[_STORED_HERTZ] = row, seconds, hertz
                couple[_CLIP_SECONDS], couple[_CLIP_HERTZ] = times[peak], frequencies[peak]
                couple[_ODDS], couple[_TRUST] = odds[peak], 1 / (1 + clip[RANK, peak] / (2 * _HALF_RANK))
                count += 1
    return count


@kernel
def _fit(couples: Array, stiffness: float, line: Array) -> None:
    """Move the line by least squares, with less weight on far couples in each round."""
    for round_ in range(4):
        narrowing = 0.45 + 0.3 * round_
        total = 1e-9
        times = lates = squares = products = powers = sharps = 0.0
        for couple in couples:
            time = couple[_CLIP_SECONDS] - couples[0, _CLIP_SECONDS]
            late = couple[_STORED_SECONDS] - line[OFFSET] - line[TEMPO] * couple[_CLIP_SECONDS]
            sharp = couple[_CLIP_HERTZ] - line[PITCH] * couple[_STORED_HERTZ]
            distance = 1 + narrowing**2 * ((late / _STRAY_SECONDS) ** 2 + (sharp / _STRAY_HERTZ) ** 2)
            weight = couple[_TRUST] / (distance * math.sqrt(distance))
            total, times, lates = total + weight, times + weight * time, lates + weight * late
            squares, products = squares + weight * time * time, products + weight * time * late
            powers += weight * couple[_STORED_HERTZ] ** 2
            sharps += weight * couple[_STORED_HERTZ] * sharp
        if len(couples):
            faster = (products - times * lates / total) / (squares - times * times / total + 0.5 * stiffness)
            line[TEMPO] += faster
            line[OFFSET] += lates / total - faster * (times / total + couples[0, _CLIP_SECONDS])
            line[PITCH] += sharps / (powers + 1e5 * stiffness)


@kernel
def _add_up(couples: Array, stored: int, heard: Array, piece: Array) -> None:
    """Find the run of stored peaks with the most evidence for a damaged copy, and see if a clean one has more."""
    for band in range(len(heard)):
        heard[band] = 0
    damaged_miss, clean_miss = math.log(1 - _DAMAGED_SURVIVAL), math.log(1 - _CLEAN_SURVIVAL)
    damaged = clean = all_damaged = all_clean = found = began = together = moment = best = 0.0
    first = previous = -1
    piece[SUPPORT], piece[SHARE], piece[BEFORE], piece[AFTER] = 0, 0, 0, stored
    loose = tight = agreement = 0.0
    for number in range(len(couples)):
        couple = couples[number]
        row, seconds = int(couple[_STORED]), (couple[_STORED_SECONDS] - piece[OFFSET]) / piece[TEMPO]
        late, sharp = couple[_CLIP_SECONDS] - seconds, couple[_CLIP_HERTZ] - piece[PITCH] * couple[_STORED_HERTZ]
        distance = (late / _STRAY_SECONDS) ** 2 + (sharp / _STRAY_HERTZ) ** 2
        loose += couple[_ODDS] / (1 + distance) ** 2
        tight += couple[_ODDS] / (_CLEAN_STRAY + distance / _CLEAN_STRAY) ** 2
        agreement += couple[_TRUST] / (1 + (distance / 3) ** 2)
        if number + 1 < len(couples) and couples[number + 1, _STORED] == row:
            continue
        band = int(couple[_STORED_HERTZ] / _BAND_HERTZ)
        together *= math.exp((moment - seconds) / _MOMENT_SECONDS) if together else 0.0
        chance = (1 + _SAME_FREQUENCY * heard[band]) * math.pi * _STRAY_SECONDS * _STRAY_HERTZ
        loose, tight = loose / chance, tight / chance
        loose, tight = (
            loose / (1 + loose * _SAME_MOMENT * together),
            tight / (1 + tight * _CLEAN_SAME_MOMENT * together),
        )
        for near in range(band - 2, band + 3):
            heard[near] += agreement
        together, moment, missed, previous = together + agreement, seconds, row - previous - 1, row
        damaged, clean = damaged + missed * damaged_miss, clean + missed * clean_miss
        if damaged <= 0:
            first, began, damaged, clean, found = row, seconds, 0.0, 0.0, 0.0
        damaged_gain = math.log(1 + _DAMAGED_SURVIVAL * (loose - 1))
        clean_gain = math.log(1 + _CLEAN_SURVIVAL * (tight - 1))
        damaged, clean, found = damaged + damaged_gain, clean + clean_gain, found + (agreement > 0.2)
        all_damaged, all_clean = all_damaged + damaged_gain - damaged_miss, all_clean + clean_gain - clean_miss
        if damaged > best:
            best, piece[SUPPORT] = damaged, damaged if damaged > clean else clean
            piece[FIRST], piece[LAST], piece[SHARE] = began, seconds, found / (row - first + 1)
            piece[BEFORE], piece[AFTER] = first, stored - row - 1
        loose = tight = agreement = 0.0
    piece[EVIDENCE] = piece[SUPPORT] - math.log((1 + piece[BEFORE]) * (1 + piece[AFTER]))
    for whole in (all_damaged + stored * damaged_miss, all_clean + stored * clean_miss):
        piece[EVIDENCE] = whole if whole > piece[EVIDENCE] else piece[EVIDENCE]
