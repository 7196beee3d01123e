"""The engines' indexers, for a store that lies below them and must not import them before they are needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.storage.parts import Indexer


def indexers() -> Sequence[Indexer]:
    from earmark.analysis import INDEXERS

    return INDEXERS
