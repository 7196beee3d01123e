"""A model of similarity: a weight for each distance, and the curve from their sum, the *gap*, to the 1 to 4 scale."""

import json
import math
import operator
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import numpy as np

from earmark.arrays import Array
from earmark.audio import PathName
from earmark.errors import ModelError, nonempty
from earmark.features.blocks import HOP_SECONDS
from earmark.features.stretches import Stretches
from earmark.outputs import OutputKind, begins_with
from earmark.perception.distances import DISTANCES, VOICE_DISTANCES, measure, weighed
from earmark.perception.scale import Scale
from earmark.perception.speech import is_speech
from earmark.perception.stages import Rough

FORMAT = 1
SHIPPED = {name: Path(__file__).parent / "models" / f"{name}.json" for name in ("general", "speech", "paper", "frames")}
MODEL_FILE = OutputKind("a model", begins_with(rb'(\xef\xbb\xbf)?\s*\{\s*"earmark_model"'), ModelError)
_LARGEST_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Thresholds:
    """The largest distances that pass stages 1 and 2."""

    means: float
    rough: float


@dataclass(frozen=True)
class Lookup:
    """A model's own settings for stage 0."""

    share: float
    """nbestQ over nCluster, so that it means the same for a codebook of any size."""
    shift: float
    """NT."""


@dataclass(frozen=True)
class Model:
    """All that stage 3 needs, and what the stages before it need to know."""

    weights: dict[str, float]
    """By the names in `DISTANCES`. None is negative, so a pair never gains by being further apart."""
    scale: Scale
    rough: Rough
    thresholds: Thresholds
    name: str = "trained"
    lookup: Lookup | None = None

    @property
    def finds_events(self) -> bool:
        """Whether it weighs embeddings. A search then proposes whole events, as well as aligned passages."""
        return "embedding" in self.weights

    @property
    def needs(self) -> tuple[str, ...]:
        """The extractors whose tables it compares."""
        uses_voice = self.rough == "voice" or not self.weights.keys().isdisjoint(VOICE_DISTANCES)
        return ("frames", *["voice"] * uses_voice, *["windows"] * self.finds_events)

    def score(self, clip: Stretches, others: Stretches) -> Array:
        """How alike `clip` and each of `others` sound: 4 for the same sound, and always above 1."""
        distances = measure(clip, others, list(self.weights))
        return self.score_distances(distances, shorter_seconds(clip, others))

    def score_distances(self, distances: Array, seconds: Array) -> Array:
        """The same from distances that are already measured: (pairs, weights)."""
        return self.scale.score(weighed(distances, self.weights), seconds)

    def save(self, path: PathName) -> None:
        """Write the model as JSON. A file that is not a model is never replaced."""
        fields = {name: value for name, value in asdict(self).items() if name != "name" and value is not None}
        rounded = json.loads(json.dumps(fields), parse_float=lambda text: float(f"{float(text):.5g}"))
        text = json.dumps({"earmark_model": FORMAT, **rounded}, indent=2)
        with MODEL_FILE.writing(path) as draft:
            draft.write_text(text + "\n", encoding="utf-8")


def shorter_seconds(clip: Stretches, others: Stretches) -> Array:
    """The length of the shorter sound of each pair."""
    return np.asarray(np.minimum(clip.lengths, others.lengths) * HOP_SECONDS)


def default_model(*sounds: Stretches) -> Model:
    """The shipped model that suits a clip, or a pair."""
    return load_model("speech" if all(map(is_speech, sounds)) else "general")


def fallback_model() -> Model:
    """For recordings that lack an analysis that the chosen model needs. It needs only `frames`."""
    return load_model("frames")


def load_model(name_or_path: PathName) -> Model:
    """The name of a shipped model, or a file that `Model.save` wrote. A file is read again only when it has changed."""
    name = nonempty(name_or_path)
    path = SHIPPED.get(name) or Path(name).expanduser().absolute()
    try:
        return _read(name, path, path.stat().st_mtime_ns)
    except OSError as error:
        cause = error.strerror
    except KeyError as error:
        cause = f"it has no {error}"
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        cause = str(error)
    raise ModelError(f"{name}: not a usable model ({cause}). Give {', '.join(SHIPPED)} or a file from `earmark train`.")


@lru_cache(maxsize=16)
def _read(name: str, path: Path, _modified_ns: int) -> Model:
    with path.open(encoding="utf-8-sig") as file:
        data = json.loads(file.read(_LARGEST_FILE_BYTES), parse_int=float)
    if data["earmark_model"] != FORMAT:
        raise ValueError(f"its format is not {FORMAT}, the one that this version reads")
    scale, lookup = Scale(**data["scale"]), Lookup(**data["lookup"]) if "lookup" in data else None
    model = Model(data["weights"], scale, data["rough"], Thresholds(**data["thresholds"]), name, lookup)
    if unknown := model.weights.keys() - DISTANCES:
        raise ValueError(f"no distance is called {min(unknown)!r}")
    if model.rough not in get_args(Rough):
        raise ValueError(f"rough must be one of {get_args(Rough)}")
    numbers: list[Any] = [
        *filter(None, model.weights.values()),
        *scale.seconds,
        *scale.midpoints,
        *scale.limits,
        scale.near,
    ]
    numbers += vars(lookup).values() if lookup else ()
    if not any(model.weights.values()) or not all(
        0 < number < math.inf for number in [*numbers, *vars(model.thresholds).values()]
    ):
        raise ValueError("it needs weights, and every number must be finite and above 0")
    ordered = scale.seconds == sorted(scale.seconds) and all(map(operator.lt, scale.midpoints, scale.limits))
    if not ordered or not 0 < len(scale.seconds) == len(scale.midpoints) == len(scale.limits):
        raise ValueError("its scale needs lengths in rising order, and for each a midpoint and a greater limit")
    return model
