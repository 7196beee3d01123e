"""Search audio by sound.

>>> library = earmark.Library("~/sounds.earmark")  # doctest: +SKIP
>>> library.add("~/Audio")  # doctest: +SKIP
>>> library.search("clip.mp3")  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from earmark.errors import EarmarkError

if TYPE_CHECKING:
    from earmark.evaluation.experiment import evaluate
    from earmark.library import Library
    from earmark.library.example_tables import read_examples
    from earmark.library.queries import Example
    from earmark.library.results import Match, Neighbour
    from earmark.pairs.compare import SoundPair, compare
    from earmark.pairs.train import train
    from earmark.passages.settings import Cascade

__version__ = "0.1.0"
__all__ = [
    "Cascade",
    "EarmarkError",
    "Example",
    "Library",
    "Match",
    "Neighbour",
    "SoundPair",
    "compare",
    "evaluate",
    "read_examples",
    "train",
]

_HOMES = {
    "Cascade": "earmark.passages.settings",
    "Example": "earmark.library.queries",
    "Library": "earmark.library",
    "Match": "earmark.library.results",
    "Neighbour": "earmark.library.results",
    "SoundPair": "earmark.pairs.compare",
    "compare": "earmark.pairs.compare",
    "evaluate": "earmark.evaluation.experiment",
    "read_examples": "earmark.library.example_tables",
    "train": "earmark.pairs.train",
}


def __getattr__(name: str) -> Any:
    """Import a public name at its first use, so that `earmark --help` does not wait for Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
