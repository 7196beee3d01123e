"""Times, beside the peers' in the same run: `python -m benchmarks.speed [SECTION...]`. Run nothing else meanwhile."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import earmark
from benchmarks.support import Material, Product, excerpts, standard_library, transform, write
from benchmarks.trials import identify
from earmark import features
from earmark.audio import RATE
from earmark.audio.decoder import Decoder, read
from earmark.cores import core_count
from training.debian import audio_files

Figures = dict[str, float]


def timed(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def median_ms(work: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    """The first input only warms up."""
    return 1000 * float(np.median([timed(work, one) for one in inputs][1:]))


def _decode(path: Path) -> int:
    return sum(map(len, Decoder(path)))


def copies(folder: Path, scratch: Path) -> Figures:
    """Index 5.5 hours, and look 1,500 clips up in them."""
    from benchmarks import peers

    recordings, clips = audio_files(folder / "recordings"), audio_files(folder / "queries")
    product = Product(scratch / "library")
    with ProcessPoolExecutor(core_count()) as pool:
        figures = {"decoding_alone_s": timed(lambda: list(pool.map(_decode, recordings)))}
    product.index(recordings[0])  # compiles, which `first_run` times
    product.ask("search", clips[::50], "--same")
    figures["index_s"] = timed(product.index, folder / "recordings")
    figures["audfprint_index_s"] = timed(peers.audfprint_index, recordings, scratch / "peer.pklz")
    figures["same_s"] = timed(product.ask, "search", clips, "--same")
    figures["audfprint_same_s"] = timed(peers.audfprint_match, clips, scratch / "peer.pklz")
    return figures | {f"{job}_ratio": figures[f"audfprint_{job}_s"] / figures[f"{job}_s"] for job in ("index", "same")}


def frames(folder: Path, scratch: Path) -> Figures:
    """All frame features on one core, in times real time."""
    from benchmarks import peers

    sound = np.concatenate([samples for samples, _ in excerpts(folder / "recordings", 30, 10)])
    tools = {"earmark": lambda samples: features.extract((samples, RATE))}
    tools |= {"opensmile": peers.opensmile_features, "librosa": peers.librosa_features}
    with threadpool_limits(1):
        figures = {name: 1000 * len(sound) / RATE / median_ms(tool, [sound] * 4) for name, tool in tools.items()}
    return figures | {"ratio": figures["earmark"] / max(figures["opensmile"], figures["librosa"])}


def queries(folder: Path, scratch: Path) -> Figures:
    """The Python API on an open library of 5.5 hours, each clip's analysis included."""
    from benchmarks import peers

    library, figures = standard_library(folder), {}
    for seconds, count in ((0.05, 30), (0.5, 30), (3, 40), (30, 10), (135, 10)):
        clips = excerpts(folder / "recordings", seconds, count)
        figures[f"search_{seconds}s_ms"] = median_ms(library.search, clips)
        figures[f"same_{seconds}s_ms"] = median_ms(partial(library.search, same=True), clips)
        figures[f"similar_{seconds}s_ms"] = median_ms(library.similar, clips)
        figures[f"compare_{seconds}s_ms"] = median_ms(partial(earmark.compare, clips[0]), clips)
    cepstra = [peers.librosa_mfcc(read(path)) for path in audio_files(folder / "recordings")]
    clip = excerpts(folder / "recordings", 3, 1)[0][0]
    peers.librosa_search(clip, cepstra[:1])
    return figures | {"librosa_search_3s_ms": 1000 * timed(peers.librosa_search, clip, cepstra)}


