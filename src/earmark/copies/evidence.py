"""Verify a candidate line: fit it to the peaks near it, and test it against the null model.

A line maps each stored peak of a recording to a time and frequency in the clip. If the clip is a copy, the peak
survives with some probability, and the clip has a peak close to that place. If not, the clip has one there only as
often as the null model in `chance` says. *Evidence* is the log-likelihood ratio of the two hypotheses in nats, summed
over the stored peaks. By Markov's inequality, at most one unrelated line in `exp(x)` reaches an evidence of `x`.

Peaks are not independent: the partials of one syllable match together, and so do the repeats of one note. So a match
is discounted when its time or its frequency has matched already.
"""

import math

import numpy as np

from earmark.arrays import Array, Integers, read_only
from earmark.compiled import kernel
from earmark.copies.chance import BAND_HERTZ, BANDS, MEDIAN_RANK, likelihood_ratios
from earmark.copies.peaks import HERTZ, RANK, SECONDS, Peaks
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, TIME_STEP_SECONDS
from earmark.copies.votes import OFFSET, PITCH, TEMPO
from earmark.storage.parts import Table

FIRST, LAST, SUPPORT, SHARE, EVIDENCE = range(3, 8)
"""The columns of a *segment*, after those of its line. A segment is the stretch in which a line matches best.

It runs from second `FIRST` of the clip to second `LAST`. `SUPPORT` is its log-likelihood ratio, and `SHARE` the
fraction of its stored peaks that matched. `EVIDENCE` is what is compared with the threshold: `SUPPORT` less a penalty
for having chosen the two ends, or the log-likelihood ratio of the whole span if that is higher."""

# There are two models of a copy, and the better one counts: damaged (noise, a room) and clean (only re-encoded). Their
# parameters are empirical. The error of a surviving peak follows a bivariate Student's t distribution with two degrees
# of freedom, whose heavy tails allow for peaks that added sound has displaced.
_ERROR_SECONDS, _ERROR_HERTZ = 0.014, 1.7  # its scales in a damaged copy
_CLEAN_ERROR = 0.3  # the fraction of those scales in a clean copy
_DAMAGED_SURVIVAL, _CLEAN_SURVIVAL = 0.2, 0.6  # the probability that a stored peak is in the clip at all

# Discounts for dependent matches, also empirical.
_SAME_FREQUENCY = 0.6  # each earlier match at a frequency adds this fraction to the null density there
# After n recent matches, the likelihood ratio of the next is at most 1 / (n * this), in the damaged and clean models.
_SAME_MOMENT, _CLEAN_SAME_MOMENT = 0.06, 0.04
_MOMENT_SECONDS = 0.08  # the time constant at which a match stops being recent: about the length of a phoneme
# A harmonic of a peak that has just matched belongs to the same note. It is discounted as if it followed this many
# matches, which caps its likelihood ratio at 1 in the clean model.
_SAME_NOTE = 25.0
_NOTE_START_SECONDS = 0.04  # the partials of one note peak within one row of the spectrogram
_HARMONIC_TOLERANCE = 0.0007  # about a cent. Simple ratios are dense, so a wider one would take in unrelated peaks.
_MATCHED = 0.2  # a stored peak counts as matched above this agreement, where 1 is an exact hit by the strongest peak

# Peaks over about three error scales apart add almost no evidence, and are not compared. The reach in frequency grows
# by `_REACH_SHARE` of the frequency, for the error in a candidate's pitch.
_REACH_SECONDS, _REACH_HERTZ, _REACH_SHARE = 0.05, 5.0, 0.002
# With grid cells of this size, a peak's reach covers at most 2 cells in time and 4 in frequency.
_CELL_SECONDS, _CELL_HERTZ, _CELLS_PER_PEAK = 0.128, 16.0, 8
# The sizes of buffers. A window has a few hundred stored peaks, and about one match for each.
_MOST_STORED, _MOST_MATCHES = 1 << 12, 1 << 13

# Ridge penalties on a change of tempo and of pitch. They hold the tempo to about 1% and the pitch to 0.3%, which a few
# good matches outweigh. A line that is not free to move gets `_STIFF` times as much.
_TEMPO_RIDGE, _PITCH_RIDGE, _STIFF = 0.5, 1e5, 100.0
# A fitted line may reach peaks that the candidate missed. So it is matched again, but only while it gains clearly and
# still moves: nearly all candidates are false, and stop after one pass.
_MOST_PASSES, _REFIT_GAIN, _REFIT_CHANGE = 3, 10, 1e-3

