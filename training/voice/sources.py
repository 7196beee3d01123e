"""Where the training sound comes from. Each source yields `(voice, samples)` at 16 kHz.

No source here is measured by a trial or by `benchmarks.voices`.
"""

import contextlib
import io
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from earmark.arrays import Floats
from earmark.audio.decoder import read
from earmark.errors import AudioError
from training.debian import audio_files, debian
from training.voice.corpus import Source, Take, resampled
from training.voice.synthesis import flite, piper

GAME_RATE = 11025
MUSIC = "blobwars-data btanks-data extremetuxracer-data hyperrogue-music planetblupi-music-ogg supertux-data"
MUSIC += " ufoai-music warzone2100-music xmoto-data fretsonfire-songs-muldjord"
EFFECTS = "hydrogen-drumkits lmms-common sonic-pi-samples ufoai-sound lincity-ng-data"


def amazon_queen() -> Iterator[Take]:
    """A game's dialogue: a table of MP3 files, each named for its scene, and with a J where the hero speaks."""
    archive = next(debian("flight-of-the-amazon-queen").rglob("queen.1c")).read_bytes()
    (count,) = struct.unpack_from(">H", archive, 13)
    for entry, _, offset, size in struct.iter_unpack(">12sBII", archive[15 : 15 + 21 * count]):
        name = entry.decode()
        if ".SB" in name and "SSSS" not in name:  # those are effects
            hero = name.startswith("JOE") or name[6] == "J"
            voice = "hero" if hero else name[:3] if name[0] == "C" else name[:2]
            yield f"queen/{voice}", resampled(*soundfile.read(io.BytesIO(archive[offset : offset + size])))


def steel_sky() -> Iterator[Take]:
    """A game's dialogue: 8-bit samples packed with RNC, in files numbered from 50,000."""
    folder = next(debian("beneath-a-steel-sky").rglob("sky.dsk")).parent
    table, archive = (folder / "sky.dnr").read_bytes(), (folder / "sky.dsk").read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        packed, unpacked = Path(scratch, "packed"), Path(scratch, "unpacked")
        for number, place, length in sorted(struct.iter_unpack("<H3s3s", table[4:])):
            offset, size = int.from_bytes(place, "little"), int.from_bytes(length, "little") & 0x3FFFFF
            offset = (offset & 0x7FFFFF) << (4 if offset >> 23 else 0)
            if 50000 <= number < 60000 and archive.startswith(b"RNC", offset + 22):
                packed.write_bytes(archive[offset + 22 : offset + size])
                subprocess.run(["ancient", "decompress", packed, unpacked], check=True, capture_output=True)
                yield "sky", _unsigned_bytes(unpacked.read_bytes())


def drascula() -> Iterator[Take]:
    """A game's dialogue: bare 8-bit samples. Names that begin with S are effects."""
    for path in sorted(debian("drascula").rglob("*.ALS")):
        if not path.name.startswith("S"):
            yield "drascula", _unsigned_bytes(path.read_bytes())


def tuxpaint() -> Iterator[Take]:
    """The names of pictures, by a voice or two for each language."""
    for path, samples in _decoded(p for p in audio_files(debian("tuxpaint-stamps-default")) if "_desc" in p.stem):
        if not {"math", "alphabets"} & set(path.parts):
            yield f"tuxpaint/{path.stem.partition('_desc')[2]}", samples


def ktuberling() -> Iterator[Take]:
    """Single words, by a voice for each language."""
    for path, samples in _decoded(p for p in audio_files(debian("ktuberling-data")) if "@" not in p.parent.name):
        yield f"ktuberling/{path.parent.name}", samples


def klettres() -> Iterator[Take]:
    """Letters and syllables, by a voice for each language. English is left out."""
    paths = [p for p in audio_files(debian("klettres-data")) if not p.parents[1].name.startswith("en")]
    for path, samples in _decoded(paths):
        yield f"klettres/{path.parents[1].name}", samples


def hedgewars() -> Iterator[Take]:
    """Exclamations, in a game's voices."""
    paths = [p for p in audio_files(debian("hedgewars-data")) if "voices" in p.parts]
    for path, samples in _decoded(p for p in paths if p.parent.name not in ("Singer", "Robot")):
        yield f"hedgewars/{path.parent.name}", samples


def qabcs() -> Iterator[Take]:
    """Single words for children, by a voice for each language."""
    for path, samples in _decoded(p for p in audio_files(debian("qabcs-data")) if p.parent.name == "words"):
        yield f"qabcs/{path.parents[2].name}", samples


def music() -> Iterator[Take]:
    """Twelve seconds from each piece of game music."""
    paths = [p for package in MUSIC.split() for p in audio_files(debian(package)) if p.stat().st_size > 700_000]
    for _, samples in _decoded(paths, start=15, end=27):
        yield "music", samples


def effects() -> Iterator[Take]:
    """Drums, notes, animals, machines and weather: up to four seconds of each."""
    paths = [p for package in EFFECTS.split() for p in audio_files(debian(package))]
    paths += [p for p in audio_files(debian("tuxpaint-stamps-default")) if "_desc" not in p.stem]
    paths += [p for p in audio_files(debian("hedgewars-data")) if p.parent.name == "Sounds"]
    spoken = {"civilians", "soldiers", "math", "alphabets"}
    for _, samples in _decoded((p for p in paths if not spoken & set(p.parts)), end=4):
        yield "effects", samples


# The most that is taken from one voice. `steel_sky` is a whole cast under one name.
SPEECH_MINUTES: dict[Source, float] = {
    amazon_queen: 15, tuxpaint: 10, ktuberling: 5, hedgewars: 5, steel_sky: 120, klettres: 2, drascula: 25, qabcs: 5,
    flite: 20, piper: 25,
}  # fmt: skip
OTHER = (music, effects)


def _decoded(paths: Iterable[Path], **span: float) -> Iterator[tuple[Path, Floats]]:
    for path in paths:
        with contextlib.suppress(AudioError):  # a few of the packages' files cannot be decoded
            yield path, read(path, start=span.get("start"), end=span.get("end"))


def _unsigned_bytes(data: bytes) -> Floats:
    return resampled(np.frombuffer(data, np.uint8) / 128 - 1, GAME_RATE)
