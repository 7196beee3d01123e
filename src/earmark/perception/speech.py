"""Whether a sound is speech, for the choice of a model."""

import numpy as np

from earmark.features.blocks import STEP_FRAMES, STEP_SECONDS
from earmark.features.stretches import Stretches
from earmark.features.voice import speech_share, voice_vectors

_LEAST_GLIDE = 0.1  # semitones a frame
_LEAST_SPREAD = ([0.1, 0.5], [0.3, 0.62])  # by the seconds of loud sound: a short word may hold only one vowel


def is_speech(sound: Stretches) -> bool:
    """The voice network hears speech in it, and it moves as speech does.

    Moment by moment, a sung vowel or a reed's note can pass for speech. But it keeps to one vowel, or to one pitch.
    """
    if speech_share(sound.tables["voice"]) <= 0.5:
        return False
    weights, vectors = sound["loudness"][::STEP_FRAMES, 0] ** 2, voice_vectors(sound.tables["voice"])
    spread = max(1 - float(np.sum(np.average(vectors, axis=0, weights=weights) ** 2)), 0) ** 0.5
    pitch = sound["pitch"][:, 0]
    glides = np.minimum(np.abs(np.diff(pitch)), 1)[(pitch[1:] > 0) & (pitch[:-1] > 0)]
    steady = len(glides) > 0 and glides.mean() < _LEAST_GLIDE
    return bool(spread > np.interp(weights.sum() * STEP_SECONDS, *_LEAST_SPREAD) and not steady)
