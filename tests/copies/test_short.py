"""The comparison of a short clip's MFCC against its plain twin."""

import math

import numpy as np
import pytest

from earmark.analysis import analyse
from earmark.copies.short import compare_frames
from earmark.features.stored import decoded
from earmark.library.copies import CLIP
from tests.copies.parts import as_mp3, part_of
from tests.sounds import RATE, cut, music

SONG = music(4, seed=3)


def plain_evidence(cepstra, stored, shift):
    total, compared = 0.0, 0
    for frame, theirs in enumerate(stored):
        phase = 8 * frame - shift
        if 0 <= phase < len(cepstra) and cepstra[phase, 12] > 0 and total >= -10:
            gain = 5 * math.log(cepstra[phase, 12] / (np.mean((theirs - cepstra[phase, :12]) ** 2) + 0.01))
            total, compared = total + max(gain, 0 if compared < 3 else -4), compared + 1
    return total


@pytest.mark.parametrize("start", [0, 1.2345, 3.6])
def test_offsets_and_evidence_equal_the_plain_ones(start):
    """The clip begins with silence, so it also reaches past the recording's start."""
    frames = part_of(music(1, seed=4), SONG).tables["frames"]
    clip = as_mp3(np.pad(cut(SONG, start, start + 0.4), RATE // 10))
    cepstra, offsets = analyse([clip], (CLIP,)).tables["clip_cepstra"], start - 0.1 + np.array([0, 0.03, -0.02, 1, -9])
    found, evidence = compare_frames(cepstra, frames, np.ones(len(offsets), np.int64), offsets)
    for offset, refined, nats in zip(offsets, found, evidence, strict=True):
        shifts = round(offset / 0.0025) + np.arange(-14, 15)
        expected = [plain_evidence(cepstra, decoded(frames[1], "mfcc"), shift) for shift in shifts]
        assert nats == pytest.approx(max(*expected, 0), abs=0.01)
        assert refined == pytest.approx(0.0025 * shifts[np.argmax(expected) if nats else 14])
    assert evidence[0] > 20
