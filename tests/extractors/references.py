"""What each version of each extractor gives for one sound.

    python -m tests.extractors.references

That stores the reference of each new version, and deletes those of versions that are gone. It never rewrites one.
"""

from pathlib import Path

import numpy as np

from earmark.analysis import EXTRACTORS, analyse
from earmark.audio import RATE
from tests.sounds import music, noise

HERE = Path(__file__).parent


def reference_of(extractor):
    return HERE / f"{extractor.name}-{extractor.version}.npz"


def output_of(extractor):
    """For notes, noise and silence. The sound is longer than a block, so that the joining of blocks counts too."""
    sound = np.concatenate([music(4, 1), noise(1), np.zeros(23 * RATE, np.float32), music(4, 2) + noise(4, 1) / 20])
    return analyse([sound], [extractor]).tables


def differences(stored, fresh):
    """The tables that differ by more than another processor's rounding would explain."""
    names = sorted({*stored, *fresh})
    return [name for name in names if not (name in stored and name in fresh and _agree(stored[name], fresh[name]))]


def _agree(one, other):
    if (one.dtype, one.shape[1:]) != (other.dtype, other.shape[1:]):
        return False
    if one.dtype.names:  # rows are events, and one at a threshold may come or go
        return len(set(one.tolist()) ^ set(other.tolist())) <= 0.1 * len(one)
    if len(one) != len(other):
        return False
    close = np.isclose(one, other, rtol=0.01, atol=0.01) if one.dtype.kind == "f" else abs(one - other.astype(int)) <= 1
    # A column is one feature, so in a long table each must agree by itself.
    return not one.size or close.mean(axis=0 if len(one) >= 100 else None).min() >= 0.97


def main():
    for path in set(HERE.glob("*.npz")) - set(map(reference_of, EXTRACTORS)):
        path.unlink()
    for extractor in EXTRACTORS:
        if not reference_of(extractor).exists():
            np.savez_compressed(reference_of(extractor), **output_of(extractor))


if __name__ == "__main__":
    main()
