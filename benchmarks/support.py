"""What every trial needs: its material, sound in and out, and a way to call the product."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
import wave
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import earmark
from earmark import audio
from earmark.audio import decoder
from training.debian import audio_files
from training.folders import CACHE, DATA
from training.levels import rms

RATE = 22050


@dataclass(frozen=True)
class Material:
    """One choice of Debian packages and random seed. Material is cached by `name`: give each choice its own."""

    name: str = "open"
    seed: int = 1
    music: tuple[str, ...] = ("wesnoth-1.16-music", "singularity-music", "nexuiz-music")
    voices: str = "fillets-ng-data-cs"
    absent: tuple[str, ...] = ("drascula-music",)
    chatter: tuple[str, ...] = ("asterisk-core-sounds-es-wav", "asterisk-core-sounds-ru-wav")
    new_voices: tuple[str, ...] = ()
    """The two whose digits are only asked for. By default the seed draws them."""
    data: Path = DATA

    def folder(self, trial: str) -> Path:
        return CACHE / self.name / trial


def emptied(folder: Path, *subfolders: str) -> None:
    """Start a trial's folder afresh."""
    shutil.rmtree(folder, ignore_errors=True)
    for name in subfolders:
        (folder / name).mkdir(parents=True)


def read(path: Path, rate: int = RATE) -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-i", path, "-ac", "1", "-ar", str(rate), "-f", "f32le", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, "f4")


def transform(sound: np.ndarray, *options: str, to: Path | None = None) -> np.ndarray:
    """Pass `sound` through ffmpeg with `options`; write it to a file, or return it."""
    raw = ["-f", "f32le", "-ar", str(RATE), "-ac", "1"]
    command = ["ffmpeg", "-v", "error", "-y", *raw, "-i", "-", *options, *([to] if to else [*raw, "-"])]
    done = subprocess.run(command, input=sound.astype("f4").tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, "f4")


def write(path: Path, sound: np.ndarray, rate: int = RATE) -> None:
    with wave.open(str(path), "wb") as out:
        out.setparams((1, 2, rate, 0, "NONE", ""))
        out.writeframes((sound / max(1.0, np.abs(sound).max()) * 32767).astype("<i2").tobytes())


def pink(length: int, random: np.random.Generator) -> np.ndarray:
    hertz = np.fft.rfftfreq(length, 1 / RATE)
    return np.fft.irfft(np.fft.rfft(random.normal(size=length)) * (hertz > 40) / np.sqrt(hertz + 1), length)


def standard_library(folder: Path) -> earmark.Library:
    """A library of a trial's recordings that is kept between runs. Delete `kept-library` when the analysis changes."""
    library = earmark.Library(folder / "kept-library")
    library.add(folder / "recordings")
    return library


def excerpts(folder: Path, seconds: float, count: int) -> list[tuple[np.ndarray, int]]:
    """Clips for the Python API, from 10 s into recordings that are spread over `folder`."""
    clips = []
    for path in np.random.default_rng(0).permutation(audio_files(folder)):
        with suppress(earmark.EarmarkError):  # it ends before then
            sound = decoder.read(path, start=10, end=10 + seconds)
            if len(sound) > 0.99 * seconds * audio.RATE and rms(sound) > 1e-3:
                clips.append((sound, audio.RATE))
        if len(clips) == count:
            break
    return clips


class Product:
    """The `earmark` command (or $EARMARK) on one fresh library, with the seconds that each call took."""

    def __init__(self, library: Path) -> None:
        self.command = shlex.split(os.environ.get("EARMARK", "")) or [sys.executable, "-m", "earmark"]
        self.library = library
        self.seconds: dict[str, float] = {}

    def call(self, verb: str, *arguments: object) -> str:
        began = time.perf_counter()
        command = [*self.command, verb, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        self.seconds[verb] = self.seconds.get(verb, 0) + time.perf_counter() - began
        nothing_found = done.returncode == 1 and verb in ("search", "duplicates") and "Traceback" not in done.stderr
        if done.returncode and not nothing_found:
            raise SystemExit(f"{done.stderr[-3000:]}\nearmark {verb} exited with {done.returncode}")
        return done.stdout

    def index(self, *paths: Path) -> None:
        """With the encoder that $EARMARK_TRIALS_ENCODER names, if it is set."""
        shutil.rmtree(self.library, ignore_errors=True)
        encoder = ["--encoder", name] if (name := os.environ.get("EARMARK_TRIALS_ENCODER")) else []
        self.call("index", *paths, *encoder, "--library", self.library)

    def ask(self, verb: str, queries: list[Path], *options: object) -> dict[str, list[dict]]:
        return by_query(self.call(verb, *queries, "--library", self.library, "--json", *options))


def by_query(lines: str) -> dict[str, list[dict]]:
    """JSON Lines results, in their order, under the name of each query's file."""
    results = defaultdict(list)
    for line in lines.splitlines():
        match = json.loads(line)
        results[Path(match["query"]).name].append(match)
    return results
