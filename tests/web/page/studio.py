"""The library that the page is tested on, and a server for it in this process."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager

import numpy as np
import soundfile
import uvicorn

from earmark import Library
from earmark.web.app import create_app
from tests.animals import ambience, placed, trill, yaps
from tests.sounds import RATE, cut, music, words, write

TOKEN = "correct-horse-battery"
JINGLE = music(5, seed=1)
MARKUP = "<img src=x onerror=alert(1)>.wav"
SONG, TITLE = music(14, seed=4), "The Long Way Round (Remastered Anniversary Edition, with Bonus Material)"


def tagged(path, sound, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for name, value in tags.items():
            setattr(file, name, value)
        file.write(sound)


def build(folder):
    """Three indexed folders, in two places. Browsers play neither AIFF nor AU."""
    effects, songs, field = folder / "home" / "Effects", folder / "home" / "Music", folder / "media" / "Field"
    for seed in range(6):
        write(effects / "dogs" / f"dog {seed}.wav", yaps(seed))
    for seed, name in enumerate(["cafe\u0301.wav", "=1+1.wav", MARKUP, "latin.wav", "twin.wav"]):
        write(effects / "birds" / name, trill(seed))
    (effects / "birds" / "latin.wav").rename(effects / "birds" / os.fsdecode(b"na\xefve.wav"))
    shutil.copy(effects / "birds" / "twin.wav", effects / "birds" / "twin again.wav")

    show = np.concatenate([music(20, seed=2), JINGLE, music(8, seed=3)])
    write(songs / "monday.aiff", np.column_stack([show, show / 2]))
    write(songs / "monday again.mp3", show)
    for name in ("Albums/song.flac", "Downloads/song.mp3"):
        tagged(songs / name, SONG, title=TITLE, artist="Beyoncé")
    write(songs / "Albums/two pieces.wav", np.concatenate([cut(SONG, 0, 4.5), cut(SONG, 9, 14)]))

    write(field / "night.wav", placed(ambience(64), {2 + 4 * n: yaps(10 + n) for n in range(14)} | {59: words(1, 1)}))
    write(field / "long.wav", ambience(606, seed=1, rate=8000), 8000)
    write(folder / "jingle.au", JINGLE)
    write(folder / "bark.wav", yaps(99))
    (library := Library(folder / "library")).add(effects, songs, field, jobs=1)
    return library


def copy_of(library, folder):
    """The recordings are copied too, and the library takes them along."""
    return Library(shutil.copytree(library.path.parent, folder) / "library")


def recording(library, name):
    return next(one for one in library.store.snapshot().listing() if one.path.name == name)


@contextmanager
def serving(library, port=0, token=TOKEN, **options):
    """The server's address."""
    app = create_app(library, token=token, **options)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", port)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        address = f"http://127.0.0.1:{listening.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=[[listening]])).start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
