"""Synthesise a few radio shows that hide a jingle, and a clip of that jingle: `python examples/demo.py FOLDER`."""

import sys
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

RATE = 22_050
JINGLE = [60, 64, 67, 72, 71, 67, 69, 65, 62, 67, 72, 76]
Sound = NDArray[np.float64]


def play(notes: list[int], *, beat_seconds: float, brightness: float, random: np.random.Generator) -> Sound:
    """A melody of MIDI notes on a plucked string, never twice quite the same."""
    time = np.arange(RATE // 2) / RATE
    sound, at = np.zeros(round((len(notes) * beat_seconds * 1.3 + 0.5) * RATE)), 0
    for note in notes:
        hertz = 440 * 2 ** ((note - 69 + random.normal(0, 0.12)) / 12)
        partials = sum(np.sin(2 * np.pi * k * hertz * time) * brightness**k for k in range(1, 9))
        sound[at : at + len(time)] += 0.15 * partials * np.minimum(time / 0.004, 1) * np.exp(-9 * time)
        at += round(beat_seconds * random.uniform(0.8, 1.25) * RATE)
    return sound[: at + RATE // 8]


def main(folder: Path) -> None:
    random = np.random.default_rng(7)
    jingle = play(JINGLE, beat_seconds=0.22, brightness=0.7, random=random)
    shows = {
        "monday.flac": jingle,
        "tuesday.ogg": np.interp(np.arange(0, len(jingle), 1.04), np.arange(len(jingle)), jingle),  # 4% fast
        "wednesday.mp3": play(JINGLE, beat_seconds=0.25, brightness=0.66, random=random),  # played again
        "thursday.wav": np.zeros(0),
    }
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / "clip.wav", jingle, RATE)
    for name, hidden in shows.items():
        before, after = (
            play(
                random.integers(38, 58, random.integers(30, 90)).tolist(),
                beat_seconds=0.3,
                brightness=0.8,
                random=random,
            )
            for _ in range(2)
        )
        show = np.concatenate([before, hidden, after])
        soundfile.write(folder / "recordings" / name, show + random.normal(0, 0.001, len(show)), RATE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
