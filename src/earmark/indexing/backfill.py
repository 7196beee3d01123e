"""Planning the analyses that known recordings lack."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Mapping

from earmark.audio.files import FileState
from earmark.encoders import EncoderSpec
from earmark.indexing.jobs import Job, KnownTrack
from earmark.indexing.run import Task
from earmark.storage.catalogue import UNKNOWN_TRACK
from earmark.storage.coverage import to_backfill
from earmark.storage.writer import Place, Writer


def backfill_tasks(
    writer: Writer, reached: Collection[str], versions: Mapping[str, str], encoder: EncoderSpec | None
) -> list[Task]:
    """A task for each file in `reached` that lacks an analysis, or may have sound that format 1 left out."""
    lacking, files, tasks = to_backfill(writer.catalogue, versions), defaultdict(list), []
    query = f"""
        SELECT * FROM recordings WHERE (root, path) IN (
            SELECT root, path FROM recordings WHERE id IN (SELECT value FROM json_each(?))
            UNION SELECT root, path FROM recordings WHERE track != 0 AND track = {UNKNOWN_TRACK}
        ) ORDER BY id
    """  # `track != 0` lets SQLite use its partial index
    for row in writer.catalogue.execute(query, (json.dumps(list(lacking)),)):
        if (path := writer.roots.absolute(row)) in reached:
            files[path].append(row)
    for path, rows in files.items():
        known = [_known_track(row, lacking.get(row["id"], [])) for row in rows]
        first = rows[0]
        place = Place(writer.roots.by_id[first["root"]], path, FileState.stored(first))
        job = Job(path, versions, known, first["digest"], encoder)
        tasks.append(Task(place, job, [row["id"] for row in rows], part=first["part"]))
    return tasks


def _known_track(row: sqlite3.Row, lacks: list[str]) -> KnownTrack:
    is_doubtful = row["track"] == UNKNOWN_TRACK and row["warning"] is not None
    return KnownTrack(row["id"], row["track"], row["seconds"], lacks, row["gaps"], is_doubtful)
