"""What docs/methods/repeats.md reports, apart from the trial. Each step prints one line of JSON.

python -m benchmarks.repeats music          # what is listed in identify's recordings, none of which is a copy
python -m benchmarks.repeats station 24     # that many hours of items in rotation, put together from stored peaks
python -m benchmarks.repeats scale NAME     # time and memory on a library of benchmarks.scale, such as analyses-1000
"""

import argparse
import json
import time
from collections import defaultdict

import numpy as np

from benchmarks import scale as libraries
from benchmarks.support import standard_library
from earmark.copies.repeats.grouping import find_repeats
from earmark.storage.parts import Part, Table

FILE_MILLISECONDS = 12 * 3_600_000
LOST_SHARE = 0.15  # of the peaks of each airing, which leaves two airings about as alike as two MP3 files


def music(_: str) -> dict[str, float]:
    library = standard_library(libraries.recordings().parent)
    repeats = library.repeats()
    with_repeats = {place.path for repeat in repeats for place in repeat.places}
    return {"recordings": library.info().recordings, "with_repeats": len(with_repeats), "repeats": len(repeats)}


def _cut(peaks: np.ndarray, start: int, length: int) -> tuple[np.ndarray, int]:
    kept = peaks[(peaks["time"] >= start) & (peaks["time"] < start + length)].copy()
    kept["time"] -= start
    return kept, length


def _aired(peaks: np.ndarray, lost_share: float, random: np.random.Generator) -> np.ndarray:
    """With some peaks at wrong frequencies, and small errors in all."""
    peaks, lost = peaks.copy(), random.random(len(peaks)) < lost_share
    peaks["frequency"][lost] = random.permutation(peaks["frequency"][lost])
    peaks["frequency"] = peaks["frequency"] + random.normal(0, 3, len(peaks))
    peaks["time"] = np.maximum(peaks["time"] + random.normal(0, 3, len(peaks)), 0)
    peaks["rank"] = peaks["rank"] * random.normal(1, 0.1, len(peaks))
    return peaks[peaks["time"].argsort()]


def station(hours: str) -> dict[str, float]:
    """Songs and spoken spots, half of them back to back. A place is right as in the trial."""
    snapshot, random = standard_library(libraries.recordings().parent).store.snapshot(), np.random.default_rng(0)
    items, talk, files, truth = [], [], [], defaultdict(list)
    for recording in snapshot.listing():
        peaks = snapshot.tables(recording.id)["peaks"]
        if recording.path.name.startswith("speech"):
            talk.append(peaks)
            items.append(_cut(peaks, 5000, int(random.integers(4000, 30_000))))
        elif recording.seconds > 60:
            items.append(_cut(peaks, 0, min(int(recording.seconds * 1000), 200_000)))
    for file in range(max(int(float(hours) * 3_600_000 / FILE_MILLISECONDS), 1)):
        pieces, at = [], 0
        while at < FILE_MILLISECONDS:
            if random.random() < 0.5:
                peaks, length = _cut(talk[random.integers(len(talk))], 40_000, int(random.integers(3000, 20_000)))
                pieces.append(_aired(peaks, 1, random))
            else:
                peaks, length = items[item := random.integers(len(items))]
                pieces.append(_aired(peaks, LOST_SHARE, random))
                truth[item].append((file, *(at + peaks["time"][[0, -1]]) / 1000))
            pieces[-1]["time"] += at
            at += length
        files.append(np.concatenate(pieces))
    table = Table(np.concatenate(files), np.cumsum([0, *map(len, files)]))
    part, began = Part(np.arange(len(files)), np.ones(len(files), bool), {"peaks": table}, {}), time.process_time()
    repeats = find_repeats([part], 2, lambda done: None)
    seconds = time.process_time() - began
    found = [np.array([(place.recording * 10, place.start, place.end) for place in places]) for _, places in repeats]
    recurring = [np.array(places) * (10, 1, 1) for places in truth.values() if len(places) > 1]
    right = sum(
        max((np.abs(item[:, None] - places).max(axis=2) <= 1).any(axis=1).sum() for places in found)
        for item in recurring
    )
    total = sum(map(len, recurring))
    return {"places": total, "recall": right / total, "precision": right / sum(map(len, found)), "cpu_seconds": seconds}


def scale(name: str) -> dict[str, float]:
    return libraries.measured(*libraries.COMMAND, "repeats", "--json", "--library", libraries.HOME / name)


def main() -> None:
    steps = {step.__name__: step for step in (music, station, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("what", nargs="?", default="24", help="hours, or the name of a library in $EARMARK_SCALE")
    arguments = parser.parse_args()
    print(json.dumps({name: round(float(value), 3) for name, value in steps[arguments.step](arguments.what).items()}))


if __name__ == "__main__":
    main()
