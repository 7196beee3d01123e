"""Cutting a passage out of a recording, to keep or to hear."""

from typing import BinaryIO

import numpy as np
import soundfile

from earmark.audio import PathName
from earmark.audio.decoder import Decoder


def write_excerpt(path: PathName, start: float, end: float, file: BinaryIO) -> None:
    """Write those seconds of `path` to a seekable `file`: a WAV with the recording's own rate and channels.

    16-bit sound stays 16-bit, and all else becomes 24-bit.
    """
    decoder = Decoder(path, start=start, end=end, rate=None)
    chunks = decoder.in_channels()
    first = next(chunks)
    depth = "PCM_16" if decoder.facts.codec.startswith("pcm_s16") else "PCM_24"
    with soundfile.SoundFile(file, "w", decoder.facts.rate, first.shape[1], depth, format="WAV") as wave:
        wave.write(np.clip(first, -1, 1))
        for chunk in chunks:
            wave.write(np.clip(chunk, -1, 1))
