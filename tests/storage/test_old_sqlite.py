"""Python uses the system's SQLite, which on long-lived servers is older than 3.35."""

import re
from pathlib import Path

import earmark
from earmark.storage.ratings import RatingStore, Side


def test_no_statement_needs_sqlite_3_35():
    newer = re.compile(r"RETURNING|DROP COLUMN|ON CONFLICT DO|MATERIALIZED|\) STRICT|->>")
    sources = Path(earmark.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if newer.search(path.read_text(encoding="utf-8"))] == []


def test_a_rating_replaces_the_last_and_its_sides_keep_what_is_known(tmp_path):
    store, known, other = RatingStore(tmp_path), Side(b"a", 0, 1, 7, Path("a.wav")), Side(b"b", 0, 1)
    first = store.put(known, other, 2, set_name="", listener="")
    second = store.put(other, Side(b"a", 0, 1), 3, set_name="", listener="")
    (rating,) = store.all()
    assert (rating.id, rating.a, rating.b, rating.score) == (second, other, known, 3)
    assert first != second
