"""Rebuild the voice network's weights, src/earmark/features/voice.npz.

    apt-get install ancient flite && pip install -e '.[training]'
    python -m training.voice

It fetches Debian packages, Whisper and two Piper voices. New weights make every library's voice rows obsolete, and the
speech model too: see docs/methods/voice.md.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from earmark.arrays import Arrays
from earmark.features.voice import WEIGHTS_PATH
from training.folders import CACHE
from training.voice import corpus, sources, teacher
from training.voice.augment import Augmenter, spectra
from training.voice.student import Student, train
from training.voice.targets import targets

UPDATES = 18_000


def heard(source: corpus.Source, folder: Path) -> Arrays:
    """A source's stream, with what the teacher `heard`."""

    def listen() -> Arrays:
        stream = corpus.capped(corpus.stream(source, folder), sources.SPEECH_MINUTES[source])
        return {**stream, "heard": teacher.hear(stream["samples"])}

    return corpus.cached(folder / f"{source.__name__}-heard.npz", listen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, default=CACHE / "voice", help="keeps 4 GB of sound and teacher's rows")
    parser.add_argument("--output", type=Path, default=WEIGHTS_PATH)
    parser.add_argument("--updates", type=int, default=UPDATES, help="fewer give a quick try")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the order of a sum, and so the weights, would depend on the number of cores
    torch.set_flush_denormal(True)

    speech = [heard(source, options.cache) for source in sources.SPEECH_MINUTES]
    streams = speech + [corpus.stream(source, options.cache) for source in sources.OTHER]
    pauses = np.concatenate([corpus.pauses(stream) for stream in streams])
    takes = np.cumsum([0, *np.concatenate([np.diff(stream["offsets"]) for stream in speech])])
    wanted = targets(speech, pauses[: takes[-1]])
    power = np.concatenate([spectra(stream["samples"]) for stream in streams])
    student = Student()
    for progress in train(student, Augmenter(power, pauses, takes), wanted, options.updates):
        np.savez(options.output, allow_pickle=False, **student.weights())
        print(progress, flush=True)


if __name__ == "__main__":
    main()
