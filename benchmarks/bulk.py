"""Hours of music and speech to fill a large library with. None of it is in any trial of the default `Material`.

There are 8 real hours of music and 9.5 of speech. They are played at other speeds to make 45, and the analyses of those
are altered to make any number more. An altered hour comes about as near to an everyday sound as a real one does, but
holds only a third or a quarter as many close matches for a spoken word.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import soundfile
import soxr

from earmark.arrays import Arrays, Floats, ranges, unit
from earmark.audio import RATE
from earmark.audio.decoder import read
from earmark.copies.stored import FREQUENCY_STEP_HERTZ
from earmark.features.voice import voice_vectors
from earmark.features.windows.stored import DIMENSIONS, FULL_SCALE
from earmark.passages.isodata import nearest
from training.debian import audio_files, debian

MUSIC = ("ufoai-music", "warzone2100-music")
SPEECH = (
    "fillets-ng-data-nl", "festvox-ru", "asterisk-core-sounds-fr-wav", "asterisk-core-sounds-it-wav",
    "asterisk-prompt-it-menardi-wav",
)  # fmt: skip
SPEEDS = (1.0, 0.87, 1.15, 0.76, 1.32)
_LINES = 80  # in a recording of speech: about four minutes
_SPLICE_STEPS = (3, 9)  # about a syllable, so that splicing makes new words
_SPLICE_CLASSES = 48  # about as many as a language has phones
_BORROWED = 0.35  # of a window's vector comes from another recording


def real_sounds() -> Iterator[tuple[str, Floats]]:
    """Pieces of music, and spoken lines with short pauses between them. A name begins with `music` or `speech`."""
    from training.voice.sources import amazon_queen  # needs the extra `training`

    for package in MUSIC:
        pieces = {path.name: path for path in audio_files(debian(package)) if path.stat().st_size > 600_000}
        yield from ((f"music-{package}-{number:03}", read(path)) for number, path in enumerate(pieces.values()))
    speakers = {name: (read(p) for p in audio_files(debian(name)) if p.stat().st_size > 5000) for name in SPEECH}
    speakers["amazon-queen"], random = (line for _, line in amazon_queen()), np.random.default_rng(0)
    for name, lines in speakers.items():
        for number, batch in enumerate(iter(lambda lines=lines: list(islice(lines, _LINES)), [])):
            paused = [np.pad(line, (0, random.integers(RATE // 20, RATE // 3))) for line in batch]
            yield f"speech-{name}-{number:03}", np.concatenate(paused)


def audio(folder: Path, hours: float) -> list[Path]:
    """At least that many hours of 16 kHz WAV files, which are written once."""
    if hours <= 0:
        return []
    if not (folder / "0").exists():
        for name, sound in real_sounds():
            _write(folder / "draft" / f"{name}.wav", sound)
        (folder / "draft").rename(folder / "0")
    paths, seconds = [], 0.0
    for number, speed in enumerate(SPEEDS):
        for source in np.random.default_rng(0).permutation(audio_files(folder / "0")):
            paths.append(path := folder / str(number) / source.name)
            if not path.exists():
                _write(path, soxr.resample(soundfile.read(source, dtype="float32")[0], RATE * speed, RATE))
            if (seconds := seconds + soundfile.info(path).duration) >= hours * 3600:
                return paths
    raise SystemExit(f"There are only {seconds / 3600:.0f} hours to be had")


def _write(path: Path, sound: Floats) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, (sound.clip(-1, 1) * 32767).astype(np.int16), RATE)


def altered_analysis(tables: Arrays, other_windows: np.ndarray, random: np.random.Generator) -> Arrays:
    """Distributed like `tables`, and a copy of nothing. `other_windows` are of another recording of the same kind."""
    altered = {**tables, "peaks": bent_peaks(tables["peaks"], random)}
    order = _spliced_steps(tables["voice"], random)
    for name in ("frames", "chroma", "voice"):
        rows = tables[name].reshape(len(order), -1)[order]
        limits, tint = np.iinfo(rows.dtype), random.integers(-3, 4, rows.shape[1], np.int16)
        altered[name] = (rows + tint).clip(limits.min, limits.max).astype(rows.dtype).reshape(tables[name].shape)
    altered["windows"] = _blended_windows(tables["windows"], other_windows, random)
    for name in ("summary", "drift"):
        altered[name] = (tables[name] * random.normal(1, 0.05, tables[name].shape)).astype(tables[name].dtype)
    return altered


def bent_peaks(peaks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each half second is moved in pitch and bent, so no more than that agrees with any other version."""
    bent, stretch = peaks.copy(), peaks["time"] // 500
    octaves = np.log2(np.maximum(peaks["frequency"] * FREQUENCY_STEP_HERTZ, 1) / 800)
    shift, bend = random.uniform(-1, 1, (2, stretch.max(initial=0) + 1))[:, stretch]
    moved = 800 * 2 ** (octaves * (1 + 0.1 * bend) + 0.25 * shift) / FREQUENCY_STEP_HERTZ
    low, high = peaks["frequency"].min(initial=65535), peaks["frequency"].max(initial=0)
    bent["frequency"] = np.where((moved < low) | (moved > high), peaks["frequency"], moved)
    return bent


def _spliced_steps(voice: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Every step once, in a new order. Each piece is followed by one that begins like its true successor."""
    starts = np.r_[0, random.integers(*_SPLICE_STEPS, len(voice) // _SPLICE_STEPS[0]).cumsum()]
    starts = starts[starts < len(voice)]
    vectors = voice_vectors(voice[starts])
    classes = nearest(vectors, random.choice(vectors, _SPLICE_CLASSES), 1)[0][:, 0]
    stand_ins = np.empty(len(starts), np.int64)
    stand_ins[np.argsort(classes, kind="stable")] = np.lexsort((random.random(len(starts)), classes))
    following, order = np.roll(stand_ins, -1).tolist(), []
    for first in range(len(starts)):
        piece = first
        while (successor := following[piece]) >= 0:
            order.append(piece)
            following[piece], piece = -1, successor
    return ranges(starts[order], np.r_[starts[1:], len(voice)][order])[0]


def _blended_windows(windows: np.ndarray, others: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each vector moves as those of `others` move about their mean, so it stays among real sounds."""
    borrowed = others[(np.arange(len(windows)) + random.integers(len(others))) % len(others), :DIMENSIONS]
    moves = borrowed - others[:, :DIMENSIONS].mean(axis=0, dtype=np.float32)
    blended = windows.copy()
    blended[:, :DIMENSIONS] = np.rint(FULL_SCALE * unit(windows[:, :DIMENSIONS] + _BORROWED * moves)).clip(-128, 127)
    return blended
