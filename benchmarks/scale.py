"""How indexing and searching grow with a library. Each step prints one line of JSON.

    python -m benchmarks.scale hours 5          # through the command line: identify's recordings
    python -m benchmarks.scale hours 50         # and altered versions of them
    python -m benchmarks.scale analyses 1000    # altered analyses of the 50 hours, fed to the store
    python -m benchmarks.scale files 100000     # one-second files
    python -m benchmarks.scale long 10          # one file of that many hours
    python -m benchmarks.scale upkeep NAME      # on a library made above, such as files-100000: refresh, add one file
    python -m benchmarks.scale queries NAME     # a 3 s clip in an open library
    python -m benchmarks.scale identify NAME    # the trial's queries against it
    python -m benchmarks.scale duplicates NAME  # `earmark duplicates` on it

Memory is read from /proc, so this needs Linux.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
import soxr

import earmark
from benchmarks.support import Material, Product, excerpts, write
from benchmarks.trials import identify as trial
from earmark.analysis import EXTRACTORS, by_extractor
from earmark.audio import RATE, Facts
from earmark.audio.decoder import read
from earmark.audio.files import FileState
from earmark.copies.stored import FREQUENCY_STEP_HERTZ
from earmark.features.windows.stored import DIMENSIONS
from earmark.storage.upkeep import Upkeep
from earmark.storage.writer import Analysed, Place, writing
from training.debian import audio_files
from training.folders import CACHE

HOME = Path(os.environ.get("EARMARK_SCALE", CACHE / "scale"))
COMMAND = [sys.executable, "-m", "earmark"]
# Played backwards and at these speeds, a recording is a copy neither of itself nor of its other versions.
SPEEDS = (1.0, 0.87, 1.15, 0.76, 1.32, 0.66, 1.52, 0.57, 1.75)


def recordings() -> Path:
    return trial.prepare(Material()) / "recordings"


def measured(*command: object) -> dict[str, float]:
    """Run a command. Memory is the peak of the sum over its processes, with shared pages counted in each."""
    began, peak_kb, child = time.perf_counter(), 0, subprocess.Popen(list(map(str, command)), stdout=sys.stderr)
    while not (done := os.wait4(child.pid, os.WNOHANG))[0]:
        with suppress(OSError):  # a process ended while it was looked at
            workers = [pid for f in Path(f"/proc/{child.pid}/task").glob("*/children") for pid in f.read_text().split()]
            peak_kb = max(peak_kb, sum(map(_resident_kb, [child.pid, *workers])))
        time.sleep(0.05)
    if done[1]:
        raise SystemExit(f"{command} failed")
    wall, usage = time.perf_counter() - began, done[2]
    return {"wall_seconds": wall, "cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_mb": peak_kb * 1.024e-3}


def _resident_kb(pid: object) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def described(library: Path) -> dict[str, float]:
    info = earmark.Library(library).info()
    size = sum(path.stat().st_size for path in library.rglob("*") if path.is_file())
    hours = info.seconds / 3600
    return {"recordings": info.recordings, "hours": hours, "parts": info.parts, "mb_an_hour": size / 1e6 / hours}


def indexed(name: str, *paths: Path) -> dict[str, float]:
    shutil.rmtree(library := HOME / name, ignore_errors=True)
    figures = measured(*COMMAND, "index", *paths, "--library", library) | described(library)
    return figures | {"cpu_seconds_an_hour": figures["cpu_seconds"] / figures["hours"]}


def altered_audio(hours: float) -> list[Path]:
    """At least that many hours of 16 kHz WAV files, which are written once."""
    paths, seconds = [], 0.0
    for number, speed in enumerate(SPEEDS):
        for source in audio_files(recordings()):
            if seconds >= hours * 3600:
                return paths
            paths.append(path := HOME / "altered" / str(number) / f"{source.stem}-{number}.wav")
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                if number:
                    sound = soxr.resample(read(HOME / "altered/0" / f"{source.stem}-0.wav"), RATE * speed, RATE)
                else:
                    sound = read(source)[::-1]
                soundfile.write(path, (sound.clip(-1, 1) * 32767).astype(np.int16), RATE)
            seconds += soundfile.info(path).duration
    raise SystemExit(f"There are only {seconds / 3600:.0f} hours to be had")


def hours(amount: str) -> dict[str, float]:
    return indexed(f"hours-{amount}", recordings(), *altered_audio(float(amount) - 5.5))


def long(amount: str) -> dict[str, float]:
    path = HOME / f"long-{amount}.wav"
    with soundfile.SoundFile(path, "w", RATE, 1) as sound:
        for piece in altered_audio(float(amount)):
            sound.write(soundfile.read(piece, dtype="int16")[0])
    figures = indexed(f"long-{amount}", path)
    path.unlink()
    return figures


def files(amount: str) -> dict[str, float]:
    folder = HOME / f"samples-{amount}"
    if not folder.exists():
        sounds = (soundfile.read(path, dtype="int16")[0] for path in altered_audio(int(amount) / 3500))
        seconds = (second for sound in sounds for second in sound[: len(sound) // RATE * RATE].reshape(-1, RATE))
        for number, second in zip(range(int(amount)), seconds, strict=False):
            (folder / f"{number // 200:03}").mkdir(parents=True, exist_ok=True)
            write(folder / f"{number // 200:03}" / f"{number:06}.wav", second / 32767, RATE)
    return indexed(f"files-{amount}", folder)


def altered_analysis(tables: dict[str, np.ndarray], random: np.random.Generator) -> dict[str, np.ndarray]:
    """As dense and as varied as `tables`, and a copy of nothing."""
    altered = dict(tables)
    # Each half second of peaks is moved in pitch and bent, so no more than that agrees with any other version.
    peaks = altered["peaks"] = tables["peaks"].copy()
    stretch = peaks["time"] // 500
    octaves = np.log2(np.maximum(peaks["frequency"] * FREQUENCY_STEP_HERTZ, 1) / 800)
    shift, bend = random.uniform(-1, 1, (2, stretch.max(initial=0) + 1))[:, stretch]
    hertz = 800 * 2 ** (octaves * (1 + 0.1 * bend) + 0.25 * shift)
    low, high = tables["peaks"]["frequency"].min(initial=65535), tables["peaks"]["frequency"].max(initial=0)
    moved = hertz / FREQUENCY_STEP_HERTZ
    peaks["frequency"] = np.where((moved < low) | (moved > high), peaks["frequency"], moved)
    # The frame tables are cut at the same random places, joined in another order, and given a little noise.
    steps = len(tables["voice"])
    cuts = np.cumsum(random.integers(5, 40, steps // 5 + 1))
    piece = np.searchsorted(cuts, np.arange(steps), "right")
    order = np.argsort(random.permutation(len(cuts))[piece], kind="stable")
    for name in ("frames", "chroma", "voice"):
        rows = tables[name].reshape(steps, -1)[order]
        limits = np.iinfo(rows.dtype)
        tint = random.integers(-3, 4, rows.shape[1], np.int16)
        rows = (rows + tint).clip(limits.min, limits.max).astype(rows.dtype)
        altered[name] = rows.reshape(tables[name].shape)
    # Each version's windows lean another way, so that the index does not see the same vectors over and over.
    lean = np.pad(random.normal(0, 6, DIMENSIONS), (0, tables["windows"].shape[1] - DIMENSIONS))
    altered["windows"] = (tables["windows"] + lean).clip(-128, 127).astype(np.int8)
    for name in ("summary", "drift"):
        altered[name] = (tables[name] * random.normal(1, 0.05, tables[name].shape)).astype(tables[name].dtype)
    return altered


def feed(amount: str) -> None:
    """Add to a copy of the 50 hours as a run does: in commits of half an hour, with the upkeep beside them."""
    source, library = earmark.Library(HOME / "hours-50").store.snapshot(), earmark.Library(HOME / f"analyses-{amount}")
    models = [recording for recording in source.listing() if recording.path.is_relative_to(HOME.resolve())]
    random, seconds, pending = np.random.default_rng(0), source.seconds, []
    with writing(library.path) as writer:
        upkeep = Upkeep(writer, library.store.registry)
        with writer.transaction():
            root = writer.keep_root(str(HOME / "unplugged"), whole=True)
        for number in count():
            model = models[number % len(models)]
            place = Place(root, f"{root.prefix}{number // 1000}/{number}.wav", FileState(number, 0, 0, number, 0))
            facts = Facts(format="wav", codec="pcm_s16le", rate=RATE, channels=1)
            kept = by_extractor(altered_analysis(dict(source.tables(model.id)), random), EXTRACTORS)
            pending.append((place, Analysed(seconds=model.seconds, analyses=kept, facts=facts, glimpse=0, digest=b"")))
            seconds += model.seconds
            if (is_full := seconds >= float(amount) * 3600) or sum(a.seconds for _, a in pending) > 1800:
                with writer.transaction():
                    writer.add([(n, *item) for n, item in zip(writer.reserve_ids(len(pending)), pending, strict=True)])
                pending, source = [], earmark.Library(HOME / "hours-50").store.snapshot()  # lets go of its pages
                upkeep.keep_up()
            if is_full:
                break
        upkeep.finish()


def analyses(amount: str) -> dict[str, float]:
    shutil.rmtree(library := HOME / f"analyses-{amount}", ignore_errors=True)
    shutil.copytree(HOME / "hours-50", library)
    return measured(sys.executable, "-m", "benchmarks.scale", "feed", amount) | described(library)


def upkeep(name: str) -> dict[str, float]:
    library, extra = ("--library", HOME / name), HOME / "extra" / "one.wav"
    extra.parent.mkdir(exist_ok=True)
    soundfile.write(extra, read(audio_files(recordings())[0], end=30)[::-1], 13_000)
    steps = {"info": ["info", "--json"], "refresh": ["index"], "add_one": ["index", extra], "remove": ["remove", extra]}
    figures = {step: measured(*COMMAND, *words, *library) for step, words in steps.items()}
    return {f"{step}_{what}": value for step, taken in figures.items() for what, value in taken.items()}


def queries(name: str) -> dict[str, float]:
    """Medians and the slowest, after one pass that warms the disk's cache."""
    library, clips, figures = earmark.Library(HOME / name), excerpts(recordings(), 3, 20), {}
    asks = {"search": library.search, "same": lambda clip: library.search(clip, same=True), "similar": library.similar}
    for kind, ask in asks.items():
        times = []
        for clip in clips * 2:
            began = time.perf_counter(), time.process_time()
            ask(clip)
            times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
        wall, cpu = 1000 * np.array(times[len(clips) :]).T
        figures |= {f"{kind}_ms": np.median(wall), f"{kind}_slowest_ms": wall.max(), f"{kind}_cpu_ms": np.median(cpu)}
    return figures


def identify(name: str) -> dict[str, float]:
    folder, product = recordings().parent, Product(HOME / name)
    results = product.ask("search", audio_files(folder / "queries"), "--same")
    return trial.score(folder, results) | {"search_seconds": product.seconds["search"]}


def duplicates(name: str) -> dict[str, float]:
    """Through the Python API, because the command's status is 1 when there are none."""
    return measured(sys.executable, "-c", f"import earmark; earmark.Library({str(HOME / name)!r}).duplicates()")


def main() -> None:
    steps = {
        step.__name__: step for step in (hours, analyses, feed, files, long, upkeep, queries, identify, duplicates)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("what", help="an amount, or the name of a library in $EARMARK_SCALE")
    arguments = parser.parse_args()
    HOME.mkdir(parents=True, exist_ok=True)
    if figures := steps[arguments.step](arguments.what):
        print(json.dumps(vars(arguments) | {name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
