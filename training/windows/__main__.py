"""Rebuild the embedding network's weights, src/earmark/features/windows/network.npz.

    pip install -e '.[training]'
    python -m training.windows

It fetches 4 GB of Debian packages, and takes about half an hour of one core. New weights make every library's window
vectors stale, and the general model must then be rebuilt: see docs/methods/embedding.md.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from earmark.features.windows.network import WEIGHTS_PATH
from earmark.features.windows.stored import DIMENSIONS
from training.windows import lessons
from training.windows.corpus import FOLDER, cached, scenes, sounds
from training.windows.scenes import Scene
from training.windows.student import Embedder

BATCHES_OF_SCENES = 6  # more than the updates use, so no scene is seen twice
UPDATES = 800  # with 3,000 the network knows its own sounds better, and other kinds no better or worse


@torch.no_grad()
def principal_axes(student: Embedder, some: list[Scene]) -> np.ndarray:
    """The directions that embeddings use most, scaled so that a window's output has a length near 1."""
    windows = torch.cat([lessons.outputs(student.eval(), some[at : at + 20]) for at in range(0, len(some), 20)])
    embeddings = lessons.embedded(windows, some, np.random.default_rng(0))[0]
    axes = torch.linalg.svd(embeddings, full_matrices=False).Vh[:DIMENSIONS].T
    rotation = torch.linalg.qr(torch.randn(DIMENSIONS, DIMENSIONS)).Q  # evens out the coordinates, for 8-bit codes
    return (axes @ rotation / windows.norm(dim=2).mean()).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, default=FOLDER, help="keeps 6 GB of sounds and scenes")
    parser.add_argument("--output", type=Path, default=WEIGHTS_PATH)
    parser.add_argument("--updates", type=int, default=UPDATES, help="fewer, for a quick try")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)

    answers = cached(options.cache / "labels.pickle", lambda: lessons.labels(sounds(options.cache)))
    examples = [scene for seed in range(BATCHES_OF_SCENES) for scene in scenes(options.cache, seed)]
    student = Embedder().to(memory_format=torch.channels_last)
    lessons.train(student, examples, answers, options.updates)
    np.savez(options.output, allow_pickle=False, **student.weights(principal_axes(student, examples[:600])))


if __name__ == "__main__":
    main()
