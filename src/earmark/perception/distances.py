"""The distances that a model can weigh, by name, from one clip to many stretches at once.

Each is symmetric, is 0 for the same sound, and is about 1 between two sounds of one listening test.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from earmark.arrays import Array, Floats, Integers
from earmark.features.blocks import STEP_FRAMES
from earmark.features.cepstra import LIFTER
from earmark.features.measured import PAPER_FEATURES
from earmark.features.stretches import Stretches
from earmark.features.voice import is_pause, voice_vectors
from earmark.perception import dtw
from earmark.perception.profiles import PROPERTIES, Profiles

DISTANCES = (*PAPER_FEATURES, "mfcc_liftered", "voice", "retake", *PROPERTIES, "embedding", "words")
"""DTW on each of the paper's 27 features, in its order; three for speech; the whole sound's properties; the
cosine distance between embeddings; and what is said. A user may name one by its number, so new ones go last."""
VOICE_DISTANCES = ("voice", "retake", "words")
"""Those that read the `voice` table."""

RADIUS_STEPS = 12  # half a second either side of an even change of tempo
WEIGHTS: dtw.Weights = (1.3, 2.0, 1.3)  # formula 5; above 1, a pause in either sound has a price

# The mean of each distance over the pairs of the public listening tests, whatever their ratings.
_UNITS = {
    "pitch": 5.0, "pitch_delta": 0.24, "energy": 3.0, "energy_delta": 0.76, "chroma": 0.65, "intensity": 0.15,
    "intensity_delta": 0.028, "loudness": 0.12, "loudness_delta": 0.02, "lsp": 1400, "lsp_delta": 160, "zcr": 0.086,
    "zcr_delta": 0.0076, "mfcc": 12, "mfcc_delta": 1.2, "plp": 0.57, "plp_delta": 0.053, "centroid": 0.73,
    "centroid_delta": 0.064, "entropy": 0.76, "entropy_delta": 0.091, "flux": 0.11, "flux_delta": 0.029,
    "roll_off_25": 0.67, "roll_off_50": 0.78, "roll_off_75": 0.87, "roll_off_90": 0.9, "voice": 1, "attack": 0.47,
    "duration": 0.67, "envelope": 0.57, "register": 3.7, "noisiness": 0.89, "flutter": 0.56, "movement": 0.5,
    "brightness": 0.88, "mean_mfcc": 12, "mean_lsp": 1400, "mean_plp": 0.58, "mfcc_liftered": 25,
    "embedding": 0.5,
}  # fmt: skip
_NOTICEABLE = 0.4  # a smaller difference in a property counts for less than its size, as codecs and noise cause such

# A sample rate changes the first three, which see above 3.8 kHz, and a codec can tip which note of a chord is taken
# for its pitch. So two sounds are never held to be much further apart in these than their MFCC are.
_FRAGILE = ("brightness", "mean_lsp", "mean_plp", "register")
_FRAGILE_LIMIT = 1.5  # above 1, so that it seldom binds for two different sounds
_LEAST_LIMIT = 0.8  # on any distance, where embeddings are equal: such a pair then stays similar
_SAME_SOUND = 0.25  # an `embedding` distance beyond which that limit soon stops mattering

_RETAKE_LIMIT = 0.5  # here the discount ends, before a voice's other words, or they would outrank other voices
_RETAKE_POWER = 4  # steep, so that the discount is nearly whole at half the limit and nearly gone just under it
_RETAKE_MIX = (0.2, 0.4)  # of `voice`, for the words, and of the MFCC and PLP distances, for the speaker
_MOST_THINNING = 2  # a sound that is nearly all pause is not pushed away without bound
_PAUSE_DB = -22  # under the loudest frame: about the level of the weakest consonants
_USUALLY_HEARD = 0.65  # the share of speech that is not pause


def measure(clip: Stretches, others: Stretches, names: Sequence[str]) -> Floats:
    """The named distances from `clip` to each of `others`: (others, names)."""
    profiles = cache(lambda: (Profiles(clip), Profiles(others)))

    @cache
    def distance(name: str) -> Floats:
        if name == "retake":
            colour = distance("mfcc") + np.minimum(distance("plp"), _FRAGILE_LIMIT * distance("mfcc"))
            return _retake(distance("voice"), colour, (_heard(clip) + _heard(others)) / 2)
        if name == "words":
            return _words(_spoken_rows(clip)[0], *_spoken_rows(others))
        if name == "embedding":
            return embedding_distances(others.embeddings @ clip.embeddings[0])
        if name not in PROPERTIES:
            rows = step_rows(clip, name), step_rows(others, name)
            found = dtw.distances(*rows, others.offsets // STEP_FRAMES, radius=RADIUS_STEPS, weights=WEIGHTS)
            return found / np.float32(_UNITS[name])
        ours, theirs = profiles()
        apart = np.linalg.norm(theirs[name] - ours[name], axis=1) / _UNITS[name]
        if name in _FRAGILE:
            apart = np.minimum(apart, _FRAGILE_LIMIT * distance("mfcc"))
        return np.asarray((np.hypot(apart, _NOTICEABLE) - _NOTICEABLE) / (np.hypot(1, _NOTICEABLE) - _NOTICEABLE))

    return np.array([distance(name) for name in names], np.float32).T


def weighed(distances: Array, weights: Mapping[str, float]) -> Array:
    """The *gap* of each row of `distances`, which has a column for each of the `weights`.

    Frames hold the background too, and not the treble. So they may not part two sounds whose embeddings agree.
    """
    if "embedding" in weights:
        embedding = distances[:, list(weights).index("embedding"), None]
        distances = np.minimum(distances, _LEAST_LIMIT + (embedding / _SAME_SOUND) ** 2)
    return np.asarray(distances @ np.array(list(weights.values())))


def embedding_distances(cosines: Floats) -> Floats:
    """The `embedding` distance of pairs whose embeddings have these cosines. Rounding counts as none."""
    return np.asarray(np.maximum(1 - cosines - np.float32(1e-6), 0) / np.float32(_UNITS["embedding"]))


def words_apart(stretches: Stretches) -> Floats:
    """The `words` distance between every two of these: a square matrix."""
    (rows, offsets), apart = _spoken_rows(stretches), np.zeros((len(stretches),) * 2, np.float32)
    for number in range(1, len(stretches)):
        apart[number, :number] = _words(rows[offsets[number] : offsets[number + 1]], rows, offsets[: number + 1])
    return apart + apart.T


def _words(ours: Floats, theirs: Floats, offsets: Integers) -> Floats:
    return dtw.distances(ours, theirs, offsets, radius=RADIUS_STEPS, weights=WEIGHTS, squared=True)


def _spoken_rows(stretches: Stretches) -> tuple[Floats, Integers]:
    """The voice vectors without the pauses, which are all alike, and their offsets. A mere pause is left whole."""
    codes, starts = stretches.tables["voice"], stretches.offsets[:-1] // STEP_FRAMES
    kept = ~is_pause(codes)
    kept |= np.repeat(~np.logical_or.reduceat(kept, starts), stretches.lengths // STEP_FRAMES)
    return voice_vectors(codes[kept]), np.r_[0, np.add.reduceat(kept, starts, dtype=np.int64).cumsum()]


def _retake(voice: Floats, colour: Floats, heard: Floats) -> Floats:
    """`voice`, less a discount for one voice saying one thing. Pauses, all alike, must not lower the mean."""
    thinning = np.maximum(_USUALLY_HEARD / heard, 1)
    share = np.minimum((_RETAKE_MIX[0] * voice + _RETAKE_MIX[1] * colour) * thinning / _RETAKE_LIMIT, 1)
    return np.asarray(voice * np.minimum(thinning, _MOST_THINNING) * share**_RETAKE_POWER)


def _heard(stretches: Stretches) -> Floats:
    """The share of frames that are no pause, either quiet or filled with noise. It is never 0."""
    pauses = np.repeat(is_pause(stretches.tables["voice"]), STEP_FRAMES) | (stretches["energy"][:, 0] <= _PAUSE_DB)
    heard = np.add.reduceat(~pauses, stretches.offsets[:-1], dtype=np.int64)
    return np.asarray(np.maximum(heard, 1) / stretches.lengths, np.float32)


def step_rows(stretches: Stretches, name: str) -> Floats:
    """What DTW aligns: a row for each step of 40 ms, the mean of its two frames."""
    if name == "mfcc_liftered":  # the first coefficients, which are mostly the microphone, count for less
        return np.asarray(step_rows(stretches, "mfcc") * LIFTER)
    if name in VOICE_DISTANCES:
        return voice_vectors(stretches.tables["voice"])
    return (stretches[name][::STEP_FRAMES] + stretches[name][1::STEP_FRAMES]) * np.float32(0.5)
