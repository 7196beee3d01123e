"""The HTTP API's cost, and how it bears load: `python -m benchmarks.server [overhead] [load] [seek] [page]`.

Run nothing else meanwhile.
"""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import numpy as np
import psutil

import earmark
from benchmarks.speed import Figures, timed
from benchmarks.support import Material, standard_library
from benchmarks.trials import identify
from training.debian import audio_files

CLIENTS, LOAD_SECONDS = 8, 60
CLIPS = 100
PAGE_REQUESTS = 20
TOKEN = secrets.token_urlsafe()
LONG_FORMATS = {"mp3": ["-q:a", "7"], "m4a": ["-b:a", "48k"], "opus": ["-b:a", "24k"], "flac": []}


@contextmanager
def serving(library: earmark.Library) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "earmark", "serve", "--library", str(library.path), "--port", "0"]
    environment = os.environ | {"EARMARK_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0] + "api", psutil.Process(server.pid)
        finally:
            server.send_signal(signal.SIGINT)
            print(server.stderr.read(), end="", file=sys.stderr)


def client_of(address: str) -> httpx.Client:
    headers, hooks = {"Authorization": f"Bearer {TOKEN}"}, {"response": [httpx.Response.raise_for_status]}
    return httpx.Client(base_url=address, timeout=120, headers=headers, event_hooks=hooks)


def overhead(folder: Path) -> Figures:
    """The median difference between searching for a clip through the server and in this process."""
    library, clips = standard_library(folder), audio_files(folder / "queries")
    with serving(library) as (address, _), client_of(address) as client:
        times = []
        for clip in clips[:: len(clips) // CLIPS]:
            body = clip.read_bytes()
            kept = {"clip": client.post("clips", content=body).json()["id"]}
            library.search(clip)  # so that neither side pays for reading the index from disk
            sent, by_id = timed(client.post, "search", content=body), timed(client.get, "search", params=kept)
            times.append((timed(library.search, clip), sent, by_id))
    direct, sent, by_id = 1000 * np.transpose(times[5:])
    medians = {"search_ms": direct, "added_with_upload_ms": sent - direct, "added_by_id_ms": by_id - direct}
    return {name: float(np.median(values)) for name, values in medians.items()}


def load(folder: Path) -> Figures:
    """Clients upload, search, and fetch the waveform and the sound of the best result, with no pause."""
    clips = audio_files(folder / "queries")

    def visit(client: httpx.Client, number: int) -> None:
        body = clips[number * 7 % len(clips)].read_bytes()
        if number // CLIENTS % 2:
            found = client.post("search", content=body).json()
        else:
            kept = {"clip": client.post("clips", content=body).json()["id"]}
            found = client.get("search", params=kept).json()
            client.get("similar", params=kept)
        for match in found[:1]:
            for part in ("waveform", "audio"):
                client.get(f"recordings/{match['recording']}/{part}", params={k: match[k] for k in ("start", "end")})

    def work(first: int) -> list[bool]:
        outcomes = []
        with client_of(address) as client:
            for number in count(first, CLIENTS):
                if time.monotonic() > deadline:
                    break
                try:
                    visit(client, number)
                    outcomes.append(True)
                except httpx.HTTPError as error:
                    print(error, file=sys.stderr)
                    outcomes.append(False)
        return outcomes

    with serving(standard_library(folder)) as (address, server), ThreadPoolExecutor(CLIENTS) as pool:
        with client_of(address) as client:
            visit(client, 0)
        deadline, memory = time.monotonic() + LOAD_SECONDS, []
        running = pool.map(work, range(CLIENTS))
        for _ in range(LOAD_SECONDS):
            time.sleep(1)
            used = [process.memory_info() for process in (server, *server.children())]
            memory.append(sum(one.rss - one.shared for one in used) / 1e6)  # the mapped index is the system's cache
        outcomes = [outcome for outcomes in running for outcome in outcomes]
    quarters = {
        f"memory_quarter_{n}_mb": float(np.median(part)) for n, part in enumerate(np.split(np.array(memory), 4), 1)
    }
    return {"searches": len(outcomes), "errors": outcomes.count(False), **quarters}


def seek(folder: Path) -> Figures:
    """In a 3-hour file of each format: until the first sound of a passage at 2:50:00, and the waveform of it all."""
    long = folder.parent / "long"
    for suffix, options in LONG_FORMATS.items():
        if not (target := long / "recordings" / f"long.{suffix}").exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            _repeat(audio_files(folder / "recordings")[0], options, target)
    figures = {}
    with serving(standard_library(long)) as (address, _), client_of(address) as client:

        def first_sound(recording: int) -> None:
            with client.stream("GET", f"recordings/{recording}/audio", params={"start": 10_200}) as response:
                next(response.iter_bytes())

        client.get("search", params={"recording": 1, "start": 5, "end": 8})
        for recording in client.get("recordings").json():
            suffix = Path(recording["path"]).suffix[1:]
            for visit in ("first", "again"):
                figures[f"{suffix}_sound_{visit}_ms"] = 1000 * timed(first_sound, recording["id"])
            figures[f"{suffix}_waveform_ms"] = 1000 * timed(client.get, f"recordings/{recording['id']}/waveform")
    return figures


def page(folder: Path) -> Figures:
    """The server's processor time for what the page asks for beside a search."""
    with serving(standard_library(folder)) as (address, server), client_of(address) as client:
        listed = client.get("recordings", params={"limit": 1000}).json()
        longest = max(listed, key=lambda recording: recording["seconds"])["id"]
        sound, examples = f"recordings/{longest}", client.post("examples", json={"name": "benchmark"}).json()["id"]

        def mark(start: float) -> None:
            passage = {"recording": longest, "start": start, "end": start + 2, "wanted": True}
            client.put(f"examples/{examples}/passages", json=passage)

        def fetch(what: str, seconds: float, **size: int) -> Callable[[float], object]:
            return lambda start: client.get(f"{sound}/{what}", params={"start": start, "end": start + seconds, **size})

        requests = {
            "poll": lambda _: client.get("library"),
            "result_spectrogram_6_s": fetch("spectrogram", 6, width=640, height=112),
            "clip_spectrogram_60_s": fetch("spectrogram", 60, width=1600, height=240),
            "download_6_s": fetch("download", 6),
            "mark": mark,
        }
        client.get("search", params={"recording": longest, "end": 2})  # waits for the server's warming up
        figures = {}
        for name, ask in requests.items():
            ask(0)
            before = sum(server.cpu_times()[:2])
            for start in range(1, PAGE_REQUESTS + 1):
                ask(start)
            figures[f"{name}_cpu_ms"] = 1000 * (sum(server.cpu_times()[:2]) - before) / PAGE_REQUESTS
        client.delete(f"examples/{examples}")
    return figures


def _repeat(source: Path, options: list[str], target: Path) -> None:
    """Encode a minute, and repeat its packets."""
    with tempfile.TemporaryDirectory() as scratch:
        minute, ffmpeg = Path(scratch, target.name), ["ffmpeg", "-v", "error"]
        subprocess.run([*ffmpeg, "-i", source, "-t", "60", "-ac", "1", "-ar", "16000", *options, minute], check=True)
        copy = [] if target.suffix == ".flac" else ["-c", "copy"]  # each FLAC frame holds its own time
        subprocess.run([*ffmpeg, "-stream_loop", "-1", "-i", minute, "-t", "10800", *copy, target], check=True)


SECTIONS = {section.__name__: section for section in (overhead, load, seek, page)}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        measured = SECTIONS[name](identify.prepare(Material()))
        print(json.dumps({name: {key: round(value, 1) for key, value in measured.items()}}), flush=True)
