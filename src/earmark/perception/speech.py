"""Whether a sound is speech, for the choice of a model, and which part of it is."""

import numpy as np

from earmark.features.blocks import STEP_FRAMES, STEP_SECONDS
from earmark.features.stretches import Stretches
from earmark.features.voice import is_pause, is_spoken, speech_share, voice_vectors
from earmark.features.windows.stored import loudness_of

_LEAST_GLIDE = 0.1  # semitones a frame
_HIGHEST_PITCH = 39  # semitones above 48 Hz, or 460 Hz: above a small child's speaking voice
_LEAST_SPREAD = ([0.1, 0.5], [0.3, 0.62])  # by the seconds of loud sound: a short word may hold only one vowel
_ABOVE_ROOM_DB = 4
_BACKGROUND_PERCENTILES, _STEADY_DB = (5, 30), 2  # a decay passes through more than this in a quarter of a clip
_STANDS_OUT = 2  # times the background's loudness: 10 dB
_SPARE_STEPS = 2  # stay beyond the last spoken step, for a weak consonant


def is_speech(sound: Stretches) -> bool:
    """The voice network hears speech in it, and it moves as speech does.

    Moment by moment, a sung vowel or a reed's note can pass for speech. But it keeps to one vowel, or to one pitch.
    A yelp or a baby's cry moves as speech does, but lies too high.
    """
    if speech_share(sound.tables["voice"]) <= 0.5:
        return False
    weights, vectors = sound["loudness"][::STEP_FRAMES, 0] ** 2, voice_vectors(sound.tables["voice"])
    spread = max(1 - float(np.sum(np.average(vectors, axis=0, weights=weights) ** 2)), 0) ** 0.5
    pitch = sound["pitch"][:, 0]
    glides = np.minimum(np.abs(np.diff(pitch)), 1)[(pitch[1:] > 0) & (pitch[:-1] > 0)]
    steady = len(glides) > 0 and glides.mean() < _LEAST_GLIDE
    shrill = 3 * np.sum(pitch > _HIGHEST_PITCH) > 2 * np.sum(pitch > 0) > len(pitch) / 4
    return bool(spread > np.interp(weights.sum() * STEP_SECONDS, *_LEAST_SPREAD) and not steady and not shrill)


def _spoken_part(sound: Stretches) -> tuple[int, Stretches]:
    """A single stretch less the room's noise before and after its speech, and the frames that went from its start.

    That noise is too loud for `Stretches.trimmed`, and would match the pauses of anything.
    """
    energy = sound["energy"].reshape(-1, STEP_FRAMES).max(axis=1)
    spoken = np.flatnonzero(is_spoken(sound.tables["voice"]) & (energy > np.percentile(energy, 10) + _ABOVE_ROOM_DB))
    if not len(spoken):
        return 0, sound
    spare = np.array([spoken[0], len(energy) - 1 - spoken[-1]])
    lead, tail = np.where(spare > 2 * _SPARE_STEPS, spare - _SPARE_STEPS, 0)
    steps = np.arange(lead, len(energy) - tail)
    said = steps[~is_pause(sound.tables["voice"][steps]) | np.isin(steps, spoken)]
    return int(said[0]) * STEP_FRAMES, Stretches.cut(sound.tables, said[:1], said[-1:] + 1)


def _foreground(sound: Stretches) -> tuple[int, Stretches]:
    """As `_spoken_part`, for another sound that stands out of a steady background."""
    floor, upper = np.percentile(sound["energy"].reshape(-1, STEP_FRAMES).mean(axis=1), _BACKGROUND_PERCENTILES)
    if "embedding" not in sound.tables or upper - floor > _STEADY_DB:
        return 0, sound
    loudness = loudness_of(sound.tables["embedding"])
    background = np.percentile(loudness, _BACKGROUND_PERCENTILES[1])
    if loudness.max() <= _STANDS_OUT**2 * background:
        return 0, sound
    heard = np.flatnonzero(loudness > _STANDS_OUT * background)
    return int(heard[0]) * STEP_FRAMES, Stretches.cut(sound.tables, heard[:1], heard[-1:] + 1)


def heard_part(whole: Stretches) -> tuple[int, Stretches]:
    """What is compared of a whole clip, and the frames that went from its start: no quiet ends, and no room noise."""
    quiet_frames, sound = whole.trimmed()
    noise_frames, heard = _spoken_part(sound) if is_speech(sound) else _foreground(sound)
    return quiet_frames + noise_frames, heard
