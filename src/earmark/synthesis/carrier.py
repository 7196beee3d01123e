"""Words as they sound inside a sentence, where they are shorter and have no falling intonation.

They are spoken in a carrier phrase, and then cut out of it where they align with a take of the words alone.
"""

import numpy as np
import soxr

from earmark.arrays import Floats
from earmark.audio import RATE
from earmark.features.blocks import STEP_SECONDS, blocks
from earmark.features.voice import is_pause, voice_codes, voice_vectors
from earmark.perception import dtw
from earmark.perception.stages import ROUGH_WEIGHTS

BEFORE, AFTER = "sˈeɪ ", " təmˈiː"  # noqa: RUF001
"""The phonemes of "say ... to me". They are cut off again, so they serve for any language."""


def cut_out(carried: Floats, alone: Floats, rate: int) -> Floats:
    """The samples of `carried` that say what `alone` says."""
    sentence, words = (
        np.concatenate([voice_codes(block)[block.core_steps] for block in blocks([soxr.resample(take, rate, RATE)])])
        for take in (carried, alone)
    )
    spoken = words if is_pause(words).all() else words[~is_pause(words)]
    rows, offsets = voice_vectors(sentence), np.array([0, len(sentence)])
    found = dtw.locate(voice_vectors(spoken), rows, offsets, slack=len(rows), weights=ROUGH_WEIGHTS, squared=True)
    return carried[round(found.starts[0] * STEP_SECONDS * rate) : round(found.stops[0] * STEP_SECONDS * rate)]
