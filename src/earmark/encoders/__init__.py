"""Pretrained models that a library may use beside its own embedding. Importing this package loads no NumPy."""

from __future__ import annotations

import hashlib
import json
import logging
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, get_args, runtime_checkable

from earmark.errors import ModelError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from earmark.arrays import Floats

ENCODER = "encoder"
"""The name of the extractor, of its table and of its index."""
RECOMMENDED = "laion/clap-htsat-unfused"
Source = Literal["plug-in", "folder", "hub"]
_REVISION = 1  # raised whenever the code changes what is stored
_WINDOW_SECONDS = 0.24  # of the built-in embedding


class Encoder(Protocol):
    """What a plug-in provides: a class that takes no arguments, as an entry point in the group `earmark.encoders`."""

    version: str
    """An attribute of the class, to be changed whenever the vectors do."""
    rate: int
    """The sample rate of its input, in hertz."""
    window_seconds: float
    """How much sound makes one vector."""

    def encode(self, windows: Floats) -> Floats:
        """From mono windows, (count, samples), to vectors that are compared by cosine: (count, dimensions)."""


@runtime_checkable
class TextEncoder(Protocol):
    """An encoder that also has a text side."""

    def encode_text(self, texts: Sequence[str]) -> Floats:
        """From descriptions of sounds to vectors in the space of `encode`: (count, dimensions)."""


@dataclass(frozen=True)
class Origin:
    """Where an encoder comes from."""

    source: Source
    name: str
    """The name of the entry point or of the Hugging Face model, or the folder's absolute path."""
    weights: str
    """A digest of the model's files, or the plug-in's name and version."""
    commit: str = ""
    """The revision of a Hugging Face model."""


@dataclass(frozen=True)
class EncoderSpec:
    """What a library remembers of its encoder: all that it needs to use the stored vectors without the model."""

    origin: Origin
    rate: int
    window_seconds: float
    dimensions: int
    has_text: bool

    def __post_init__(self) -> None:
        for name, low, high in [("rate", 1000, 384_000), ("window_seconds", 0.1, 30), ("dimensions", 2, 4096)]:
            value = getattr(self, name)
            if not (isinstance(value, int | float if name == "window_seconds" else int) and low <= value <= high):
                raise ModelError(f"{self.origin.name}: its {name} must lie from {low} to {high:,}, and is {value!r}.")
        is_typed = isinstance(self.has_text, bool) and all(isinstance(x, str) for x in vars(self.origin).values())
        if not is_typed or self.origin.source not in get_args(Source):
            raise ModelError("it names no plug-in, folder or Hugging Face model")

    @property
    def name(self) -> str:
        return ENCODER

    @property
    def version(self) -> str:
        """The analysis's version. It ignores the model's location, so a model that has moved keeps its vectors."""
        made_by = repr((self.origin.weights, self.rate, self.window_seconds, self.dimensions))
        return f"{_REVISION}-{hashlib.sha256(made_by.encode()).hexdigest()[:12]}"

    @property
    def layout(self) -> Mapping[str, DTypeLike]:
        return {ENCODER: ("i1", (self.dimensions,))}

    @property
    def hop_windows(self) -> int:
        """How many windows of the built-in embedding one vector stands for: about half of its own window."""
        return max(round(self.window_seconds / 2 / _WINDOW_SECONDS), 1)

    @property
    def hop_seconds(self) -> float:
        return self.hop_windows * _WINDOW_SECONDS


def remembered(catalogue: sqlite3.Connection) -> EncoderSpec | None:
    """A library's encoder, if it has one. It is kept as the settings of the encoder's index."""
    if not (row := catalogue.execute("SELECT settings FROM engines WHERE name = ?", (ENCODER,)).fetchone()):
        return None
    try:
        fields = json.loads(row[0])
        return EncoderSpec(**fields | {"origin": Origin(**fields["origin"])})
    except (KeyError, TypeError, ValueError, ModelError):
        logging.getLogger("earmark").warning(
            "The library's note of its encoder cannot be read. Name it again with `earmark index --encoder NAME`."
        )
        return None
