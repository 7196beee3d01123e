"""Trace damaged clips to their recordings, as in the `identify` trial, beside Chromaprint and audfprint."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.support import Product
from benchmarks.trials import identify
from benchmarks.unseen.material import UNSEEN
from benchmarks.unseen.peers import chromaprint
from training.debian import audio_files

PER_CONDITION = 40
BIT_ERRORS = 0.35  # the usual threshold for fingerprints of this kind
AUDFPRINT = {"audfprint": (), "audfprint --density 100": ("--density", "100")}


def score(folder: Path, recordings: dict[str, object]) -> dict[str, float]:
    """The trial's figures for a peer, which names one recording for a clip and no place."""
    results = {clip: [{"path": path, "start": 0, "query_start": 0}] for clip, path in recordings.items()}
    return {name: value for name, value in identify.score(folder, results).items() if name != "placed"}


def by_earmark(folder: Path) -> Iterator[tuple[str, dict[str, float]]]:
    product, clips = Product(folder / "library"), audio_files(folder / "queries")
    product.index(folder / "recordings")
    yield "earmark --same", identify.score(folder, product.ask("search", clips, "--same"))


def by_chromaprint(folder: Path) -> Iterator[tuple[str, dict[str, float]]]:
    best = chromaprint.search(audio_files(folder / "queries"), audio_files(folder / "recordings"))
    for tool, most in (("Chromaprint", BIT_ERRORS), ("Chromaprint, no threshold", 1)):
        yield tool, score(folder, {clip: match["path"] for clip, match in best.items() if match["bit_errors"] <= most})


def by_audfprint(folder: Path) -> Iterator[tuple[str, dict[str, float]]]:
    clips, database = audio_files(folder / "queries"), folder / "audfprint.pklz"
    for tool, options in AUDFPRINT.items():
        peers.audfprint_index(audio_files(folder / "recordings"), database, *options)
        yield tool, score(folder, peers.audfprint_match(clips, database, *options))


def run() -> Iterator[tuple[str, str, dict[str, float]]]:
    folder = identify.prepare(UNSEEN, PER_CONDITION)
    for tools in (by_earmark, by_chromaprint, by_audfprint):
        for tool, figures in tools(folder):
            yield "music and speech", tool, figures
