"""Synthesise four recordings that hide dogs and a jingle, and a clip of each: `python examples/demo.py FOLDER`."""

import sys
from pathlib import Path

import numpy as np
from synthesis import ambience, barks, faster, knocks, melody, placed, talk, whistles, write

JINGLE = [60, 64, 67, 72, 71, 67, 69, 65, 62, 67, 72, 76]


def main(folder: Path) -> None:
    random = np.random.default_rng(7)
    jingle = melody(JINGLE, random, beat_seconds=0.22)
    write(folder / "jingle.wav", jingle)
    write(folder / "bark.wav", barks(random))  # this dog is in no recording
    bird = {"hertz": 2500, "glide": 1.4, "note_seconds": 0.12, "count": 6}
    recordings = {
        "monday.flac": {0: talk(20, random), 20: jingle, 24: talk(9, random), 35: knocks(random)},
        "tuesday.ogg": {0: talk(10, random), 10: faster(jingle, 1.04), 14: talk(15, random), 30: barks(random)},
        "garden.mp3": {5: whistles(random, **bird), 12: barks(random, count=4), 25: whistles(random, **bird)},
        "street.wav": {3: knocks(random), 8: talk(8, random, hertz=100), 21: barks(random, count=2)},
    }
    for name, sounds in recordings.items():
        write(folder / "recordings" / name, placed(ambience(40, random), sounds))
    print("Dogs bark in garden.mp3 at 0:12, street.wav at 0:21 and tuesday.ogg at 0:30. bark.wav is a fourth dog.")
    print("The jingle plays in monday.flac at 0:20, and 4% fast in tuesday.ogg at 0:10.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
