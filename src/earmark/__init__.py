"""Search audio by sound.

>>> library = earmark.Library("~/sounds.earmark")  # doctest: +SKIP
>>> library.add("~/Audio")  # doctest: +SKIP
>>> library.search("clip.mp3")  # doctest: +SKIP
"""

from typing import TYPE_CHECKING

from earmark.errors import EarmarkError
from earmark.lazy import lazy_names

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

__getattr__ = lazy_names(
    __name__,
    {
        "evaluation.experiment": "evaluate",
        "library": "Library",
        "library.example_tables": "read_examples",
        "library.queries": "Example",
        "library.results": "Match Neighbour",
        "pairs.compare": "SoundPair compare",
        "pairs.train": "train",
        "passages.settings": "Cascade",
    },
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