# A *match* is a peak of the clip within reach of a stored peak. Its columns are the clip peak's `SECONDS`, `HERTZ`,
# likelihood ratio and weight, then the stored peak's time, frequency and number within the span.
_RATIO, _WEIGHT = RANK, RANK + 1
_STORED_SECONDS, _STORED_HERTZ, _ROW = range(_WEIGHT + 1, _WEIGHT + 4)


class PeakGrid:
    """The peaks of a window of a clip, in a time-frequency grid that finds those near any place in constant time."""

    def __init__(self, peaks: Peaks, start: float, end: float) -> None:
        # A weak peak is more often a coincidence, so it has less weight in the fit and in the count of matches.
        weights = 1 / (1 + peaks[:, RANK] / (2 * MEDIAN_RANK))
        self._peaks = np.column_stack([peaks[:, :RANK], likelihood_ratios(peaks), weights])
        self._origin = start - _CELL_SECONDS
        self._cells = np.full(
            (int((end - start) / _CELL_SECONDS) + 4, int(BANDS * BAND_HERTZ / _CELL_HERTZ)), -1, np.int32
        )
        self._links = np.empty(len(peaks) * _CELLS_PER_PEAK, np.int32)
        _fill_grid(self._peaks, self._origin, self._cells, self._links)

    def verify(self, table: Table, slots: Integers, lines: Array, spans: Array, *, free: bool) -> Array:
        """Fit each line to the stored peaks of its slot, and return its best segment: (lines, 8).

        `spans` is (lines, 2): the seconds of the clip to look between. Unless `free`, tempo and pitch hardly move.
        """
        segments = np.zeros((len(lines), EVIDENCE + 1))
        segments[:, :FIRST] = lines
        grid, stiffness = (self._peaks, self._origin, self._cells, self._links), 1.0 if free else _STIFF
        scratch = np.empty((_MOST_MATCHES, _ROW + 1)), np.empty(_MOST_STORED, np.int64), np.zeros(BANDS)
        _verify(*grid, read_only(table.rows), read_only(table.offsets), slots, spans, stiffness, *scratch, segments)
        return segments


@kernel
def _fill_grid(peaks: Array, origin: float, cells: Array, links: Array) -> None:
    """Prepend each peak to the linked list of every cell within its reach. `cells` holds the heads of the lists."""
    for peak in range(len(peaks)):
        seconds, hertz, link = peaks[peak, SECONDS] - origin, peaks[peak, HERTZ], peak * _CELLS_PER_PEAK
        reach = _REACH_HERTZ + _REACH_SHARE * hertz
        for row in range(
            int((seconds - _REACH_SECONDS) / _CELL_SECONDS), int((seconds + _REACH_SECONDS) / _CELL_SECONDS) + 1
        ):
            for column in range(int((hertz - reach) / _CELL_HERTZ), int((hertz + reach) / _CELL_HERTZ) + 1):
                links[link], cells[row, column] = cells[row, column], link
                link += 1


@kernel
def _verify(
    peaks: Array,
    origin: float,
    cells: Array,
    links: Array,
    rows: Array,
    offsets: Integers,
    slots: Integers,
    spans: Array,
    stiffness: float,
    matches: Array,
    heads: Integers,
    band_matches: Array,
    segments: Array,
) -> None:
    """For each line, collect its matches from the grid, fit it to them, and sum their evidence."""
    for number in range(len(segments)):
        segment, slot = segments[number], slots[number]
        for _ in range(_MOST_PASSES):
            offset, tempo, pitch, support = segment[OFFSET], segment[TEMPO], segment[PITCH], segment[SUPPORT]
            first, size = offsets[slot], offsets[slot + 1] - offsets[slot]
            while size > 0:  # bisect for the first stored peak in the span
                early = rows[first + (size >> 1)]["time"] * TIME_STEP_SECONDS < offset + tempo * spans[number, 0]
                first, size = first + early * (size - (size >> 1)), size >> 1
            later = rows[first : min(offsets[slot + 1], first + len(heads))]
            stored = _find_heads(later, segment, spans[number], origin, cells, heads)
            count = _collect(later[:stored], segment, heads, peaks, links, matches)
            if count:
                _fit_line(matches[:count], stiffness, segment)
                _sum_evidence(matches[:count], stored, band_matches, segment)
            change = abs(segment[TEMPO] - tempo) + abs(segment[PITCH] - pitch)
            if segment[SUPPORT] < support + _REFIT_GAIN or change < _REFIT_CHANGE:
                break


