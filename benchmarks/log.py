"""`earmark log` on a long programme against 1,000 spots. It prints one line of JSON.

    python -m benchmarks.log [HOURS] [--coding stereo|mono]

A spot is a stretch of the music of `identify`, with a few seconds of its speech on top. No two share a stretch. The
programme is an hour of other music and speech, with a break of spots every few minutes, as one MP3 file. For a longer
programme that hour is repeated, which saves the log no work.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks import scale
from benchmarks.support import RATE, Material, Product, emptied, transform, write
from benchmarks.trials import identify
from benchmarks.trials.airings import level
from benchmarks.trials.broadcast import RADIO
from earmark.audio.decoder import Decoder, read
from training.debian import audio_files
from training.levels import mix, rms

SPOTS = 1000
SPOT_SECONDS, WORDS_SECONDS = (8, 18), 3
CODINGS = {"stereo": ("-ar", "44100", "-ac", "2", "-b:a", "128k"), "mono": ("-b:a", "48k")}
# With no header or tag, the files can be joined end to end. The quickest search for a coding suffices.
_BARE_MP3 = "-write_xing", "0", "-id3v2_version", "0", "-compression_level", "9"


def prepare(material: Material) -> Path:
    """Write spots/, an hour of programme in each coding, and truth.json, once."""
    folder = material.folder("log")
    if (folder / "truth.json").exists():
        return folder
    emptied(folder, "spots")
    random, recordings = np.random.default_rng(material.seed), audio_files(identify.prepare(material) / "recordings")
    speech = np.concatenate([read(path, rate=RATE) for path in recordings if path.name.startswith("speech")])
    lines, talk = np.split(speech, [SPOTS * WORDS_SECONDS * RATE])
    names = _write_spots(
        folder / "spots", [path for path in recordings if path.name.startswith("music")], lines, random
    )
    songs = [read(path, rate=RATE) for path in identify.tracks(material.absent)]
    parts, airings = [], []
    while sum(map(len, parts)) < 3600 * RATE:
        parts += [level(songs[random.integers(len(songs))]), level(identify.excerpt(talk, 90, random)[1])]
        for name in random.choice(names, random.integers(2, 7)).tolist():
            sound, how = read(folder / "spots" / name, rate=RATE), random.random()
            if how < 0.15:
                sound = mix(sound, identify.excerpt(talk, SPOT_SECONDS[1] + 1, random)[1], 0)
            elif how < 0.35:
                sound = transform(sound, "-af", f"asetrate={round(RATE * random.uniform(1.01, 1.05))}")
            start = sum(map(len, parts)) / RATE
            airings.append({"spot": name, "start": start, "end": start + len(sound) / RATE})
            parts.append(sound)
    hour = transform(np.concatenate(parts)[: 3600 * RATE], "-af", RADIO)
    for name, coding in CODINGS.items():
        transform(hour, *coding, *_BARE_MP3, to=folder / f"{name}.mp3")
    (folder / "truth.json").write_text(json.dumps([one for one in airings if one["start"] < 3600], indent=1))
    return folder


def _write_spots(folder: Path, tunes: list[Path], lines: np.ndarray, random: np.random.Generator) -> list[str]:
    names = []
    for path in tunes:
        tune = read(path, rate=RATE)
        cuts = np.cumsum(random.uniform(*SPOT_SECONDS, len(tune) // RATE) * RATE).astype(int)
        for bed in np.split(tune, cuts[cuts < len(tune)])[:-1]:
            if len(names) < SPOTS and rms(bed) > rms(tune) / 10:
                words = level(lines.reshape(SPOTS, -1)[len(names)])
                spot, at = level(bed, 0.05), random.integers(len(bed) - len(words))
                spot[at : at + len(words)] += words
                names.append(f"{len(names):04}.wav")
                write(folder / names[-1], spot)
    return names


def score(airings: list[dict], rows: list[dict]) -> dict[str, float]:
    """A row is right when it names the spot of an unclaimed airing, with both edges within a second."""
    left = list(airings)
    for row in rows:
        for airing in left:
            apart = max(abs(row["query_start"] - airing["start"]), abs(row["query_end"] - airing["end"]))
            if apart <= 1 and airing["spot"] == Path(row["path"]).name:
                left.remove(airing)
                break
    right = len(airings) - len(left)
    return {"airings": len(airings), "recall": right / len(airings), "precision": right / max(len(rows), 1)}


def run(folder: Path, hours: int, coding: str) -> dict[str, float]:
    product, programme, rows = Product(folder / "library"), folder / "programme.mp3", folder / "rows.json"
    product.call("index", folder / "spots", "--library", product.library)
    hour = folder / f"{coding}.mp3"
    with programme.open("wb") as file:
        for _ in range(hours):
            file.write(hour.read_bytes())
    command = *product.command, "log", programme, "--json", "--library", product.library
    figures = scale.measured("sh", "-c", 'exec "$@" > "$0"', rows, *command)
    programme.unlink()
    decoder = Decoder(hour, rate=None)
    period = sum(map(len, decoder)) / decoder.facts.rate  # the encoder has added a few frames
    airings = [
        {**one, "start": one["start"] + number * period, "end": min(one["end"], period) + number * period}
        for number in range(hours)
        for one in json.loads((folder / "truth.json").read_text())
    ]
    found = score(airings, [json.loads(line) for line in rows.read_text().splitlines()])
    return {"spots": len(audio_files(folder / "spots")), "hours": hours} | found | figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hours", nargs="?", type=int, default=24)
    parser.add_argument("--coding", choices=CODINGS, default="stereo", help="128 kbit/s at 44.1 kHz, or 48 at 22.05")
    arguments = parser.parse_args()
    measured = run(prepare(Material()), arguments.hours, arguments.coding)
    print(json.dumps({name: round(value, 3) for name, value in measured.items()}))
