"""What a library holds. It is read from the catalogue alone, without NumPy."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.encoders import ENCODER, EncoderSpec, remembered
from earmark.indexing.absence import is_empty
from earmark.indexing.report import Problem
from earmark.storage.catalogue import CATALOGUE, reading
from earmark.storage.coverage import Incomplete, incomplete
from earmark.storage.roots import Roots
from earmark.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class RootInfo:
    """An indexed folder."""

    path: Path
    recordings: int
    whole: bool
    """False if only the files that were named one by one are indexed."""
    exclude: tuple[str, ...]
    reachable: bool
    """False if the folder is missing or empty, as when its drive is unplugged."""


@dataclass(frozen=True, kw_only=True)
class EncoderInfo:
    """The pretrained model whose vectors the library keeps."""

    name: str
    version: str
    rate: int
    dimensions: int
    has_text: bool
    installed: bool
    """False if the extra `models`, or the plug-in, is missing here."""


@dataclass(frozen=True, kw_only=True)
class Info:
    path: Path
    format: int
    recordings: int
    seconds: float
    size: int
    """Of the library on disk, in bytes."""
    parts: int
    roots: tuple[RootInfo, ...]
    settings: Mapping[str, Mapping[str, Any]]
    """Those that were given for each engine's index."""
    skipped: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    """Recordings that were indexed in spite of damage."""
    incomplete: Incomplete | None
    """The recordings that lack a current analysis, if there are any."""
    encoder: EncoderInfo | None = None


def _encoder_info(spec: EncoderSpec) -> EncoderInfo:
    from earmark.encoders.origins import is_installed

    facts = {name: getattr(spec, name) for name in ("version", "rate", "dimensions", "has_text")}
    return EncoderInfo(name=spec.origin.name, installed=is_installed(spec.origin), **facts)


def info(store: Store) -> Info:
    """See `Library.info`."""
    with reading(store.path) as (catalogue, stored_format):
        roots = Roots(catalogue, store.path)
        counts = dict(catalogue.execute("SELECT root, count(*) FROM recordings GROUP BY root").fetchall())
        parts, seconds = catalogue.execute("SELECT count(*), total(seconds) FROM parts").fetchone()
        engines = catalogue.execute("SELECT name, settings FROM engines WHERE settings != '{}'")

        def problems(query: str) -> tuple[Problem, ...]:
            found = sorted((roots.absolute(row), row["reason"]) for row in catalogue.execute(query))
            return tuple(Problem(Path(path), reason) for path, reason in found)

        return Info(
            path=store.path,
            format=stored_format,
            recordings=sum(counts.values()),
            seconds=seconds,
            size=int(catalogue.execute("SELECT total(size) FROM files").fetchone()[0])
            + (store.path / CATALOGUE).stat().st_size,
            parts=parts,
            roots=tuple(
                RootInfo(
                    path=Path(root.path),
                    recordings=counts.get(root.id, 0),
                    whole=root.whole,
                    exclude=root.exclude,
                    reachable=not is_empty(root.path),
                )
                for root in sorted(roots, key=lambda root: root.path)
            ),
            settings={name: json.loads(settings) for name, settings in engines if name != ENCODER},
            skipped=problems("SELECT root, path, reason FROM skipped"),
            warnings=problems("SELECT root, path, warning AS reason FROM recordings WHERE warning IS NOT NULL"),
            incomplete=incomplete(catalogue, store.registry.of(catalogue).versions),
            encoder=_encoder_info(spec) if (spec := remembered(catalogue)) else None,
        )
