"""Fit a line to the peaks near it, and weigh the result against chance.

Each stored peak that the line puts in the clip is a small experiment. If the line is a copy's, a peak of the clip
lies close by with some probability. If it is not, one lies there as often as `chance` says. *Evidence* is the natural
logarithm of the likelihood ratio, summed over the stored peaks. By Markov's inequality, chance reaches an evidence of
`x` for at most one line in `exp(x)`.

The experiments are not independent: the partials of one syllable agree together, and so do the repeats of one note.
So an agreement counts for less at a moment, or a frequency, that has agreed already.
"""

import math

import numpy as np

from earmark.arrays import Array, Integers, read_only
from earmark.compiled import kernel
from earmark.copies.chance import BAND_HERTZ, BANDS, HALF_RANK, surprises
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, TIME_STEP_SECONDS
from earmark.copies.votes import OFFSET, PITCH, TEMPO
from earmark.storage.parts import Table

FIRST, LAST, SUPPORT, SHARE, EVIDENCE = range(3, 8)
"""The columns of a *piece*, after those of its line. The peaks agree best from second `FIRST` of the clip to `LAST`.
`SUPPORT` is the evidence there, and `SHARE` the part of the stored peaks there that was found. `EVIDENCE` is `SUPPORT`
less the price of having chosen where to cut."""

# How far a surviving peak strays: the scales of a heavy-tailed bell, and the share of that after only re-encoding.
_STRAY_SECONDS, _STRAY_HERTZ, _CLEAN_STRAY = 0.014, 1.7, 0.3
_DAMAGED_SURVIVAL, _CLEAN_SURVIVAL = 0.2, 0.6
_SAME_FREQUENCY = 0.6  # each earlier agreement at a frequency raises chance there by this much of itself
# Each recent agreement makes chance this much as likely as a copy to agree again, loosely and closely.
_SAME_MOMENT, _CLEAN_SAME_MOMENT, _MOMENT_SECONDS = 0.06, 0.04, 0.08
# An exact harmonic of a peak that has just agreed is the same note, and counts as this many agreements before it.
_SAME_NOTE, _NOTE_START_SECONDS, _IN_TUNE = 25.0, 0.04, 0.0007
_FOUND = 0.2  # of full agreement
_REACH_SECONDS, _REACH_HERTZ, _REACH_SHARE = 0.05, 5.0, 0.002  # a peak further off than this is no witness
_CELL_SECONDS, _CELL_HERTZ = 0.128, 16.0
_CELLS_A_PEAK = 8
_MOST_COUPLES = 8192
_ODDS, _TRUST = RANK, RANK + 1  # the columns of a witness, after its time and frequency
_STORED_SECONDS, _STORED_HERTZ, _ROW = range(_TRUST + 1, _TRUST + 4)  # a couple is a witness and a stored peak


class Witnesses:
    """The peaks of some seconds of a clip, filed by time and frequency."""

    def __init__(self, peaks: Peaks, start: float, end: float) -> None:
        trust = 1 / (1 + peaks[:, RANK] / (2 * HALF_RANK))
        self._peaks, self._origin = np.column_stack([peaks[:, :RANK], surprises(peaks), trust]), start - _CELL_SECONDS
        self._cells = np.full(
            (int((end - start) / _CELL_SECONDS) + 4, int(BANDS * BAND_HERTZ / _CELL_HERTZ)), -1, np.int32
        )
        self._links = np.empty(len(peaks) * _CELLS_A_PEAK, np.int32)
        _file(self._peaks, self._origin, self._cells, self._links)

    def weigh(self, table: Table, slots: Integers, lines: Array, spans: Array, *, free: bool) -> Array:
        """A piece for each line, within its span of the clip's seconds. Unless `free`, tempo and pitch hardly move."""
        pieces = np.zeros((len(lines), EVIDENCE + 1))
        pieces[:, :FIRST] = lines
        filed, stiffness = (self._peaks, self._origin, self._cells, self._links), 1.0 if free else 100.0
        scratch = np.empty((_MOST_COUPLES, _ROW + 1)), np.zeros(BANDS)
        _weigh(*filed, read_only(table.rows), read_only(table.offsets), slots, spans, stiffness, *scratch, pieces)
        return pieces


