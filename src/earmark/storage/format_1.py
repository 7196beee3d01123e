"""From a catalogue of format 1 to one of format 2. No array file changes, and no audio is needed.

Everything here is a literal, because it describes what format 1 held and must not follow later changes.
"""

import sqlite3

_FRAMES, _VOICE = '"frames": "1"', '"voice": "1-2479457160d6"'
_INPUTS = f"""
    WHEN 'passages' THEN '{{{_FRAMES}, {_VOICE}}}'
    WHEN 'copies' THEN '{{"peaks": "1"}}'
    WHEN 'neighbours' THEN '{{"neighbours": "1"}}'
    ELSE '{{}}' END
"""
_TABLES = f"""
PRAGMA user_version = 2;
CREATE TABLE analyses (
    part INTEGER, extractor TEXT NOT NULL, version TEXT NOT NULL, file INTEGER NOT NULL, tables TEXT NOT NULL,
    held TEXT, PRIMARY KEY (file, extractor)
);
INSERT INTO analyses SELECT id, column1, column2, file, column3, NULL FROM parts, (VALUES
    ('frames', '1', '["frames", "chroma"]'),
    ('voice', '1-2479457160d6', '["voice"]'),
    ('peaks', '1', '["peaks"]'),
    ('neighbours', '1', '["summary", "drift", "wmfcc_summary", "mfcc_summary"]')
);
ALTER TABLE parts RENAME TO old_parts;
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, settled INTEGER NOT NULL,
    slots INTEGER NOT NULL, stored_seconds REAL NOT NULL, recordings INTEGER NOT NULL, seconds REAL NOT NULL
);
UPDATE sqlite_sequence SET name = 'parts' WHERE name = 'old_parts';
INSERT INTO parts SELECT id, settled, slots, stored_seconds, recordings, seconds FROM old_parts;
DROP TABLE old_parts;
ALTER TABLE indexes ADD COLUMN inputs TEXT NOT NULL DEFAULT '{{}}';
UPDATE indexes SET inputs = CASE engine {_INPUTS};
ALTER TABLE engines ADD COLUMN inputs TEXT NOT NULL DEFAULT '{{}}';
UPDATE engines SET inputs = CASE name {_INPUTS};
ALTER TABLE recordings RENAME COLUMN checksum TO format_1_checksum;
ALTER TABLE recordings ADD COLUMN gaps TEXT NOT NULL DEFAULT '[]';
ALTER TABLE recordings ADD COLUMN track INTEGER NOT NULL DEFAULT 0;
ALTER TABLE recordings ADD COLUMN is_default INTEGER NOT NULL DEFAULT 1;
ALTER TABLE recordings ADD COLUMN absence INTEGER NOT NULL DEFAULT 0;
CREATE TABLE aliases (
    root INTEGER NOT NULL, path BLOB NOT NULL,
    size INTEGER NOT NULL, modified_ns INTEGER NOT NULL, changed_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
    mount INTEGER NOT NULL, glimpse INTEGER NOT NULL, PRIMARY KEY (root, path)
);
"""
# Format 1 indexed a file's default sound track, did not note whether it had others, and stopped at some joins. Only a
# writer looks for what was left out. The formats listed have one track, and gave a warning if sound was lost.
_TRACKS = """
UPDATE recordings SET track = -1 WHERE format NOT IN ('aac', 'ac3', 'eac3', 'mp3') OR warning IS NOT NULL;
DROP INDEX recordings_by_path;
CREATE UNIQUE INDEX recordings_by_path ON recordings (root, path, track);
CREATE INDEX recordings_with_tracks ON recordings (track) WHERE track != 0;
"""


def upgrade(catalogue: sqlite3.Connection, *, for_writing: bool) -> None:
    """In one transaction, so a kill leaves either format whole. A reader's copy is spared the work for each file."""
    catalogue.executescript(f"BEGIN IMMEDIATE; {_TABLES} {_TRACKS if for_writing else ''} COMMIT;")
