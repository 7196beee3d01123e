"""A model of similarity: weights for distances, and the curve from their sum to the 1 to 4 scale."""

import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from earmark.arrays import Floats
from earmark.audio import PathName
from earmark.features.stretches import Stretches
from earmark.features.voice import speech_share
from earmark.perception.distances import measure
from earmark.perception.stages import Rough

SHIPPED = ("general", "speech")


@dataclass(frozen=True)
class Thresholds:
    """The largest distances that pass stages 1 and 2."""

    means: float
    rough: float


@dataclass(frozen=True)
class Model:
    """All that stage 3 needs."""

    name: str
    weights: dict[str, float]
    rough: Rough
    thresholds: Thresholds

    def score(self, clip: Stretches, others: Stretches) -> Floats:
        """How alike `clip` and each of `others` sound: 4 for the same sound, and always above 1."""
        gaps = measure(clip, others, list(self.weights)) @ np.array(list(self.weights.values()))
        return np.asarray(1 + 3 / (1 + gaps**3), np.float32)


@cache
def load_model(name_or_path: PathName) -> Model:
    """'speech', 'general', or a file."""
    path = Path(__file__).parent / "models" / f"{name_or_path}.json" if name_or_path in SHIPPED else Path(name_or_path)
    data = json.loads(path.read_bytes())
    return Model(os.fspath(name_or_path), data["weights"], data["rough"], Thresholds(**data["thresholds"]))


def default_model(clip: Stretches) -> Model:
    """The shipped model that suits `clip`."""
    return load_model("speech" if speech_share(clip.tables["voice"]) > 0.5 else "general")
