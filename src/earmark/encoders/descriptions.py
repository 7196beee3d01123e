"""How well a sound fits a description, on the 1 to 4 scale.

The cosine between a text and a sound has no meaning that holds for all models. So it is measured against the same
sound's cosines with a cohort of other descriptions, in standard deviations, as test normalisation (T-norm) does in
speaker verification. It depends on no other sound in the library.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from earmark.arrays import Array, Floats
from earmark.encoders import EncoderSpec, Origin
from earmark.encoders.loading import load
from earmark.errors import ModelError

_FITS = 2.5  # the standard score of a sound that scores 2.5; the cohort holds related descriptions, so 3 finds few
_SLOPE = 1.5  # so that 1.5 scores about 1.5, and 3.5 about 3.5
_COHORT = (
    "a man speaking, a woman speaking, children playing, a crowd murmuring, laughter, a baby crying, coughing, snoring,"
    " applause, footsteps, whistling, a choir singing, a dog barking, a cat meowing, a cow mooing, a horse galloping,"
    " birds chirping, a crow cawing, frogs croaking, insects buzzing, rain falling, thunder, wind blowing,"
    " a stream flowing, water dripping, a fire crackling, a car passing, a motorcycle revving, a train, an aircraft,"
    " a siren, a horn honking, a drill, hammering, sawing wood, a vacuum cleaner, a printer, an electric hum,"
    " a door slamming, knocking, dishes clattering, food frying, a toilet flushing, typing on a keyboard,"
    " a telephone ringing, a clock ticking, a church bell, an electronic beep, keys jangling, paper rustling,"
    " glass shattering, a gunshot, an explosion, a whoosh, a piano, a guitar, a violin, a trumpet, a flute, a drum kit,"
    " a synthesizer, rock music, an orchestra, white noise"
)


@dataclass(frozen=True)
class Description:
    """A text's vector, and those of the cohort, each less the cohort's mean."""

    direction: Floats
    cohort: Floats

    @classmethod
    def of(cls, text: str, spec: EncoderSpec) -> "Description":
        """Loads the encoder's text side."""
        if (cohort := _cohort(spec.origin)).shape[1] != spec.dimensions:
            raise ModelError(f"The encoder {spec.origin.name} gives vectors of different lengths for text and sound.")
        centre = cohort.mean(axis=0)
        return cls(load(spec.origin).encode_text([text])[0] - centre, cohort - centre)

    def scores(self, vectors: Floats) -> Array:
        """For each of the encoder's vectors of sounds."""
        spreads = np.sqrt(np.mean(np.square(vectors @ self.cohort.T), axis=1))
        standard = (vectors @ self.direction).astype(np.float64) / (spreads + 1e-9)
        return np.asarray(2.5 + 1.5 * np.tanh(_SLOPE / 2 * (standard - _FITS)))


@lru_cache(maxsize=1)
def _cohort(origin: Origin) -> Floats:
    return load(origin).encode_text(_COHORT.split(", "))
