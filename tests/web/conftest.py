import os
import shutil
from contextlib import ExitStack

import numpy as np
import pytest
from fastapi.testclient import TestClient

from earmark import Library
from earmark.web.app import create_app
from tests.sounds import cut, music, noise, write

RATE = 22050


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """A show with a jingle at 20 s, the same show as MP3, and others. Browsers play neither AIFF nor AU."""
    folder = tmp_path_factory.mktemp("web") / "recordings"
    jingle = music(5, seed=1, rate=RATE)
    show = np.concatenate([music(20, seed=2, rate=RATE), jingle, music(8, seed=3, rate=RATE)])
    write(folder / "shows" / "monday.aiff", np.column_stack([show, show / 2]), RATE)
    write(folder / "shows" / "monday again.mp3", show, RATE)
    for seed, name in enumerate(["alpha.flac", "beta.ogg", "<img src=x onerror=alert(1)>.wav", "=1+1.wav"], 4):
        write(folder / "tunes" / name, music(12, seed=seed, rate=RATE), RATE)
    write(folder / "tunes" / "latin.wav", music(3, seed=9)).rename(folder / "tunes" / os.fsdecode(b"caf\xe9.wav"))
    write(folder / "noises" / "hiss.wav", np.concatenate([noise(4), np.zeros(16000)]))
    write(folder.parent / "jingle.au", cut(show, 20, 25, RATE), RATE)
    return folder


@pytest.fixture(scope="session")
def jingle(recordings):
    return recordings.parent / "jingle.au"


@pytest.fixture(scope="session")
def indexed(recordings):
    library = Library(recordings.parent / "library")
    library.add(recordings, jobs=1)
    return library


@pytest.fixture(scope="session")
def ids(indexed):
    return {recording.path.name: recording.id for recording in indexed.store.snapshot().listing()}


@pytest.fixture
def library(indexed, library_path):
    """A copy of the index for one test. The recordings are shared, and must not be changed."""
    return Library(shutil.copytree(indexed.path, library_path))


@pytest.fixture
def connect():
    """Start the application for a library, with no socket, and give its client."""
    with ExitStack() as stack:
        yield lambda library, **options: stack.enter_context(
            TestClient(create_app(library, **options), "http://127.0.0.1:8440")
        )


@pytest.fixture
def client(connect, library):
    return connect(library)