def commands(folder: Path, scratch: Path) -> Figures:
    """Each command from a new process."""
    library, data, product = standard_library(folder).path, Material().data, Product(scratch)
    clip, other, song = *audio_files(folder / "queries")[:2], audio_files(folder / "recordings")[0]
    word, bark = data / "words/7_theo_0.flac", audio_files(data / "sounds")[0]
    transform(identify.read(clip), to=(mp3 := scratch / "clip.mp3"))
    quick = {
        "help": ["--help"],
        "info": ["info", "--library", library],
        "refresh": ["index", "--library", library],
        "search": ["search", clip, "--library", library],
        "search_mp3": ["search", mp3, "--library", library],
        "search_word": ["search", word, "--library", library],
        "search_sound": ["search", bark, "--library", library],
        "similar_indexed": ["similar", song, "--library", library],
        "similar": ["similar", clip, "--library", library],
        "compare": ["compare", clip, other],
        "features": ["features", song, "--output", scratch / "features.csv"],
    }
    slow = {
        "check": ["check", "--library", library],
        "duplicates": ["duplicates", "--library", library],
        "repeats": ["repeats", "--library", library],
        "compare_3003_pairs": ["compare", "--pairs", data / "ratings/techniques/pairs.csv"],
        "train_1092_pairs": ["train", data / "ratings/singing/pairs.csv", "--output", scratch / "model.json"],
        "evaluate_499_files": ["evaluate", data / "genres/labels.csv"],
    }
    figures = {f"{name}_s": median_ms(lambda w: product.call(*w), [words] * 8) / 1000 for name, words in quick.items()}
    return figures | {f"{name}_s": min(timed(product.call, *words) for _ in range(2)) for name, words in slow.items()}


def first_run(folder: Path, scratch: Path) -> Figures:
    """`search --in` on one recording, with nothing compiled and then with all compiled."""
    clip, song = audio_files(folder / "queries")[0], audio_files(folder / "recordings")[0]
    environment, figures = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "compiled")}, {}
    for name in ("first", "second"):
        command = [*Product(scratch).command, "search", clip, "--in", song, "--library", scratch / name]
        figures[f"{name}_s"] = timed(subprocess.run, command, env=environment, capture_output=True)
    return figures


def _half_an_hour(folder: Path) -> np.ndarray:
    minutes = [identify.read(path)[: 60 * identify.RATE] for path in audio_files(folder / "recordings")[:32]]
    return np.concatenate(minutes)[: 1800 * identify.RATE]


def one_file(folder: Path, scratch: Path) -> Figures:
    """`index` of one stereo file of two hours, with one job and with the default of one for each core."""
    product, sound, figures = Product(scratch / "library"), _half_an_hour(folder), {}
    for suffix in ("mp3", "wav"):
        transform(sound, "-ar", "44100", "-ac", "2", to=(part := scratch / f"part.{suffix}"))
        long = scratch / f"long.{suffix}"
        subprocess.run(["ffmpeg", "-v", "error", "-stream_loop", "3", "-i", part, "-c", "copy", long], check=True)
        product.index(part)
        one, every = (
            timed(product.call, "index", long, "--jobs", jobs, "--library", scratch / f"{suffix}-{jobs}")
            for jobs in (1, core_count())
        )
        figures |= {f"{suffix}_one_core_s": one, f"{suffix}_s": every, f"{suffix}_ratio": one / every}
    return figures


def formats(folder: Path, scratch: Path) -> Figures:
    """`index` in times real time: one file of half an hour in each format, and 3,600 files of a second."""
    product, sound, figures = Product(scratch / "library"), _half_an_hour(folder), {}
    for suffix in ("wav", "flac", "mp3", "ogg", "m4a"):
        quickly = ["-aac_coder", "fast"] if suffix == "m4a" else []
        transform(sound, "-ar", "44100", "-ac", "2", *quickly, to=(long := scratch / f"long.{suffix}"))
        figures[suffix] = len(sound) / identify.RATE / timed(product.index, long)
        long.unlink()
    (scratch / "tiny").mkdir()
    for number, second in enumerate(np.array_split(np.concatenate([sound, sound[::-1]]), 3600)):
        write(scratch / "tiny" / f"{number}.wav", second)
    return figures | {"tiny_wav": 2 * len(sound) / identify.RATE / timed(product.index, scratch / "tiny")}


SECTIONS = {section.__name__: section for section in (copies, frames, queries, commands, first_run, formats, one_file)}

if __name__ == "__main__":
    compileall.compile_dir(Path(earmark.__file__).parent, quiet=1)  # as an installed package is
    for name in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as temporary:
            measured = SECTIONS[name](identify.prepare(Material()), Path(temporary))
        print(json.dumps({name: {key: round(value, 2) for key, value in measured.items()}}), flush=True)
