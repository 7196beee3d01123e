"""What two versions of a recording are compared by: band levels, stereo width, long-term spectrum and waveform.

They are measured in one pass over the file, at its own rate, on the 20 ms frames of the library's tables. For a file
that is out of reach, a coarser stand-in comes from its stored MFCC.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import soxr

from earmark.arrays import Array, Flags, Floats
from earmark.audio.downmix import Downmix
from earmark.audio.sources import Piece
from earmark.audio.spectrogram import spectrogram
from earmark.copies.duplicates.alignment import moving_sum
from earmark.features.banks import cosines, triangles
from earmark.features.blocks import HOP_SECONDS
from earmark.features.cepstra import COEFFICIENTS, MFCC_BANDS
from earmark.features.measured import decibels
from earmark.features.stored import decoded

FRAME_RATE = round(1 / HOP_SECONDS)
WAVEFORM_RATE = 8000
# Bands are evenly spaced in mels, and reach past any sample rate's limit. The narrowest is four bins from centre to
# centre. The long-term spectrum has finer *cells*, from 50 Hz wide in the bass to 370 Hz at 16 kHz.
BAND_EDGES_HERTZ = 700 * np.expm1(0.085 * np.arange(74)) + 10
CELL_EDGES_HERTZ = 2500 * np.expm1(0.02 * np.arange(250))
_WINDOW_FRAMES = 3.2  # long enough for levels to be interpolated between frames, and shorter than a syllable
_BLOCK_FRAMES = 250  # are transformed at a time
_TROUGHS_A_FRAME = 2  # a dropout of 20 ms holds one of these pieces wholly
# Silence is anything under this density in dB a hertz, which is just over the dither of 16-bit audio. A very quiet
# recording has its floor this far under its loudest frame instead.
_FLOOR_DB, _FLOOR_UNDER_LOUDEST_DB = -132.0, 112.0
_CLIFF_DB, _CLIFF_CELLS = 15.0, 4  # a fall of so much within a tenth of an octave, for good, is a filter's
_LOWEST_CUTOFF_HERTZ = 3000.0  # under this it is more likely the last partial of a note
_CLIPPED_LEVEL = 0.9999  # of a block's peak. Two samples in a row at this level are a flat top.
_LEAST_UNCLIPPED = 0.1  # of a block's frames. With fewer, its spectrum is taken from all of them.
_STORED_BAND_HERTZ = 300.0  # the mean width of the MFCC's bands


@dataclass(frozen=True)
class Spectra:
    """Levels are in dB relative to full scale."""

    levels: Array
    """Of the mono mix: (frames, bands)."""
    floors: Floats
    """The level of silence in each band."""
    troughs: Floats
    """The level of the quietest 10 ms of each frame."""
    widths: Floats
    """For each frame, the part of its power that no panning of one signal explains. Very low for mono."""
    cells: Floats
    """The mean density in each cell, and no less than that of silence."""
    unclipped_cells: Floats
    """The same without the frames that are clipped, whose distortion reaches beyond the music's own band."""
    clipped_share: float
    """Of the frames."""
    floor: float
    """The density of silence."""
    bits: int
    """The resolution that the samples use: 8, 16, or 24 for any finer one."""
    waveform: Array
    """The mono mix at `WAVEFORM_RATE`, for the null test. It is empty for a stand-in."""

    @property
    def cutoff_hertz(self) -> float:
        """Where an encoder's low-pass filter or the sample rate ends the spectrum. Infinite if it is not known."""
        if len(self.cells) <= _CLIFF_CELLS:
            return np.inf
        later = np.maximum.accumulate(self.cells[::-1])[::-1]
        cliffs = np.flatnonzero(self.cells[:-_CLIFF_CELLS] > later[_CLIFF_CELLS:] + _CLIFF_DB)
        cliffs = cliffs[CELL_EDGES_HERTZ[cliffs] > _LOWEST_CUTOFF_HERTZ]
        return float(CELL_EDGES_HERTZ[cliffs[-1] if len(cliffs) else len(self.cells)])


