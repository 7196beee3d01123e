"""How indexing and searching grow with a library. Each step prints one line of JSON.

    python -m benchmarks.scale hours 5          # through the command line: identify's recordings
    python -m benchmarks.scale hours 50         # and other music and speech, from benchmarks.bulk
    python -m benchmarks.scale analyses 1000    # and altered analyses of that, with the recordings of benchmarks.crowd
    python -m benchmarks.scale files 100000     # one-second files
    python -m benchmarks.scale long 10          # one file of that many hours
    python -m benchmarks.scale upkeep NAME      # on a library made above, such as files-100000: refresh, add one file
    python -m benchmarks.scale queries NAME     # clips of each kind and length, in an open library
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
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

import earmark
from benchmarks import bulk
from benchmarks.support import Material, Product, write
from benchmarks.trials import events, spoken
from benchmarks.trials import identify as trial
from earmark.analysis import EXTRACTORS, analyse, by_extractor
from earmark.arrays import Arrays
from earmark.audio import RATE, Facts
from earmark.audio.decoder import Decoder, read
from earmark.audio.files import FileState
from earmark.storage.upkeep import Upkeep
from earmark.storage.writer import Analysed, Place, writing
from training.debian import audio_files
from training.folders import CACHE

HOME = Path(os.environ.get("EARMARK_SCALE", CACHE / "scale"))
UNPLUGGED = HOME / "unplugged"
"""The folder of the recordings that were fed as analyses, and have no files."""
COMMAND = [sys.executable, "-m", "earmark"]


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
    return bulk.audio(HOME / "bulk", hours)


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


def trial_recordings() -> dict[str, list[Path]]:
    """What `benchmarks.crowd` looks for, by the folder that it has in the library."""
    sounds, words = events.prepare(Material()), spoken.prepare(Material())
    return {way: audio_files(sounds / way) for way in events.WAYS} | {"spoken": audio_files(words / "recordings")}


def fed_analyses(seconds: float) -> Iterator[tuple[str, float, Arrays]]:
    """Names, lengths and tables that come to so many seconds. The trials' recordings are spread evenly among them."""
    library, random = earmark.Library(HOME / "hours-50"), np.random.default_rng(0)
    models = [one for one in library.store.snapshot().listing() if one.path.is_relative_to(HOME.resolve())]
    kinds = {kind: [one for one in models if one.path.name.startswith(kind)] for kind in ("music", "speech")}
    hidden = [(f"{folder}/{path.name}", path) for folder, paths in trial_recordings().items() for path in paths]
    hidden = [hidden[number] for number in random.permutation(len(hidden))]
    left, spacing = seconds, seconds / (len(hidden) + 1)
    for number, model in enumerate(cycle(random.permutation(models))):
        if number % 100 == 0:
            source = earmark.Library(library.path).store.snapshot()  # lets go of its pages
        if hidden and left < len(hidden) * spacing:
            name, path = hidden.pop()
            analysis = analyse(decoder := Decoder(path, treble=True), treble=decoder.treble)
            # They hold music that `identify` takes for unknown, so their peaks are bent too.
            yield (
                name,
                analysis.seconds,
                {**analysis.tables, "peaks": bulk.bent_peaks(analysis.tables["peaks"], random)},
            )
            left -= analysis.seconds
        kind = kinds[model.path.name.partition("-")[0]]
        other = source.tables(kind[random.integers(len(kind))].id)["windows"]
        tables = bulk.altered_analysis(source.tables(model.id), other, random)
        yield f"{number // 1000}/{number}-{model.path.name}", model.seconds, tables
        if (left := left - model.seconds) <= 0:
            return


def feed(amount: str) -> None:
    """Add to a copy of the 50 hours as a run does: in commits of half an hour, with the upkeep beside them."""
    library, pending = earmark.Library(HOME / f"analyses-{amount}"), []
    facts, missing = Facts(format="wav", codec="pcm_s16le", rate=RATE, channels=1), float(amount) * 3600
    missing -= library.info().seconds
    with writing(library.path) as writer:
        upkeep = Upkeep(writer, library.store.registry)
        with writer.transaction():
            root = writer.keep_root(str(UNPLUGGED), whole=True)

        def commit() -> None:
            with writer.transaction():
                writer.add([(n, *item) for n, item in zip(writer.reserve_ids(len(pending)), pending, strict=True)])
            pending.clear()
            upkeep.keep_up()

        for number, (name, seconds, tables) in enumerate(fed_analyses(missing)):
            if sum(analysed.seconds for _, analysed in pending) > 1800:
                commit()
            place, kept = (
                Place(root, root.prefix + name, FileState(number, 0, 0, number, 0)),
                by_extractor(tables, EXTRACTORS),
            )
            pending.append((place, Analysed(seconds=seconds, analyses=kept, facts=facts, glimpse=0, digest=b"")))
        commit()
        upkeep.finish()