@kernel
def _file(peaks: Array, origin: float, cells: Array, links: Array) -> None:
    """Put each peak at the head of the list of every cell within its reach."""
    for peak in range(len(peaks)):
        seconds, hertz, link = peaks[peak, SECONDS] - origin, peaks[peak, HERTZ], peak * _CELLS_A_PEAK
        reach = _REACH_HERTZ + _REACH_SHARE * hertz
        for row in range(
            int((seconds - _REACH_SECONDS) / _CELL_SECONDS), int((seconds + _REACH_SECONDS) / _CELL_SECONDS) + 1
        ):
            for column in range(int((hertz - reach) / _CELL_HERTZ), int((hertz + reach) / _CELL_HERTZ) + 1):
                links[link], cells[row, column] = cells[row, column], link
                link += 1


@kernel
def _weigh(
    peaks: Array,
    origin: float,
    cells: Array,
    links: Array,
    rows: Array,
    offsets: Integers,
    slots: Integers,
    spans: Array,
    stiffness: float,
    couples: Array,
    heard: Array,
    pieces: Array,
) -> None:
    for number in range(len(pieces)):
        piece, slot = pieces[number], slots[number]
        for _ in range(3):  # a line that has moved may reach peaks that it missed
            offset, tempo, pitch, support = piece[OFFSET], piece[TEMPO], piece[PITCH], piece[SUPPORT]
            first, size = offsets[slot], offsets[slot + 1] - offsets[slot]
            while size > 0:
                early = rows[first + (size >> 1)]["time"] * TIME_STEP_SECONDS < offset + tempo * spans[number, 0]
                first, size = first + early * (size - (size >> 1)), size >> 1
            count, beyond = 0, first
            for row in range(first, offsets[slot + 1]):
                seconds, hertz = rows[row]["time"] * TIME_STEP_SECONDS, rows[row]["frequency"] * FREQUENCY_STEP_HERTZ
                when, where = (seconds - offset) / tempo, hertz * pitch
                if not spans[number, 0] - _CELL_SECONDS < when < spans[number, 1]:
                    break
                column = int(where / _CELL_HERTZ)
                link = cells[int((when - origin) / _CELL_SECONDS), column] if 0 <= column < cells.shape[1] else -1
                while link >= 0 and count < len(couples) - 1:
                    peak, link = link // _CELLS_A_PEAK, links[link]
                    for field in range(_STORED_SECONDS):
                        couples[count, field] = peaks[peak, field]
                    couples[count, _STORED_SECONDS], couples[count, _STORED_HERTZ] = seconds, hertz
                    couples[count, _ROW] = row - first
                    near = abs(peaks[peak, HERTZ] - where) < _REACH_HERTZ + _REACH_SHARE * where
                    count += near & (abs(peaks[peak, SECONDS] - when) < _REACH_SECONDS)
                beyond += 1
            if count:
                _fit(couples[:count], stiffness, piece)
                _add_up(couples[:count], beyond - first, heard, piece)
            if piece[SUPPORT] < support + 10 or abs(piece[TEMPO] - tempo) + abs(piece[PITCH] - pitch) < 1e-3:
                break


@kernel
def _fit(couples: Array, stiffness: float, line: Array) -> None:
    """Move the line by least squares, with less weight on far couples in each round."""
    zero = couples[0, SECONDS]
    for narrowing in (0.2, 0.6, 1.4):
        offset, tempo, pitch = line[OFFSET], line[TEMPO], line[PITCH]
        total = times = lates = squares = products = powers = sharps = 0.0
        for i in range(len(couples)):
            time, hertz = couples[i, SECONDS] - zero, couples[i, _STORED_HERTZ]
            late = couples[i, _STORED_SECONDS] - offset - tempo * couples[i, SECONDS]
            sharp = couples[i, HERTZ] - pitch * hertz
            distance = 1 + narrowing * (late * late / _STRAY_SECONDS**2 + sharp * sharp / _STRAY_HERTZ**2)
            weight = couples[i, _TRUST] / (distance * math.sqrt(distance))
            total, times, lates = total + weight, times + weight * time, lates + weight * late
            squares, products = squares + weight * time * time, products + weight * time * late
            powers, sharps = powers + weight * hertz * hertz, sharps + weight * hertz * sharp
        # At a stiffness of 1 the tempo is held to about 1% and the pitch to 0.3%, which a few good couples outweigh.
        faster = (products - times * lates / total) / (squares - times * times / total + 0.5 * stiffness)
        line[OFFSET] = offset + lates / total - faster * (times / total + zero)
        line[TEMPO], line[PITCH] = tempo + faster, pitch + sharps / (powers + 1e5 * stiffness)


