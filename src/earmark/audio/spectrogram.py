"""Power spectra of windowed frames, by an FFT that transforms a frame in each SIMD lane.

That is several times as fast as NumPy's FFT with the windowing and squaring around it.
"""

from functools import cache

import numpy as np

from earmark.arrays import Floats, Integers
from earmark.compiled import kernel
from earmark.lanes import LANES, aligned, broadcast, load, store, transpose

_SMALLEST_SIZE = 32  # half of it must fill the widest lanes


def spectrogram(samples: Floats, window: Floats, hop: int, size: int) -> Floats:
    """Power spectra of each whole window that starts at a multiple of `hop`: (windows, size // 2 + 1).

    `size` is a power of two. Each window's mean is taken out first, so that a DC offset changes nothing.
    """
    if size.bit_count() != 1 or size < max(len(window), _SMALLEST_SIZE):
        raise ValueError(f"a window of {len(window)} samples cannot have a spectrum of size {size}")
    count = max((len(samples) - len(window)) // hop + 1, 0)
    power = np.empty((count + -count % LANES, size // 2 + 1), np.float32)
    # Rows of a power of two would all fall into one set of the cache.
    frames, columns, squares = aligned(LANES, size + LANES), aligned(size, LANES), aligned(size // 2 + 1, LANES)
    samples = np.ascontiguousarray(samples, np.float32)
    _transform_windows(samples, window * np.float32(0.5), hop, count, *_tables(size), frames, columns, squares, power)
    return power[:count]


@cache
def _tables(size: int) -> tuple[Floats, Integers]:
    """The twiddle factors as (cosine, sine), and the bit-reversed order of half the size."""
    order = np.zeros(1, np.int64)
    while len(order) < size // 2:
        order = np.concatenate([2 * order, 2 * order + 1])
    return np.exp(-2j * np.pi * np.arange(size // 2) / size).astype(np.complex64).view(np.float32), order


@kernel
def _transform_windows(
    samples: Floats,
    window: Floats,
    hop: int,
    count: int,
    twiddles: Floats,
    order: Integers,
    frames: Floats,
    columns: Floats,
    squares: Floats,
    power: Floats,
) -> None:
    half = len(order)
    for first in range(0, count, LANES):
        _cut_windows(samples[first * hop :], window, hop, frames[: count - first])
        for sample in range(0, 2 * half, LANES):
            transpose(frames, sample, columns, sample * LANES)
        _transform(columns, twiddles)
        _square_bins(columns, twiddles, order, squares)
        for line in range(0, half, LANES):
            transpose(squares, line * LANES, power, first * (half + 1) + line)
        for lane in range(LANES):
            power[first + lane, half] = squares[half, lane]


@kernel
def _cut_windows(samples: Floats, window: Floats, hop: int, frames: Floats) -> None:
    width = len(window)
    for row in range(len(frames)):
        source, frame = samples[row * hop : row * hop + width], frames[row]
        origin, total = source[0], np.float32(0)
        for i in range(width):
            total += source[i] - origin
        mean = origin + total / np.float32(width)
        for i in range(width):
            frame[i] = (source[i] - mean) * window[i]


@kernel
def _transform(columns: Floats, twiddles: Floats) -> None:
    """A radix-2 FFT by decimation in frequency, in place. Each pair of rows is one complex sample."""
    span, step = columns.size // 2, 4
    while span >= 2 * LANES:
        for group in range(0, columns.size, 2 * span):
            for k in range(span // (2 * LANES)):
                cosine, sine = broadcast(twiddles, k * step), broadcast(twiddles, k * step + 1)
                low = group + k * 2 * LANES
                real, imaginary = load(columns, low), load(columns, low + LANES)
                far_real, far_imaginary = load(columns, low + span), load(columns, low + span + LANES)
                store(columns, low, real + far_real)
                store(columns, low + LANES, imaginary + far_imaginary)
                real, imaginary = real - far_real, imaginary - far_imaginary
                store(columns, low + span, real * cosine - imaginary * sine)
                store(columns, low + span + LANES, real * sine + imaginary * cosine)
        span, step = span // 2, 2 * step


@kernel
def _square_bins(columns: Floats, twiddles: Floats, order: Integers, squares: Floats) -> None:
    """Untangle the spectra of the even and the odd samples into twice the real frame's, and square its magnitudes."""
    half = len(order)
    for k in range(half // 2 + 1):
        own, mirror = order[k] * 2 * LANES, order[(half - k) & (half - 1)] * 2 * LANES
        a, b = load(columns, own), load(columns, own + LANES)
        c, d = load(columns, mirror), load(columns, mirror + LANES)
        cosine, sine = broadcast(twiddles, 2 * k), broadcast(twiddles, 2 * k + 1)
        odd_real, odd_imaginary = (b + d) * cosine - (c - a) * sine, (b + d) * sine + (c - a) * cosine
        real, imaginary = a + c + odd_real, b - d + odd_imaginary
        store(squares, k * LANES, real * real + imaginary * imaginary)
        real, imaginary = a + c - odd_real, b - d - odd_imaginary
        store(squares, (half - k) * LANES, real * real + imaginary * imaginary)
