"""Synthesise the files that the guides use, in a folder for each: `python examples/practice.py FOLDER [GUIDE]...`."""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from synthesis import RATE, ambience, barks, hi_hat, kick, knocks, music, placed, snare, talk, whistles, word, write

from earmark.library.annotations import ANNOTATIONS, Annotation

DRUMS = {"kick": kick, "snare": snare, "hat": hi_hat}


def sound_design(folder: Path, random: Generator) -> None:
    """Drum samples, two long takes that hold three knocks among other sounds, and a fourth knock."""
    for name, drum in DRUMS.items():
        for number in range(1, 5):
            write(folder / "Sounds" / "Drums" / f"{name}-{number}.wav", drum(random))
    takes = {
        "hallway": {4: knocks(random), 10: talk(6, random), 22: knocks(random, count=4)},
        "yard": {3: barks(random), 12: knocks(random, count=2), 20: barks(random)},
    }
    for name, sounds in takes.items():
        write(folder / "Sounds" / "Takes" / f"{name}.flac", placed(ambience(30, random), sounds))
    write(folder / "knock.wav", knocks(random))


def field_recordings(folder: Path, random: Generator) -> None:
    """Three nights of an owl, a dove that sounds much like it, and other animals; five examples, and one review."""
    owl = partial(whistles, random, hertz=620, glide=0.85, note_seconds=0.35, count=3)
    dove = partial(whistles, random, hertz=520, glide=1.05, note_seconds=0.25, count=4)
    wren = partial(whistles, random, hertz=3500, glide=1.4, note_seconds=0.08, count=10)
    nights = {
        "may-01": {3: owl(), 10: owl(), 16: wren(), 22: owl(), 30: owl(), 37: owl()},
        "may-02": {5: owl(), 12: dove(), 20: barks(random), 28: owl(), 36: wren()},
        "may-03": {4: wren(), 11: owl(), 19: dove(), 27: wren(), 35: owl()},
    }
    for name, sounds in nights.items():
        write(folder / "Nights" / f"{name}.wav", placed(ambience(45, random, level=0.01), sounds))
    rows = [f"Nights/may-01.wav,{at},{at + 1.5},owl\n" for at in (3, 10, 22, 30, 37)]
    (folder / "owls.csv").write_text("".join(["file,start,end,label\n", *rows]))
    night, marks = Path("../Nights/may-02.wav"), {5: True, 12: False, 28: True}
    calls = [Annotation(night, None, at, at + 1.4, "owl", wanted=mark) for at, mark in marks.items()]
    (folder / "reviewed").mkdir(exist_ok=True)
    (folder / "reviewed" / "may-02.Table.1.selections.txt").write_bytes(ANNOTATIONS["raven"].file(calls))


def speech_archives(folder: Path, random: Generator) -> None:
    """Three episodes with one intro, of which two have an advert. Each host says "marisol" once."""
    intro, advert = music(5, random), talk(6, random, hertz=170) + 0.4 * music(6, random, lowest=60)
    for number, (hertz, at) in enumerate([(110, 12), (140, 17), (125, 9)], 1):
        host = partial(talk, random=random, hertz=hertz)
        sounds = {0: intro, 5: host(at - 5), at: word("marisol", random, hertz=hertz), at + 1: host(23 - at)}
        sounds |= {24: advert if number < 3 else host(6), 30: host(5)}
        write(folder / "Episodes" / f"episode-{number}.mp3", placed(ambience(35, random, level=0.001), sounds))
    write(folder / "marisol.wav", word("marisol", random, hertz=150))


def broadcast(folder: Path, random: Generator) -> None:
    """Three spots, of which two share their music, and two minutes of a station around midnight."""
    bed = 0.4 * music(10, random)
    spots = {name: bed + talk(10, random, hertz=150) for name in ("bakery-monday", "bakery-friday")}
    spots["garage"] = 0.4 * music(8, random, lowest=60) + talk(8, random, hertz=100)
    for name, sound in spots.items():
        write(folder / "Spots" / f"{name}.wav", sound)
    aired = {
        0: talk(12, random), 12: spots["bakery-monday"], 22: spots["garage"], 30: bed, 40: talk(15, random),
        55: spots["bakery-monday"], 65: talk(15, random), 80: spots["garage"][: 5 * RATE], 85: talk(15, random),
        100: spots["bakery-friday"], 110: talk(10, random),
    }  # fmt: skip
    first, second = np.split(placed(ambience(120, random, level=0.001), aired), 2)
    write(folder / "Logger" / "2026-03-02_2359.flac", first)
    write(folder / "Logger" / "2026-03-03_0000.flac", second)


def music_collections(folder: Path, random: Generator) -> None:
    """Three songs, with an MP3, a second file and an excerpt of some."""
    songs = {name: music(20, random, lowest=low) for name, low in [("harbour", 48), ("lantern", 60), ("meadow", 50)]}
    for name, sound in songs.items():
        write(folder / "Music" / "Album" / f"{name}.flac", sound)
    phone = folder / "Music" / "Phone"
    write(phone / "track01.mp3", songs["harbour"], compression_level=0.9)
    write(phone / "ringtone.flac", songs["harbour"][5 * RATE : 13 * RATE])
    shutil.copyfile(folder / "Music" / "Album" / "lantern.flac", phone / "track02.flac")


def research(folder: Path, random: Generator) -> None:
    """A folder for each of three classes."""
    for name, sound in {"bark": barks, "knock": knocks, "talk": partial(talk, 2)}.items():
        for number in range(1, 7):
            write(folder / "Classes" / name / f"{number}.wav", sound(random))


GUIDES = {
    guide.__name__.replace("_", "-"): guide
    for guide in (sound_design, field_recordings, speech_archives, broadcast, music_collections, research)
}


if __name__ == "__main__":
    for name in sys.argv[2:] or GUIDES:
        GUIDES[name](Path(sys.argv[1], name), np.random.default_rng(1))
