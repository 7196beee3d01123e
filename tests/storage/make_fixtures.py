"""Writes the stored files that every later version must open. All of their sound is synthetic.

    python -m tests.storage.make_fixtures library

Each is named for the format of the earmark that runs this. Once a format is released, never write its files again.
"""

import argparse
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from fastapi.testclient import TestClient

import earmark
from earmark.perception import model
from earmark.storage import catalogue, ratings
from earmark.web.app import create_app
from tests.audio.files import plain, with_tracks
from tests.notes import listening_test, table
from tests.sounds import music, write

HERE = Path(__file__).parent
SECONDS = 4
SEEDS = {"first.wav": 601, "album/second.flac": 602, "album/thïrd.wav": 603}
TRACK_SECONDS, TRACK_SEEDS = 2, (604, 605)


def write_audio(folder):
    for name, seed in SEEDS.items():
        write(folder / name, music(SECONDS, seed))
    (folder / "broken.mp3").write_text("not sound")
    return folder


def _keep_library(library, target):
    """Its root becomes /NAME/audio, which is also found in a folder `audio` beside a copy of the library."""
    places = [os.fsencode(f"/format-{catalogue.FORMAT}/{name}") for name in ("audio", "library")]
    with closing(sqlite3.connect(library.path / catalogue.CATALOGUE, isolation_level=None)) as database:
        database.execute("UPDATE roots SET path = ?, home = ?", places)
        database.execute("VACUUM")
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(library.path, target, ignore=shutil.ignore_patterns("*.lock"))


def make_library(scratch):
    """`format-N`: three recordings and a skipped file."""
    library = earmark.Library(scratch / "library")
    library.add(write_audio(scratch / "audio"), exclude=["*.tmp"], settings={"passages": {"nbest": 3}})
    _keep_library(library, HERE / f"format-{catalogue.FORMAT}")


def make_video(scratch):
    """`format-N-video`: a video with two sound tracks, of which the second is the default, and its library."""
    target, library = HERE / f"format-{catalogue.FORMAT}-video", earmark.Library(scratch / "library")
    (target / "audio").mkdir(parents=True, exist_ok=True)
    sounds = [music(TRACK_SECONDS, seed) for seed in TRACK_SEEDS]
    (target / "audio/episode.mkv").write_bytes(with_tracks(*sounds, default=1))
    library.add(target / "audio")
    _keep_library(library, target / "library")


def make_model(scratch):
    """`model-format-N.json`: trained on ratings of synthetic notes."""
    rated = table(scratch / "rated.csv", listening_test(scratch, 16))
    earmark.train(rated, output=HERE / f"model-format-{model.FORMAT}.json", features=["mfcc", "voice", "attack"])


def make_ratings(scratch):
    """`ratings-format-N`: two ratings of the recordings of `format-N`, one of them against an upload."""
    library, target = earmark.Library(scratch / "library"), HERE / f"ratings-format-{ratings.FORMAT}"
    library.add(audio := write_audio(scratch / "audio"))
    ids = {recording.path.name: recording.id for recording in library.store.snapshot().listing()}
    first, third = ({"recording": ids[name], "start": 1, "end": 1.25} for name in ("first.wav", "thïrd.wav"))
    with TestClient(create_app(library), "http://127.0.0.1:8440") as client:
        upload = {"clip": client.post("/api/clips", content=plain(music(0.25, 606))).json()["id"], "start": 0, "end": 1}
        for opinion in ({"b": third, "score": 2, "set": "blind", "listener": "Zoë"}, {"b": upload, "score": 3}):
            client.put("/api/ratings", json={"a": first, **opinion}).raise_for_status()
    with closing(sqlite3.connect(library.path / ratings.RATINGS, isolation_level=None)) as database:
        moved = "CAST(replace(CAST(path AS TEXT), ?, ?) AS BLOB)"
        database.execute(f"UPDATE sides SET path = {moved}", (str(audio), f"/format-{catalogue.FORMAT}/audio"))
        database.execute("VACUUM")
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(library.path / ratings.RATED, target / ratings.RATED)
    shutil.copy(library.path / ratings.RATINGS, target)


def main():
    makers = {"library": [make_library, make_video], "model": [make_model], "ratings": [make_ratings]}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=makers)
    for make in makers[parser.parse_args().what]:
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch).resolve())


if __name__ == "__main__":
    main()
