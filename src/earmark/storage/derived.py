"""An index is only a cache of the tables. A reader that finds one missing, outdated or unsafe builds it in memory."""

import json
import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from earmark.arrays import Arrays, read_only
from earmark.errors import LibraryError
from earmark.storage.arrayfiles import ArrayFile
from earmark.storage.contents import Contents, StoredPart
from earmark.storage.parts import Indexer, Tables
from earmark.storage.registry import Registry

_NOTICEABLE_SECONDS = 3600  # of audio: a smaller index is built too quickly to need a message


class Derived:
    """Fits and indexes: from their files when those are good, and otherwise from the tables."""

    def __init__(self, contents: Contents, registry: Registry, previous: "Derived | None") -> None:
        self._contents, self._registry = contents, registry
        self._lock, self._announced = threading.RLock(), False
        self._safe: dict[tuple[int, str], bool] = {}
        self._built: dict[Hashable, Arrays] = {}
        self._inherited: dict[Hashable, Arrays] = dict(previous._built) if previous else {}

    @cached_property
    def indexers(self) -> dict[str, Indexer]:
        return {indexer.name: indexer for indexer in self._registry.indexers()}

    def settings(self, engine: str) -> Mapping[str, Any]:
        return self._contents.engines[engine].settings if engine in self._contents.engines else {}

    def fit(self, engine: str) -> Arrays:
        fit, parts = self.indexers[engine].fit, self._contents.parts.values()
        if fit is None or not parts:
            return {}
        if (stored := self._stored_fit(engine)) is not None:
            return stored
        return self._build((engine, self._fit_key(engine)), lambda: fit([self._tables(part, engine) for part in parts]))

    def index(self, part: StoredPart, engine: str) -> Arrays:
        indexer = self.indexers[engine]
        stored = part.index(indexer, self._registry)
        if stored and self._stored_fit(engine) is not None and self._is_safe(stored, part, engine):
            return stored.arrays
        key = engine, self._fit_key(engine), _key(part), json.dumps(self.settings(engine))
        build = partial(indexer.build, self._tables(part, engine), self.fit(engine), self.settings(engine))
        has_rows = part.inputs(self._registry.extractors).keys() >= set(indexer.needs)
        return self._build(key, build, part.seconds if has_rows else 0)

    def _is_safe(self, stored: ArrayFile, part: StoredPart, engine: str) -> bool:
        if (key := (part.id, engine)) not in self._safe:
            try:
                self._safe[key] = self.indexers[engine].is_safe(stored.arrays, self._tables(part, engine))
            except LibraryError:
                self._safe[key] = False
        return self._safe[key]

    def _tables(self, part: StoredPart, engine: str) -> Tables:
        return part.tables(self._registry.read_by(self.indexers[engine]))

    def _stored_fit(self, engine: str) -> Arrays | None:
        """None if the engine's files are of no use."""
        stored = self._contents.engines.get(engine)
        if stored and stored.serves(self.indexers[engine], self._registry):
            if stored.fit is None:
                return None if self.indexers[engine].fit else {}
            if stored.fit.intact:  # a fit is small and is read whole, and damage in it would spoil every result
                return stored.fit.arrays
        return None

    def _fit_key(self, engine: str) -> Hashable:
        if self.indexers[engine].fit is None:
            return None
        if self._stored_fit(engine) is not None and (fit := self._contents.engines[engine].fit):
            return fit.entry.id
        return tuple(map(_key, self._contents.parts.values()))

    def _build(self, key: Hashable, build: Callable[[], Arrays], seconds: float = 0) -> Arrays:
        with self._lock:
            if key not in self._built and key in self._inherited:
                self._built[key] = self._inherited.pop(key)
            if key not in self._built:
                if seconds > _NOTICEABLE_SECONDS and not self._announced:
                    self._announced = True
                    logging.getLogger("earmark").info(
                        "Some recordings have no index yet, so it is built for this search. "
                        "A finished run of `earmark index` stores it."
                    )
                self._built[key] = {name: read_only(array) for name, array in build().items()}
            return self._built[key]


def _key(part: StoredPart) -> Hashable:
    """The same in a later snapshot for as long as the part's tables are."""
    return len(part.ids), *(file.entry.id for file in part.files)


class Indexes(Mapping[str, Arrays]):
    """The indexes of one part, each opened when it is asked for."""

    def __init__(self, derived: Derived, part: StoredPart) -> None:
        self._derived, self._part = derived, part

    def __getitem__(self, engine: str) -> Arrays:
        return self._derived.index(self._part, engine)

    def __iter__(self) -> Iterator[str]:
        return iter(self._derived.indexers)

    def __len__(self) -> int:
        return len(self._derived.indexers)