def analyses(amount: str) -> dict[str, float]:
    shutil.rmtree(library := HOME / f"analyses-{amount}", ignore_errors=True)
    shutil.copytree(HOME / "hours-50", library)
    trial_recordings()  # are prepared before the clock starts
    return measured(sys.executable, "-m", "benchmarks.scale", "feed", amount) | described(library)


def upkeep(name: str) -> dict[str, float]:
    library, extra = ("--library", HOME / name), HOME / "extra" / "one.wav"
    extra.parent.mkdir(exist_ok=True)
    soundfile.write(extra, read(audio_files(recordings())[0], end=30)[::-1], 13_000)
    steps = {"info": ["info", "--json"], "refresh": ["index"], "add_one": ["index", extra], "remove": ["remove", extra]}
    figures = {step: measured(*COMMAND, *words, *library) for step, words in steps.items()}
    return {f"{step}_{what}": value for step, taken in figures.items() for what, value in taken.items()}


def query_clips(count: int = 10) -> dict[str, list[list[tuple[np.ndarray, int]]]]:
    """For each case, the examples of `count` searches. The music and the speech are in the library; the rest is not."""
    folder = events.prepare(Material())
    classes = defaultdict(list)
    for name, kind in json.loads((folder / "truth.json").read_text())["queries"].items():
        classes[kind].append(read(folder / "queries" / name))
    sounds = {"sounds": [np.resize(np.concatenate(takes), 20 * RATE) for takes in classes.values()][:count]}
    for kind in ("music", "speech"):
        paths = [path for path in audio_files(recordings()) if path.name.startswith(kind)]
        sounds[kind] = [read(path, start=10, end=30) for path in paths[:: len(paths) // count][:count]]
    cases = {
        f"{kind}_{seconds}s": [[_loud_part(sound, seconds)] for sound in sounds[kind]]
        for kind in sounds
        for seconds in (0.05, 0.5, 3, 10)
    }
    folder, words = spoken.prepare(Material()), defaultdict(list)
    for name, about in json.loads((folder / "truth.json").read_text())["queries"].items():
        words[about["word"]].append(read(folder / "queries" / name))
    cases["word"] = [takes[:1] for takes in words.values()][:count]
    cases["five_words"] = [takes[::3][:5] for takes in words.values()][:count]
    cases["five_sounds"] = [takes[:5] for takes in classes.values()][:count]
    cases |= {
        f"five_{kind}_3s": [np.split(one[: 15 * RATE], 5) for one in sounds[kind]] for kind in ("music", "speech")
    }
    return {case: [[(clip, RATE) for clip in examples] for examples in each] for case, each in cases.items()}


def _loud_part(sound: np.ndarray, seconds: float) -> np.ndarray:
    pieces = sound[: len(sound) // (size := round(seconds * RATE)) * size].reshape(-1, size)
    return pieces[pieces.std(axis=1).argmax()]


def queries(name: str) -> dict[str, float]:
    """Each case's median and slowest, after one pass that warms the disk's cache."""
    library, cases, figures = earmark.Library(HOME / name), query_clips(), {}
    asks = {case: (library.search, searches) for case, searches in cases.items()}
    asks["same_3s"] = partial(library.search, same=True), cases["music_3s"] + cases["speech_3s"]
    asks["similar_3s"] = library.similar, cases["music_3s"] + cases["speech_3s"]
    for case, (ask, searches) in asks.items():
        times = []
        for examples in searches * 2:
            began = time.perf_counter(), time.process_time()
            ask(*examples)
            times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
        wall, cpu = np.rint(1000 * np.array(times[len(searches) :]).T)
        figures |= {f"{case}_ms": np.median(wall), f"{case}_slowest_ms": wall.max(), f"{case}_cpu_ms": np.median(cpu)}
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