def measure(chunks: Iterable[Floats], rate: int, pitch: float) -> Spectra:
    """From stereo chunks of shape (length, 2), at a multiple of `FRAME_RATE`.

    Frequencies are divided by `pitch`, so that the bands of a faster copy hold the same partials.
    """
    hop = rate // FRAME_RATE
    window = np.hanning(2 * round(_WINDOW_FRAMES * hop / 2)).astype(np.float32) ** 1.5  # Hann, with less far leakage
    size, margin = 1 << (len(window) - 1).bit_length(), (len(window) - hop + 1) // 2
    hertz, scale = np.fft.rfftfreq(size, 1 / rate) / pitch, 2 / (size * float(window @ window))
    edges = BAND_EDGES_HERTZ[: np.searchsorted(BAND_EDGES_HERTZ, hertz[-1]) + 1]
    bank, totals, bits = triangles(edges, hertz) * np.float32(scale), np.zeros((2, len(hertz))), 8
    levels, troughs, widths, waveform, clipped = [], [], [], [], []
    downmix, resampler = Downmix(), soxr.ResampleStream(rate, WAVEFORM_RATE, 1, quality="MQ")
    for block in _blocks(chunks, hop, margin):
        mono = downmix(Piece(block, rate))
        count = (len(mono) - 2 * margin) // hop
        power = spectrogram(mono, window, hop, size)[:count]
        waveform.append(_half_precision(resampler.resample_chunk(mono[margin : margin + count * hop])))
        levels.append(decibels(power @ bank).astype(np.float16))
        frames = block[:, margin : margin + count * hop].reshape(2, count, hop)
        pieces = frames[:, :, : hop - hop % _TROUGHS_A_FRAME].reshape(2, count, _TROUGHS_A_FRAME, -1)
        troughs.append(decibels(np.einsum("cfps,cfps->fp", pieces, pieces).min(axis=1) / (2 * pieces.shape[3])))
        widths.append(_widths(frames))
        clipped.append(_clipped(frames))
        is_clean = moving_sum(clipped[-1], 5) == 0  # a window spans the frames beside its own
        is_clean |= is_clean.mean() < _LEAST_UNCLIPPED
        totals += [power.sum(axis=0), power[is_clean].mean(axis=0) * count]
        while bits < 24 and np.modf(block[:, ::7] * np.float32(2 ** (bits - 1)))[0].any():
            bits += 8
    joined = np.concatenate(levels)
    floor = _floor(joined)
    cell = np.searchsorted(CELL_EDGES_HERTZ, hertz, "right") - 1
    cells = np.array([np.bincount(cell, total) for total in totals]) / np.maximum(np.bincount(cell), 1)
    cells *= scale / (len(joined) * hertz[1])
    floors = (floor + 10 * np.log10((edges[2:] - edges[:-2]) / 2)).astype(np.float32)
    densities = np.maximum(10 * np.log10(cells + 1e-30), floor).astype(np.float32)
    waveform.append(_half_precision(resampler.resample_chunk(np.zeros(0, np.float32), last=True)))
    return Spectra(
        levels=joined,
        floors=floors,
        troughs=np.concatenate(troughs),
        widths=np.concatenate(widths),
        cells=densities[0],
        unclipped_cells=densities.min(axis=0),
        clipped_share=float(np.concatenate(clipped).mean()),
        floor=floor,
        bits=bits,
        waveform=np.concatenate(waveform),
    )


def from_frames(frames: Array) -> Spectra:
    """From rows of the `frames` table. It knows nothing above 4 kHz, nor of stereo."""
    energy = decoded(frames, "energy")
    shape = decoded(frames, "mfcc") @ cosines(MFCC_BANDS, COEFFICIENTS).T * np.float32(10 / np.log(10))
    levels = energy + shape - decibels((10 ** (shape / 10)).sum(axis=1, keepdims=True))
    floor = _floor(levels)
    floors = np.full(MFCC_BANDS, floor + 10 * np.log10(_STORED_BAND_HERTZ), np.float32)
    mono, nothing = np.full(len(frames), -np.inf, np.float32), np.empty(0, np.float32)
    return Spectra(levels.astype(np.float16), floors, energy[:, 0], mono, nothing, nothing, 0.0, floor, 16, nothing)


def _floor(levels: Array) -> float:
    return min(_FLOOR_DB, float(levels.max()) - _FLOOR_UNDER_LOUDEST_DB)


def _blocks(chunks: Iterable[Floats], hop: int, margin: int) -> Iterator[Floats]:
    """Whole frames with a margin on each side, as (2, length). Beyond its ends the sound keeps its last value."""
    held: list[Floats] = []
    for chunk in chunks:
        held += [chunk.T] if held else [np.repeat(chunk.T[:, :1], margin, axis=1), chunk.T]
        if (count := (sum(piece.shape[1] for piece in held) - 2 * margin) // hop) > _BLOCK_FRAMES:
            samples = np.ascontiguousarray(np.concatenate(held, axis=1))
            yield samples[:, : (count - 1) * hop + 2 * margin]
            held = [samples[:, (count - 1) * hop :]]
    yield np.ascontiguousarray(np.concatenate([*held, np.repeat(held[-1][:, -1:], margin + hop - 1, axis=1)], axis=1))


def _half_precision(samples: Floats) -> Array:
    """The rounding error is 66 dB down. A file of floats may be scaled beyond the type's range."""
    most = np.finfo(np.float16).max
    return np.asarray(samples.clip(-most, most), np.float16)


def _clipped(frames: Floats) -> Flags:
    """The frames in which a channel stays at the block's peak for two samples. `frames` is (2, frames, samples)."""
    sizes = np.abs(frames)
    at_peak = sizes > _CLIPPED_LEVEL * sizes.max(initial=0)
    return np.asarray((at_peak[:, :, 1:] & at_peak[:, :, :-1]).any(axis=(0, 2)))


def _widths(frames: Floats) -> Floats:
    """The smaller eigenvalue of each frame's covariance of the two channels, over their sum."""
    (left, both), (_, right) = np.einsum("afs,bfs->abf", frames, frames).astype(np.float64)
    power = left + right + 1e-30
    return decibels(np.maximum(0.5 - np.hypot((left - right) / 2, both) / power, 0) * (power > 1e-29))