@kernel
def _harmonic(ratio: float) -> bool:
    """Whether two frequencies in this ratio may be among the first partials of one note."""
    for number in range(1, 9):
        other = number * ratio
        if other < 16.5 and abs(other - math.floor(other + 0.5)) < _IN_TUNE * other:
            return True
    return False


@kernel
def _add_up(couples: Array, stored: int, heard: Array, piece: Array) -> None:
    """Find the run of stored peaks with the most evidence for a damaged copy, and see if a clean one has more."""
    damaged_miss, clean_miss = math.log(1 - _DAMAGED_SURVIVAL), math.log(1 - _CLEAN_SURVIVAL)
    all_damaged, all_clean = stored * damaged_miss, stored * clean_miss
    damaged = clean = found = began = best = together = moment = loose = tight = agreement = 0.0
    first, previous, cuts = 0.0, -1.0, 1.0
    leader, led_at = 1.0, -1e9
    piece[SUPPORT] = 0
    for i in range(len(couples)):
        row, seconds = couples[i, _ROW], (couples[i, _STORED_SECONDS] - piece[OFFSET]) / piece[TEMPO]
        late, sharp = couples[i, SECONDS] - seconds, couples[i, HERTZ] - piece[PITCH] * couples[i, _STORED_HERTZ]
        distance = late * late / _STRAY_SECONDS**2 + sharp * sharp / _STRAY_HERTZ**2
        wide, narrow = 1 + distance, _CLEAN_STRAY + distance / _CLEAN_STRAY
        loose, tight = loose + couples[i, _ODDS] / (wide * wide), tight + couples[i, _ODDS] / (narrow * narrow)
        agreement += couples[i, _TRUST] / (1 + distance * distance / 9)
        if i + 1 < len(couples) and couples[i + 1, _ROW] == row:
            continue

        band = int(couples[i, _STORED_HERTZ] / BAND_HERTZ)
        together = together * math.exp((moment - seconds) / _MOMENT_SECONDS) if together else 0.0
        chance = (1 + _SAME_FREQUENCY * heard[band]) * math.pi * _STRAY_SECONDS * _STRAY_HERTZ
        crowd = together
        if seconds - led_at < _NOTE_START_SECONDS:
            crowd += _SAME_NOTE * _harmonic(couples[i, _STORED_HERTZ] / leader)
        elif agreement > _FOUND:
            leader, led_at = couples[i, _STORED_HERTZ], seconds
        damaged_gain = math.log(1 + _DAMAGED_SURVIVAL * (loose / (chance + loose * _SAME_MOMENT * crowd) - 1))
        clean_gain = math.log(1 + _CLEAN_SURVIVAL * (tight / (chance + tight * _CLEAN_SAME_MOMENT * crowd) - 1))
        all_damaged, all_clean = all_damaged + damaged_gain - damaged_miss, all_clean + clean_gain - clean_miss

        damaged, clean = damaged + (row - previous - 1) * damaged_miss, clean + (row - previous - 1) * clean_miss
        if damaged <= 0:
            first, began, damaged, clean, found = row, seconds, 0.0, 0.0, 0.0
        damaged, clean, found = damaged + damaged_gain, clean + clean_gain, found + (agreement > _FOUND)
        if damaged > best:
            best, cuts = damaged, (first + 1) * (stored - row)
            piece[FIRST], piece[LAST], piece[SHARE] = began, seconds, found / (row - first + 1)
            piece[SUPPORT] = damaged if damaged > clean else clean
        for near in range(band - 2, band + 3):
            heard[near] += agreement
        together, moment, previous = together + agreement, seconds, row
        loose = tight = agreement = 0.0
    for band in range(len(heard)):
        heard[band] = 0
    whole, cut = all_damaged if all_damaged > all_clean else all_clean, piece[SUPPORT] - math.log(cuts)
    piece[EVIDENCE] = whole if whole > cut else cut
