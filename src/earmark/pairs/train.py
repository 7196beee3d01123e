"""Learn similarity from listeners' ratings."""

import hashlib
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from earmark.arrays import Integers
from earmark.audio import PathName
from earmark.clips import Sound
from earmark.errors import AudioError, ModelError
from earmark.pairs.sounds import measure_pairs, read_sounds
from earmark.perception import unrated
from earmark.perception.examples import UNRATED, Examples, measure_all
from earmark.perception.model import MODEL_FILE, Model, load_model
from earmark.perception.ratings import MeanOpinion, read_ratings
from earmark.perception.recipes import MISS_RATE
from earmark.perception.report import Training, check_scores, run_training
from earmark.perception.selection import parse_features
from earmark.perception.speech import is_speech


def train(
    *tables: PathName,
    output: PathName | None = None,
    features: str | Sequence[str] | None = None,
    miss_rate: float = MISS_RATE,
) -> Training:
    """Fit a model to tables of ratings, and write it to `output`, which `search` and `compare` take as `model`.

    Rows are `a,b,score`, with optional `set`, `listener`, `a_start`, `a_end`, `b_start` and `b_end`. `features` fixes
    the model's distances, such as 'S1' for the paper's. Stages 1 and 2 may lose `miss_rate` of what is similar.

    Training starts from the shipped model that suits the pairs. The result's `advised` says whether the new model beat
    that one on held-out ratings.
    """
    if not 0.001 <= miss_rate <= 0.5:
        raise ModelError(f"the miss rate must lie from 0.001 to 0.5, not {miss_rate}")
    if output is not None:
        MODEL_FILE.check(output)
    fixed, ratings = None if features is None else parse_features(features), read_ratings(tables)
    check_scores([rating.score for rating in ratings])
    sounds = _read_sides(ratings)
    rated, shipped = _measure(ratings, sounds), _suited_model(sounds)
    examples = _with_unrated(rated, sounds, shipped)
    training = run_training(examples, features=fixed, miss_rate=miss_rate, shipped=shipped)
    if output is not None:
        training.model.save(output)
    return training


def measure_ratings(ratings: Sequence[MeanOpinion]) -> Examples:
    """Read the sounds, and measure every distance for each pair."""
    return _measure(ratings, _read_sides(ratings))


def _read_sides(ratings: Sequence[MeanOpinion]) -> list[Sound]:
    """The first and the second sound of each pair in turn."""
    read, sounds = read_sounds(rating.pair for rating in ratings), []
    for pair in (rating.pair for rating in ratings):
        for sound in (read[pair.a], read[pair.b]):
            if isinstance(sound, AudioError):
                raise pair.row.error(str(sound))
            sounds.append(sound)
    return sounds


def _measure(ratings: Sequence[MeanOpinion], sounds: Sequence[Sound]) -> Examples:
    return Examples(
        measure_pairs(list(zip(sounds[::2], sounds[1::2], strict=True)), measure_all),
        np.array([rating.score for rating in ratings]),
        np.unique([rating.set for rating in ratings], return_inverse=True)[1],
        _identities(sounds).reshape(-1, 2),
    )


def _suited_model(sounds: Sequence[Sound]) -> Model:
    """The shipped model that `compare` would use for most of the pairs."""
    spoken = {key: is_speech(sound.features) for key, sound in {id(sound): sound for sound in sounds}.items()}
    both = np.reshape([spoken[id(sound)] for sound in sounds], (-1, 2)).all(axis=1)
    return load_model("speech" if both.mean() > 0.5 else "general")


def _with_unrated(rated: Examples, sounds: Sequence[Sound], shipped: Model) -> Examples:
    """The rated pairs, and random pairs of their sounds if the ratings lack such ordinary ones."""
    places = unrated.draw(rated)
    if not len(places):
        return rated
    measured = measure_pairs([(sounds[a], sounds[b]) for a, b in places], measure_all)
    drawn = Examples(measured, np.ones(len(places)), np.full(len(places), UNRATED), rated.sounds.ravel()[places])
    return rated + drawn if unrated.are_missing(rated, drawn, shipped) else rated


def _identities(sounds: Sequence[Sound]) -> Integers:
    """A number for each sound. Excerpts of a file that overlap share one, as do files that hold the same audio."""
    ordered = sorted({id(sound): sound for sound in sounds}.values(), key=lambda sound: (sound.name, sound.start))
    links, holders, reach = [], dict[bytes, int](), dict[str, float]()
    for number, sound in enumerate(ordered):
        links.append(
            (number, holders.setdefault(hashlib.sha256(sound.features.tables["frames"].data).digest(), number))
        )
        if sound.start < reach.get(sound.name, 0):
            links.append((number, number - 1))
        reach[sound.name] = max(reach.get(sound.name, 0), sound.end)
    graph = coo_array((np.ones(len(links)), np.transpose(links)), (len(ordered), len(ordered)))
    identities = dict(zip(map(id, ordered), connected_components(graph, directed=False)[1], strict=True))
    return np.array([identities[id(sound)] for sound in sounds], np.int64)
