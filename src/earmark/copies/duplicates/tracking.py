"""Extend a match between two recordings from one point, peak by peak, until it is lost.

A Kalman filter follows the offset and the tempo, so a tape that drifts stays in step. The extension ends by the X-drop
rule of sequence alignment: when the score has fallen a set amount under its best.
"""

from earmark.arrays import Array
from earmark.compiled import kernel
from earmark.copies.stored import FREQUENCY_STEP_HERTZ, TIME_STEP_SECONDS

# How far coding moves a peak, and the share of its frequency by which a tape's flutter may move it further.
_NEAR_SECONDS, _NEAR_HERTZ, _FLUTTER = 0.018, 2.5, 0.002
_PEAK_VARIANCE = 0.007**2  # of a surviving peak's time, in seconds squared
_TEMPO_VARIANCE = 0.01**2  # at the start, so the first second is within `_NEAR_SECONDS` of most changes of tempo
_DRIFT_VARIANCE = 0.0003**2  # that the tempo gains each second: a cassette deck's drift
_PITCH_MEMORY = 50  # matches over which the pitch is averaged
_MISS_COST = 0.15  # a match scores 1, so the score rises where over 13% match. By chance 1 to 5% do.
_MOST_NEAR = 24  # peaks that are looked at around one moment, which only a damaged table exceeds


@kernel
def follow(
    rows: Array, others: Array, time: float, other_time: float, pitch: float, drop: float, most: int, matches: Array
) -> float:
    """Match at most `most` of `rows` on each side of `time` with `others`, and give the score. Both are `peaks` rows.

    Times are in the table's units, and `pitch` is the others' frequency over the rows'. Unless `matches` is empty, it
    gets the row of `others` for each row that is matched.
    """
    begin, total = _first_from(rows, time), 0.0
    for step in (1, -1):
        row = kept = begin if step > 0 else begin - 1
        now, there, tempo, ratio = time * TIME_STEP_SECONDS, other_time * TIME_STEP_SECONDS, 1.0, pitch
        variance, covariance, tempo_variance = _PEAK_VARIANCE, 0.0, _TEMPO_VARIANCE
        score, best, count = 0.0, 0.0, 0
        while 0 <= row < len(rows) and abs(row - begin) <= most and score > best - drop:
            elapsed = rows[row]["time"] * TIME_STEP_SECONDS - now
            now, there = now + elapsed, there + tempo * elapsed
            variance += elapsed * (2 * covariance + elapsed * tempo_variance)
            covariance += elapsed * tempo_variance
            tempo_variance += abs(elapsed) * _DRIFT_VARIANCE
            frequency = rows[row]["frequency"] + 1.0
            reach = _NEAR_SECONDS + min(abs(variance) ** 0.5, 2 * _NEAR_SECONDS)
            other = _nearest(others, there, reach, frequency * ratio)
            if other < 0:
                score -= _MISS_COST
            else:
                surprise, spread = others[other]["time"] * TIME_STEP_SECONDS - there, variance + _PEAK_VARIANCE
                there, tempo = there + variance / spread * surprise, tempo + covariance / spread * surprise
                tempo_variance -= covariance * covariance / spread
                variance, covariance = variance * _PEAK_VARIANCE / spread, covariance * _PEAK_VARIANCE / spread
                count, score = count + 1, score + 1
                weight = min(frequency * FREQUENCY_STEP_HERTZ * _FLUTTER / _NEAR_HERTZ, 1.0) ** 2  # bass is imprecise
                ratio += (
                    weight * ((others[other]["frequency"] + 1.0) / frequency - ratio) / min(count + 1, _PITCH_MEMORY)
                )
                if len(matches):
                    matches[row] = other
                if score > best:
                    best, kept = score, row + step
            row += step
        while len(matches) and row != kept:  # the matches past the best score are chance
            row -= step
            matches[row] = -1
        total += best
    return total


@kernel
def _nearest(rows: Array, seconds: float, reach: float, frequency: float) -> int:
    """The row that is nearest to that frequency, within `reach` seconds. -1 if none is near."""
    first = _first_from(rows, (seconds - reach) / TIME_STEP_SECONDS)
    found, least = -1, _NEAR_HERTZ / FREQUENCY_STEP_HERTZ + _FLUTTER * frequency
    for row in range(first, min(first + _MOST_NEAR, len(rows))):
        if rows[row]["time"] * TIME_STEP_SECONDS > seconds + reach:
            break
        distance = abs(float(rows[row]["frequency"]) + 1.0 - frequency)
        if distance < least:
            found, least = row, distance
    return found


@kernel
def _first_from(rows: Array, time: float) -> int:
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle]["time"] < time else (low, middle)
    return low
