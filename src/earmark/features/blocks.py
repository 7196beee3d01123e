"""Cut a stream of samples into blocks of frames, each with the spectra that all features share.

Sound is 16 kHz mono. Frame `i` stands for the 20 ms from `i * HOP`, and every window is centred on those 20 ms. Slow
features have one row for each *step* of two frames, so a sound always has an even number of frames.

A block carries a margin of its neighbours' frames. A feature that looks no further than the margin is a pure function
of the block, and comes out the same however the stream was cut.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats, Integers
from earmark.audio import RATE
from earmark.audio.treble import Treble
from earmark.cores import cached_property

HOP = 320
HOP_SECONDS = HOP / RATE
STEP_FRAMES = 2
STEP_SECONDS = STEP_FRAMES * HOP_SECONDS
WINDOW = 480
SPECTRUM_SIZE = 512
FINE_WINDOW = 2048
PRE_EMPHASIS = 0.97
MARGIN_FRAMES = 32
BLOCK_FRAMES = 1500
PADDING = FINE_WINDOW // 2

HERTZ = np.fft.rfftfreq(SPECTRUM_SIZE, 1 / RATE)
FINE_HERTZ = np.fft.rfftfreq(FINE_WINDOW, 1 / RATE)
HAMMING = np.hamming(WINDOW).astype(np.float32)
_HANN = np.hanning(FINE_WINDOW + 1)[:-1].astype(np.float32)
_DE_EMPHASIS = (np.abs(1 - PRE_EMPHASIS * np.exp(-2j * np.pi * HERTZ / RATE)) ** -2).astype(np.float32)


@dataclass(frozen=True)
class Block:
    """Consecutive frames of one sound. Arrays have a row for every frame (or step), the margins included."""

    samples: Floats
    """The frames' samples, and `PADDING` more on each side."""
    first: int
    """The number of row 0 among the frames of the whole sound."""
    core: slice
    """The rows that belong to this block and to no other."""
    sound_samples: int
    """How many samples of the sound lie before the end of the core."""
    treble: Floats
    """The mean square in each band of `audio.treble`, which lie above what the samples hold: (frames, 9)."""

    def __len__(self) -> int:
        return (len(self.samples) - 2 * PADDING) // HOP

    @property
    def is_last(self) -> bool:
        """Only a sound's last block has no margin after its core."""
        return bool(self.core.stop == len(self))

    @property
    def core_steps(self) -> slice:
        """`core`, for an array with one row a step."""
        return slice(self.core.start // STEP_FRAMES, self.core.stop // STEP_FRAMES)

    @property
    def bounds(self) -> Integers:
        """Offsets that part the sound's own frames from the empty one that may fill its last step."""
        own = -(-self.sound_samples // HOP) - self.first if self.is_last else len(self)
        return np.array([0, own, len(self)])

    def around_frames(self, width: int) -> Floats:
        """The samples from the start of the first frame's window of `width` to the end of the last one's."""
        begin = PADDING + (HOP - width) // 2
        return self.samples[begin : begin + (len(self) - 1) * HOP + width]

    @cached_property
    def emphasised(self) -> Floats:
        """Power spectra at `HERTZ` of 30 ms Hamming frames after pre-emphasis: (frames, 257)."""
        from earmark.audio.spectrogram import spectrogram  # it loads Numba, which stored tables do not need

        samples = self.around_frames(WINDOW + 2)
        return spectrogram(samples[1:-1] - np.float32(PRE_EMPHASIS) * samples[:-2], HAMMING, HOP, SPECTRUM_SIZE)

    @cached_property
    def power(self) -> Floats:
        """`emphasised` with the pre-emphasis divided out again: (frames, 257)."""
        return self.emphasised * _DE_EMPHASIS

    @cached_property
    def fine(self) -> Floats:
        """Power spectra at `FINE_HERTZ` of 128 ms Hann windows, each centred on a step: (steps, 1025)."""
        from earmark.audio.spectrogram import spectrogram

        hop = STEP_FRAMES * HOP
        return spectrogram(self.samples[hop // 2 : -hop // 2], _HANN, hop, FINE_WINDOW)


def blocks(chunks: Iterable[Floats], *, frames: int = BLOCK_FRAMES, treble: Treble | None = None) -> Iterator[Block]:
    """Blocks with a core of `frames` (an even number), from chunks of samples of any size, in flat memory.

    `treble` is that of the `Decoder` from which the chunks come. Without it, the sound is taken to have none.
    """
    treble = treble or Treble()
    held: list[Floats] = []  # from PADDING before frame `first`
    first = done = total = 0
    for chunk in chunks:
        if len(chunk) == 0:
            continue
        # Beyond its ends a sound keeps its last value: zeros would turn a cut, or a DC offset, into a click.
        held += [chunk] if total else [np.full(PADDING, chunk[0]), chunk]
        total += len(chunk)
        while total >= (done + frames + MARGIN_FRAMES) * HOP + PADDING:
            samples = held[0] if len(held) == 1 else np.concatenate(held, dtype=np.float32)
            size = (done + frames + MARGIN_FRAMES - first) * HOP + 2 * PADDING
            core, above = slice(done - first, done - first + frames), treble.rows(first, done + frames + MARGIN_FRAMES)
            yield Block(samples[:size], first, core, (done + frames) * HOP, above)
            done += frames
            following = max(done - MARGIN_FRAMES, 0)
            held, first = [samples[(following - first) * HOP :]], following
    if total:
        count = -(-total // (STEP_FRAMES * HOP)) * STEP_FRAMES
        samples = np.concatenate([*held, np.full(count * HOP + PADDING - total, held[-1][-1])], dtype=np.float32)
        yield Block(samples, first, slice(done - first, count - first), total, treble.rows(first, count))
