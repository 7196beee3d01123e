"""Rebuild src/earmark/neighbours/start.npz: what a library assumes about sound before it has enough of its own.

    python -m training.neighbours

No labels are used. The material is music, effects, drums and voices from Debian packages that no trial and no
benchmark measures. The file keeps only second-order statistics: how summaries differ between sounds, and how they
differ within one sound, from moment to moment and under changes that leave it the same to a listener.
"""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from earmark.analysis import NEIGHBOURS, analyse
from earmark.audio import RATE
from earmark.audio.decoder import read
from earmark.neighbours.space import START_FILE
from training.debian import audio_files, debian

MUSIC = (
    "btanks-data", "extremetuxracer-data", "fretsonfire-songs-muldjord", "fretsonfire-songs-sectoid", "hedgewars-data",
    "hyperrogue-music", "marsshooter-data", "starfighter-data", "supertux-data", "ufoai-music", "warmux-data",
    "widelands-data", "xmoto-data",
)  # fmt: skip
EFFECTS = (
    "btanks-data", "hedgewars-data", "hydrogen-drumkits", "lincity-ng-data", "lmms-common", "megaglest-data", "scratch",
    "sonic-pi-samples", "supertux-data", "ufoai-sound", "widelands-data",
)  # fmt: skip
TRACK_SECONDS = 45  # a longer file is taken for music, and a shorter one for an effect
CHANGED = 400  # clips that each kind of change is tried on
RANK = 128
random = np.random.default_rng(0)


def files(packages: tuple[str, ...], *, tracks: bool, most: int) -> Iterator[tuple[Path, float]]:
    """At most `most` files of each package, with their seconds."""
    for package in packages:
        found = []
        for path in audio_files(debian(package)):
            try:
                seconds = soundfile.info(path).duration
            except soundfile.LibsndfileError:
                continue
            if seconds > 0.05 and (seconds > TRACK_SECONDS) == tracks:
                found.append((path, seconds))
        yield from (found[i] for i in random.permutation(len(found))[:most])


def crop(path: Path, start: float, seconds: float) -> np.ndarray:
    rate = soundfile.info(path).samplerate
    return read(soundfile.read(path, round(seconds * rate), round(start * rate), dtype="float32"))


def summarise(sounds: list[np.ndarray], table: str = "summary") -> np.ndarray:
    return np.vstack([tables(sound)[table] for sound in sounds], dtype=np.float64)


def tables(sound: np.ndarray) -> dict[str, np.ndarray]:
    return dict(analyse([np.ascontiguousarray(sound, np.float32)], [NEIGHBOURS]).tables)


def audible(sound: np.ndarray) -> bool:
    return sound.std() > 1e-3


def encoded(sound: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    kind = [{"format": "OGG"}, {"format": "MP3"}, {"format": "OGG", "subtype": "OPUS"}][random.integers(3)]
    soundfile.write(file, sound * 0.8 / np.abs(sound).max(), RATE, compression_level=random.uniform(0.7, 0.95), **kind)
    file.seek(0)
    return soundfile.read(file)[0]


def narrowed(sound: np.ndarray) -> np.ndarray:
    rate = int(random.choice([8000, 11025, 12000]))
    return read((read((sound, RATE), rate=rate), rate))


def transposed(sound: np.ndarray) -> np.ndarray:
    return signal.resample_poly(sound, 100, int(random.choice([84, 89, 94, 106, 112, 119])))


def noisy(sound: np.ndarray) -> np.ndarray:
    noise = signal.lfilter([1], [1, -0.9], random.normal(size=len(sound)))
    return sound + noise / noise.std() * sound.std() * 10 ** (-random.uniform(20, 40) / 20)


def padded(sound: np.ndarray) -> np.ndarray:
    return np.pad(sound, random.integers(100, RATE // 2, 2))


def in_a_room(sound: np.ndarray) -> np.ndarray:
    response = random.normal(size=RATE // 2) * np.exp(-np.arange(RATE // 2) / RATE * random.uniform(7, 30))
    response *= random.uniform(0.2, 0.8) / np.linalg.norm(response)
    response[0] = 1
    return signal.fftconvolve(sound, response)[: len(sound)]


CHANGES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (encoded, narrowed, transposed, noisy, padded, in_a_room)


def covariance(deviations: list[np.ndarray]) -> np.ndarray:
    """The mean of the covariances of several kinds of deviation, each scaled to a trace of 1."""
    return np.mean([rows.T @ rows / np.square(rows).sum() for rows in deviations], axis=0)


def factor(matrix: np.ndarray) -> np.ndarray:
    """`RANK` rows whose products make up nearly all of a covariance."""
    sizes, axes = np.linalg.eigh(matrix)
    return (axes[:, -RANK:] * np.sqrt(sizes[-RANK:])).T.astype(np.float16)


def main() -> None:
    tracks = []
    for path, seconds in files(MUSIC, tracks=True, most=30):
        starts = seconds * np.array([0.15, 0.35, 0.6, 0.8])
        crops = [crop(path, start, random.uniform(2, 6)) for start in starts]
        tracks += [crops] if all(map(audible, crops)) else []
    music = [sound for crops in tracks for sound in crops]
    effects = [sound for path, _ in files(EFFECTS, tracks=False, most=130) if audible(sound := crop(path, 0, 5))]

    summaries = summarise(music + effects)
    centre, scale = summaries.mean(axis=0), summaries.std(axis=0)
    standard = (summaries - centre) / scale
    by_track = standard[: len(music)].reshape(len(tracks), -1, len(scale))
    sections = (by_track - by_track.mean(axis=1, keepdims=True)).reshape(len(music), -1)
    drifts = [summarise(sounds, "drift") / scale for sounds in (music, effects)]
    changes = []
    for change in CHANGES:
        chosen = random.permutation(len(summaries))[:CHANGED]
        changes.append((summarise([change((music + effects)[i]) for i in chosen]) - summaries[chosen]) / scale)

    np.savez_compressed(
        START_FILE,
        centre=centre.astype(np.float32),
        scale=scale.astype(np.float32),
        between=factor(standard.T @ standard / len(standard)),
        within=factor(covariance([sections, *drifts])),
        changes=factor(covariance(changes)),
    )
    print(f"{START_FILE}: from {len(music)} crops of {len(tracks)} tracks, and {len(effects)} other sounds")


if __name__ == "__main__":
    main()
