"""Writes the library in tests/storage/format-1: `python -m tests.storage.make_format_1`.

Once format 1 is released, that library must never be written again. A later format gets a folder of its own.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from earmark import Library
from tests.sounds import music, write

FOLDER = Path(__file__).with_name("format-1")
SECONDS = 4
SEEDS = {"first.wav": 601, "album/second.flac": 602, "album/thïrd.wav": 603}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        audio, library = Path(scratch, "audio"), Library(Path(scratch, "library"))
        for name, seed in SEEDS.items():
            write(audio / name, music(SECONDS, seed))
        (audio / "broken.mp3").write_text("not sound")
        library.add(audio, exclude=["*.tmp"], settings={"passages": {"nbest": 3}})
        with closing(sqlite3.connect(library.path / "earmark.sqlite")) as catalogue:
            catalogue.executescript(
                "UPDATE roots SET path = CAST('/format-1/audio' AS BLOB), home = CAST('/format-1/library' AS BLOB);"
                "VACUUM"
            )
        shutil.rmtree(FOLDER, ignore_errors=True)
        shutil.copytree(library.path, FOLDER, ignore=shutil.ignore_patterns("*.lock"))


if __name__ == "__main__":
    main()
