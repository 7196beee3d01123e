"""From a window to the whole event that it lies in, by region growing.

An event takes in the windows around it that are loud enough and sound like it, across pauses of up to a second. So a
bout of barks is one event, and so is an hour of rain. Its edges are then placed to the step, at its onset and where
it has died away.
"""

import numpy as np

from earmark.arrays import Array, Flags, Floats, Integers, read_only
from earmark.compiled import kernel
from earmark.features.windows.inputs import WINDOW_STEPS
from earmark.features.windows.stored import DIMENSIONS, LENGTH, LOUDNESS, VALUES
from earmark.storage.parts import Table

PAUSE_WINDOWS = 4  # the longest pause inside an event: a clock's ticks still belong together
ALIKE = 0.6  # the least cosine of a window with its event
# Loudness halves with every 10 dB.
_LOUD = 0.3  # of the event's loudest window: 17 dB under it, a window no longer keeps the event going
_AUDIBLE = 0.06  # of its loudest step: a decay ends 40 dB down at the latest
_FALLING = 1.6  # or when it will not fall by this factor, 7 dB, within the next second
_RISING = 1.5  # or when another sound begins
_SECOND_STEPS = 25


class EventFinder:
    """The events of one part. No two overlap. Steps are counted through the part's `windows` table, six to a row."""

    def __init__(self, table: Table) -> None:
        self._rows, self._offsets = read_only(table.rows), read_only(table.offsets)
        self._claimed = np.zeros(len(table.rows), np.bool_)

    def around(self, spans: Integers, pauses: Integers) -> tuple[Integers, Flags]:
        """The event around each of these (start, stop), and whether it ended before it met another of them.

        Each may cross pauses of as many windows as its entry in `pauses`.
        """
        windows = np.column_stack([spans[:, 0] // WINDOW_STEPS, -(-spans[:, 1] // WINDOW_STEPS), pauses])
        for low, high, _ in windows.tolist():
            self._claimed[low:high] = True
        found = self._find(windows, given=True, most=len(spans))
        return found[:, :2], found[:, 4] == 0

    def from_seeds(self, seeds: Integers, most: int) -> Integers:
        """Up to `most` further events, each grown from the first of these windows that is free.

        Each is its start, its stop, the step that it grew from, and the number of its seed.
        """
        windows = np.column_stack([seeds, seeds + 1, np.full_like(seeds, PAUSE_WINDOWS)])
        return self._find(windows, given=False, most=most)[:, :4]

    def _find(self, windows: Integers, *, given: bool, most: int) -> Integers:
        found = np.zeros((most, 5), np.int64)
        return found[: _grow_events(self._rows, self._offsets, VALUES, windows, given, self._claimed, found)]


@kernel
def _grow_events(
    rows: Array, offsets: Integers, values: Floats, windows: Integers, given: bool, claimed: Flags, found: Integers
) -> int:
    count, total = 0, np.zeros(DIMENSIONS, np.float32)
    for number in range(len(windows)):
        low, high, pause = windows[number, 0], windows[number, 1], windows[number, 2]
        if count == len(found):
            break
        if not given and (claimed[low] or _weight(rows, values, low) == 0):
            continue
        slot = np.searchsorted(offsets, low, side="right") - 1
        first, last = offsets[slot], offsets[slot + 1]
        if not given:
            low = _summit(rows, values, claimed, low, first, last, total)
            high = low + 1
        seed, peak = low, np.float32(0)
        total[:] = 0
        for window in range(low, high):
            peak = max(peak, _add(rows, values, window, total))
        met = False
        for way in (1, -1, 1):  # once more to the right, now that more of the event is known
            window, missed = high if way > 0 else low - 1, 0
            while first <= window < last and missed <= pause:
                belongs = _weight(rows, values, window) >= _LOUD * peak and _cosine(rows[window], total) >= ALIKE
                if claimed[window]:
                    met = met or bool(belongs)
                    break
                if belongs:
                    peak, missed = max(peak, _add(rows, values, window, total)), 0
                    low, high = min(low, window), max(high, window + 1)
                else:
                    missed += 1
                window += way
        for side in range(2):
            found[count, side] = side + _edge(rows, values, claimed, low, high, offsets[slot + side], 2 * side - 1)
        start, stop = found[count, 0], found[count, 1]
        low, high = min(low, start // WINDOW_STEPS), max(high, -(-stop // WINDOW_STEPS))
        # The network hears past a window's ends, so the quiet beside an event would pass for more of its kind.
        for _ in range(PAUSE_WINDOWS):
            low -= low > first and _weight(rows, values, low - 1) < _LOUD * peak
            high += high < last and _weight(rows, values, high) < _LOUD * peak
        claimed[low:high] = True
        found[count, 2], found[count, 3], found[count, 4] = seed * WINDOW_STEPS, number, met
        count += 1
    return count


@kernel
def _summit(rows: Array, values: Floats, claimed: Flags, window: int, first: int, last: int, own: Floats) -> int:
    """A window next to a much louder one of its kind is only the fringe of that one's event. `own` is scratch."""
    own[:] = 0
    _add(rows, values, window, own)
    while True:
        best, least = window, _weight(rows, values, window) * np.float32(2)
        for near in range(max(window - 2, first), min(window + 3, last)):
            if not claimed[near] and _weight(rows, values, near) > least and _cosine(rows[near], own) >= ALIKE:
                best, least = near, _weight(rows, values, near)
        if best == window:
            return window
        window = best


@kernel
def _edge(rows: Array, values: Floats, claimed: Flags, low: int, high: int, bound: int, way: int) -> int:
    """The outermost step of the event in windows `low:high`: its last for `way` 1, and its first for -1."""
    peak = np.float32(0)
    for step in range(low * WINDOW_STEPS, high * WINDOW_STEPS):
        peak = max(peak, _step_loudness(rows, values, step))
    step = high * WINDOW_STEPS - 1 if way > 0 else low * WINDOW_STEPS
    while _step_loudness(rows, values, step) < _LOUD * peak:
        step -= way
    end = bound * WINDOW_STEPS - (way < 0)
    lowest = _step_loudness(rows, values, step)
    while step + way != end:
        window = (step + way) // WINDOW_STEPS
        if claimed[window] and not low <= window < high:
            break
        here, floor = _step_loudness(rows, values, step + way), np.float32(np.inf)
        for ahead in range(1, _SECOND_STEPS):
            if step + way * ahead == end:
                floor = np.float32(0) if ahead < WINDOW_STEPS else floor
                break
            floor = min(floor, _smoothed(rows, values, step + way * ahead, way, end))
        if here < _AUDIBLE * peak or here < _FALLING * floor or here > _RISING * lowest:
            break
        step, lowest = step + way, min(lowest, here)
    return step


@kernel
def _smoothed(rows: Array, values: Floats, step: int, way: int, end: int) -> np.float32:
    """The greater of a step's loudness and the next one's, since a background's flickers."""
    return max(_step_loudness(rows, values, step), _step_loudness(rows, values, step + way * (step + way != end)))


@kernel
def _step_loudness(rows: Array, values: Floats, step: int) -> np.float32:
    return np.float32(values[rows[step // WINDOW_STEPS, LOUDNESS + step % WINDOW_STEPS]])


@kernel
def _weight(rows: Array, values: Floats, window: int) -> np.float32:
    total = np.float32(0)
    for step in range(WINDOW_STEPS):
        total += values[rows[window, LOUDNESS + step]]
    return np.float32(total * values[rows[window, LENGTH]])


@kernel
def _add(rows: Array, values: Floats, window: int, total: Floats) -> np.float32:
    """Add a window to a sum of windows, and give its weight."""
    weight = _weight(rows, values, window)
    for k in range(DIMENSIONS):
        total[k] += weight * np.float32(rows[window, k])
    return weight


@kernel
def _cosine(row: Array, total: Floats) -> np.float32:
    product = own = other = np.float32(1e-30)
    for k in range(DIMENSIONS):
        value = np.float32(row[k])
        product, own, other = product + value * total[k], own + value * value, other + total[k] * total[k]
    return np.float32(product / (np.sqrt(own) * np.sqrt(other)))
