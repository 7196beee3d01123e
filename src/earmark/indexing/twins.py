"""Adding files that equal a recording on an unplugged drive, such as its backup, with no analysis."""

import sqlite3
from collections.abc import Sequence
from dataclasses import fields

from earmark.audio import Facts
from earmark.storage.compaction import SETTLE_SECONDS
from earmark.storage.registry import Registry
from earmark.storage.writer import Analysed, Place, Writer

_COLUMNS = ("seconds", "glimpse", "digest", "warning", "track", "is_default", "gaps")


class Twins:
    """Reads the originals at once, so that they may be removed before `add`. All share one map of each array file."""

    def __init__(self, writer: Writer, registry: Registry, twins: Sequence[tuple[int, Place]]) -> None:
        self._writer, self._extractors, self._parts = (
            writer,
            registry.extractors,
            writer.contents().parts if twins else {},
        )
        query = "SELECT * FROM recordings WHERE id = ?"
        self._twins = [(writer.catalogue.execute(query, (number,)).fetchone(), place) for number, place in twins]
        self.seconds: float = sum(row["seconds"] for row, _ in self._twins)

    def add(self) -> None:
        """Each commit makes a part, and no merge splits one, so a large backup takes many. A file is never split."""
        batch: list[tuple[sqlite3.Row, Place]] = []
        seconds = 0.0
        for row, place in self._twins:
            if seconds >= SETTLE_SECONDS and place != batch[-1][1]:
                self._commit(batch)
                batch, seconds = [], 0.0
            batch.append((row, place))
            seconds += row["seconds"]
        self._commit(batch)

    def _commit(self, batch: Sequence[tuple[sqlite3.Row, Place]]) -> None:
        with self._writer.transaction():
            numbered = zip(self._writer.reserve_ids(len(batch)), batch, strict=True)
            self._writer.add([(number, place, self._analysed(row)) for number, (row, place) in numbered])
        for part in self._parts.values():
            part.release()

    def _analysed(self, row: sqlite3.Row) -> Analysed:
        """A damaged analysis is left to the backfill, since its copy would get a checksum that hides the damage."""
        part, number = self._parts[row["part"]], row["id"]
        intact = [
            extractor
            for extractor in self._extractors
            if (stored := part.current(extractor)) and stored.is_intact(number, row["format_1_checksum"])
        ]
        facts = Facts(**{field.name: row[field.name] for field in fields(Facts)})
        return Analysed(analyses=part.extracted(number, intact), facts=facts, **{name: row[name] for name in _COLUMNS})
