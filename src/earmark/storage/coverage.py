"""Which recordings lack a current analysis. It is read from the catalogue alone, without NumPy."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Incomplete:
    """How many recordings lack the current version of some extractor's analysis, and which extractors those are."""

    recordings: int
    extractors: tuple[str, ...]

    def __str__(self) -> str:
        who, whom = ("recording lacks", "it") if self.recordings == 1 else ("recordings lack", "them")
        return (
            f"{self.recordings:,} {who} a current analysis ({', '.join(self.extractors)}), and can be found only by "
            f"the others. `earmark index` completes {whom} when the audio is in reach."
        )


def incomplete(catalogue: sqlite3.Connection, versions: Mapping[str, str]) -> Incomplete | None:
    """What searches have to do without. None if every recording has all of `versions`."""
    count, extractors = 0, set[str]()
    for part, gaps in _gaps(catalogue, versions):
        if not all(gaps.values()):  # the usual case after an upgrade, which needs no look at single recordings
            count += part["recordings"]
            extractors |= gaps.keys()
        else:
            ids = _ids(catalogue, part)
            count += len(ids - set.intersection(*gaps.values()))
            extractors |= {name for name, held in gaps.items() if ids - held}
    return Incomplete(count, tuple(name for name in versions if name in extractors)) if count else None


def to_backfill(catalogue: sqlite3.Connection, versions: Mapping[str, str]) -> dict[int, list[str]]:
    """The extractors that have to be run, by recording. What a stopped run has committed is not computed again."""
    pending: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for name, version, held in catalogue.execute("SELECT extractor, version, held FROM analyses WHERE part IS NULL"):
        pending[name, version].update(json.loads(held))
    lacking = defaultdict(list)
    for part, gaps in _gaps(catalogue, versions):
        ids = _ids(catalogue, part)
        for name, held in gaps.items():
            for recording in ids - held - pending[name, versions[name]]:
                lacking[recording].append(name)
    return dict(lacking)


def _gaps(
    catalogue: sqlite3.Connection, versions: Mapping[str, str]
) -> Iterator[tuple[sqlite3.Row, dict[str, set[int]]]]:
    """Each part that has gaps. For each extractor that some of its slots lack, the recordings that do have it."""
    rows = catalogue.execute("SELECT part, extractor, version, held FROM analyses WHERE part IS NOT NULL")
    stored = {(part, name): held for part, name, version, held in rows if versions.get(name) == version}
    for part in catalogue.execute("SELECT id, recordings FROM parts").fetchall():
        listed = {name: stored.get((part["id"], name), "[]") for name in versions}
        if gaps := {name: set(json.loads(held)) for name, held in listed.items() if held is not None}:
            yield part, gaps


def _ids(catalogue: sqlite3.Connection, part: sqlite3.Row) -> set[int]:
    return {row[0] for row in catalogue.execute("SELECT id FROM recordings WHERE part = ?", (part["id"],))}