@kernel
def _find_heads(stored: Array, line: Array, span: Array, origin: float, cells: Array, heads: Integers) -> int:
    """Look up the cell of each stored peak, until the line leaves the span. Returns how many there were."""
    offset, tempo, pitch, earliest, latest = line[OFFSET], line[TEMPO], line[PITCH], span[0] - _CELL_SECONDS, span[1]
    for row in range(len(stored)):
        when = (stored[row]["time"] * TIME_STEP_SECONDS - offset) / tempo
        if not earliest < when < latest:
            return row
        column = int(stored[row]["frequency"] * FREQUENCY_STEP_HERTZ * pitch / _CELL_HERTZ)
        column = min(max(column, 0), cells.shape[1] - 1)
        heads[row] = cells[np.uint64(int((when - origin) / _CELL_SECONDS)), np.uint64(column)]
    return len(stored)


@kernel
def _collect(stored: Array, line: Array, heads: Integers, peaks: Array, links: Array, matches: Array) -> int:
    """Write the matches of the stored peaks, whose cells' lists begin at `heads`, and return their number.

    Whether a cell is empty, or a peak within reach, cannot be predicted. So both are counted without a branch.
    """
    offset, tempo, pitch, count, filled = line[OFFSET], line[TEMPO], line[PITCH], 0, 0
    for row in range(len(stored)):
        head = heads[row]
        heads[np.uint64(filled)] = head * _MOST_STORED + row
        filled += head >= 0
    for number in range(filled):
        link, row = heads[number] // _MOST_STORED, heads[number] % _MOST_STORED
        seconds, hertz = stored[row]["time"] * TIME_STEP_SECONDS, stored[row]["frequency"] * FREQUENCY_STEP_HERTZ
        when, where = (seconds - offset) / tempo, hertz * pitch
        while link >= 0:
            peak, link = peaks[np.uint64(link // _CELLS_PER_PEAK)], links[np.uint64(link)]
            at, height, ratio, weight = peak[SECONDS], peak[HERTZ], peak[_RATIO], peak[_WEIGHT]
            match = matches[np.uint64(count)]
            match[SECONDS], match[HERTZ], match[_RATIO], match[_WEIGHT] = at, height, ratio, weight
            match[_STORED_SECONDS], match[_STORED_HERTZ], match[_ROW] = seconds, hertz, row
            near = (abs(at - when) < _REACH_SECONDS) & (abs(height - where) < _REACH_HERTZ + _REACH_SHARE * where)
            count += near & (count < len(matches) - 1)
    return count


@kernel
def _fit_line(matches: Array, stiffness: float, line: Array) -> None:
    """Fit offset, tempo and pitch by iteratively reweighted least squares.

    The weights fall off more sharply in each round, so a rough line is first drawn in and then ignores outliers.
    """
    origin = matches[0, SECONDS]
    for sharpness in (0.2, 0.6, 1.4):
        offset, tempo, pitch = line[OFFSET], line[TEMPO], line[PITCH]
        total = times = time_errors = squares = products = powers = hertz_errors = 0.0
        for i in range(len(matches)):
            time, hertz = matches[i, SECONDS] - origin, matches[i, _STORED_HERTZ]
            time_error = matches[i, _STORED_SECONDS] - offset - tempo * matches[i, SECONDS]
            hertz_error = matches[i, HERTZ] - pitch * hertz
            distance = 1 + sharpness * (
                time_error * time_error / _ERROR_SECONDS**2 + hertz_error * hertz_error / _ERROR_HERTZ**2
            )
            weight = matches[i, _WEIGHT] / (distance * math.sqrt(distance))
            total, times, time_errors = total + weight, times + weight * time, time_errors + weight * time_error
            squares, products = squares + weight * time * time, products + weight * time * time_error
            powers, hertz_errors = powers + weight * hertz * hertz, hertz_errors + weight * hertz * hertz_error
        spread = squares - times * times / total
        tempo_step = (products - times * time_errors / total) / (spread + _TEMPO_RIDGE * stiffness)
        line[OFFSET] = offset + time_errors / total - tempo_step * (times / total + origin)
        line[TEMPO], line[PITCH] = tempo + tempo_step, pitch + hertz_errors / (powers + _PITCH_RIDGE * stiffness)


@kernel
def _harmonic(ratio: float) -> bool:
    """Whether `ratio` is that of one of a note's first 16 harmonics to one of its first 8."""
    for number in range(1, 9):
        other = number * ratio
        if other < 16.5 and abs(other - math.floor(other + 0.5)) < _HARMONIC_TOLERANCE * other:
            return True
    return False


@kernel
def _sum_evidence(matches: Array, stored: int, band_matches: Array, segment: Array) -> None:
    """Fill in a segment from the matches of its line, which are in order of stored peak. The span has `stored` peaks.

    The segment is the run of stored peaks with the highest sum under the damaged model (Kadane's maximum subarray).
    Its support is that sum, or the clean model's sum over the same run if that is higher.
    """
    damaged_miss, clean_miss = math.log(1 - _DAMAGED_SURVIVAL), math.log(1 - _CLEAN_SURVIVAL)
    all_damaged, all_clean = stored * damaged_miss, stored * clean_miss
    damaged = clean = found = began = best = recent = moment = damaged_ratio = clean_ratio = agreement = 0.0
    first, previous, cuts = 0.0, -1.0, 1.0
    note_hertz, note_began = 1.0, -1e9
    segment[SUPPORT] = 0
    for i in range(len(matches)):
        row, seconds = matches[i, _ROW], (matches[i, _STORED_SECONDS] - segment[OFFSET]) / segment[TEMPO]
        time_error = matches[i, SECONDS] - seconds
        hertz_error = matches[i, HERTZ] - segment[PITCH] * matches[i, _STORED_HERTZ]
        distance = time_error * time_error / _ERROR_SECONDS**2 + hertz_error * hertz_error / _ERROR_HERTZ**2
        wide, narrow = 1 + distance, _CLEAN_ERROR + distance / _CLEAN_ERROR
        damaged_ratio += matches[i, _RATIO] / (wide * wide)
        clean_ratio += matches[i, _RATIO] / (narrow * narrow)
        agreement += matches[i, _WEIGHT] / (1 + distance * distance / 9)  # halved at 1.7 error scales
        if i + 1 < len(matches) and matches[i + 1, _ROW] == row:
            continue  # the matches of one stored peak are alternatives, so their likelihoods add up

        band = int(matches[i, _STORED_HERTZ] / BAND_HERTZ)
        recent = recent * math.exp((moment - seconds) / _MOMENT_SECONDS) if recent else 0.0
        # The last three factors normalise the t density of the error.
        chance = (1 + _SAME_FREQUENCY * band_matches[band]) * math.pi * _ERROR_SECONDS * _ERROR_HERTZ
        repeats = recent
        if seconds - note_began < _NOTE_START_SECONDS:
            repeats += _SAME_NOTE * _harmonic(matches[i, _STORED_HERTZ] / note_hertz)
        elif agreement > _MATCHED:
            note_hertz, note_began = matches[i, _STORED_HERTZ], seconds
        damaged_null = chance + damaged_ratio * _SAME_MOMENT * repeats
        clean_null = chance + clean_ratio * _CLEAN_SAME_MOMENT * repeats
        damaged_gain = math.log(1 + _DAMAGED_SURVIVAL * (damaged_ratio / damaged_null - 1))
        clean_gain = math.log(1 + _CLEAN_SURVIVAL * (clean_ratio / clean_null - 1))
        all_damaged, all_clean = all_damaged + damaged_gain - damaged_miss, all_clean + clean_gain - clean_miss

        # The stored peaks since the previous match are misses. A run that falls to zero starts afresh.
        damaged, clean = damaged + (row - previous - 1) * damaged_miss, clean + (row - previous - 1) * clean_miss
        if damaged <= 0:
            first, began, damaged, clean, found = row, seconds, 0.0, 0.0, 0.0
        damaged, clean, found = damaged + damaged_gain, clean + clean_gain, found + (agreement > _MATCHED)
        if damaged > best:
            best, cuts = damaged, (first + 1) * (stored - row)  # the number of runs that contain this one
            segment[FIRST], segment[LAST], segment[SHARE] = began, seconds, found / (row - first + 1)
            segment[SUPPORT] = damaged if damaged > clean else clean
        for near in range(band - 2, band + 3):
            band_matches[near] += agreement
        recent, moment, previous = recent + agreement, seconds, row
        damaged_ratio = clean_ratio = agreement = 0.0
    for i in range(len(matches)):
        band = int(matches[i, _STORED_HERTZ] / BAND_HERTZ)
        for near in range(band - 2, band + 3):
            band_matches[near] = 0
    whole, cut = all_damaged if all_damaged > all_clean else all_clean, segment[SUPPORT] - math.log(cuts)
    segment[EVIDENCE] = whole if whole > cut else cut
