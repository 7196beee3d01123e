"""Chromaprint's fingerprints (`fpcalc`), with an exhaustive search for the place with the lowest bit error rate."""

import json
import subprocess
from pathlib import Path

import numpy as np
import soundfile

SHORTEST_SECONDS = 3  # a shorter clip has no fingerprint


def _fingerprint(path: Path) -> np.ndarray:
    """Debian's fpcalc reports the end of a file as an error, after it has printed the whole fingerprint."""
    done = subprocess.run(["fpcalc", "-raw", "-json", "-length", "0", path], capture_output=True, check=False)
    return np.array(json.loads(done.stdout)["fingerprint"], np.uint32)


def search(clips: list[Path], recordings: list[Path]) -> dict[str, dict]:
    """The best recording for each clip, and its `bit_errors` as a share."""
    stored = list(map(_fingerprint, recordings))
    owners, words = np.repeat(np.arange(len(recordings)), list(map(len, stored))), np.concatenate(stored)
    clips, results = [clip for clip in clips if soundfile.info(clip).duration >= SHORTEST_SECONDS], {}
    for clip in clips:
        wanted = _fingerprint(clip)
        errors = np.zeros(len(words) - len(wanted) + 1)
        for at, word in enumerate(wanted):
            errors += np.bitwise_count(words[at : at + len(errors)] ^ word)
        owner = owners[errors.argmin() + len(wanted) // 2]
        results[clip.name] = {"path": recordings[owner], "bit_errors": errors.min() / (32 * len(wanted))}
    return results
