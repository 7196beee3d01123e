"""Linear probes on embeddings: how likely a sound is speech, and how likely music. `training/perception` fits them."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from earmark.arrays import Array, Floats

PATH = Path(__file__).parent / "models" / "probes.json"


def log_odds(kind: Literal["speech", "music"], embeddings: Floats) -> Array:
    """For each embedding. Acted voices and ambient music often get low odds."""
    *weights, intercept = _probes()[kind]
    return np.asarray(embeddings @ np.array(weights, np.float32) + intercept)


@cache
def _probes() -> dict[str, list[float]]:
    return dict(json.loads(PATH.read_text(encoding="utf-8")))
