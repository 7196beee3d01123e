"""What `duplicates` says of harder versions than the `collection` trial has, on other music. Prints a line for each.

    python -m benchmarks.duplicates

Each of 12 songs is a lossless original with some of the versions below, or else a 128 kbit/s MP3 with files that were
made from it. A version that holds a voice should overlap, and should not be safe to delete.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import soundfile

import earmark
from benchmarks.support import Material, emptied, read
from benchmarks.trials.collection import convert
from benchmarks.trials.identify import tracks
from training.debian import audio_files, debian
from training.levels import rms

MATERIAL = Material(name="versions", seed=7, music=("supertux-data", "0ad-data", "hedgewars-data", "flare-game"))
RATE, SECONDS, SONGS = 44100, 24, 12
CODED = {  # the FFmpeg options and suffix of each generation
    "mp3-32k": [("-b:a 32k", ".mp3")],
    "opus-24k": [("-b:a 24k", ".opus")],
    "aac-128k": [("-b:a 128k", ".m4a")],
    "flac-of-128k": [("-b:a 128k", ".mp3"), ("-sample_fmt s16", ".flac")],
    "4%-fast": [("-af asetrate=45980,aresample=44100 -b:a 128k", ".mp3")],
    "pitch-432": [("-af rubberband=pitch=0.982", ".wav")],
    "wow": [("-af vibrato=f=0.7:d=0.15,lowpass=9000,acompressor", ".wav")],
    "dropout": [("-af asetnsamples=441,volume=0:enable='between(t,9,9.04)'", ".wav")],
}
MIXED = {"noise-30db": 30, "noise-15db": 15, "voice-6db": 6, "voice-20db": 20, "voice-30db": 30, "voice-throughout": 12}
FROM_MP3 = {"wav-of-mp3": [("", ".wav")], "320k-of-mp3": [("-b:a 320k", ".mp3")], "64k-of-mp3": [("-b:a 64k", ".mp3")]}


def prepare(material: Material) -> Path:
    """Write music/SONG_VERSION files, once. The original is written last, so that its age says nothing."""
    folder = material.folder("duplicates")
    if (folder / "done").exists():
        return folder
    emptied(folder, "music")
    random = np.random.default_rng(material.seed)
    voice = read(next(p for p in audio_files(debian("asterisk-core-sounds-en-wav")) if p.stem == "demo-instruct"), RATE)
    long = [path for path in tracks(material.music) if path.stat().st_size > 1_800_000]
    for song, source in enumerate(random.permutation(long)[:SONGS]):
        cut, is_mp3 = f"-ss 20 -t {SECONDS} -ar {RATE} -ac 2 -af volume=0.6", song % 3 == 2
        original = convert(source, [(f"{cut} -b:a 128k", ".mp3") if is_mp3 else (cut, ".wav")], folder / "original")
        for name in FROM_MP3 if is_mp3 else list(CODED)[song % 2 :: 2]:
            convert(original, (CODED | FROM_MP3)[name], folder / "music" / f"{song}_{name}")
        for name in () if is_mp3 else list(MIXED)[song // 2 % 2 :: 2]:
            sound = soundfile.read(original)[0]
            start, length = (8 * RATE, 3 * RATE) if name.endswith("db") and "voice" in name else (0, len(sound))
            added = voice[RATE : RATE + length, None] if "voice" in name else random.normal(size=sound.shape)
            under = sound[start : start + len(added)]
            under += added * rms(under) / rms(added) * 10 ** (-MIXED[name] / 20)
            soundfile.write(folder / "music" / f"{song}_{name}.wav", sound.clip(-1, 1), RATE)
            if "voice" in name:
                stem = folder / "music" / f"{song}_{name}"
                rate = "64k" if name.endswith("throughout") else "128k"
                convert(stem.with_suffix(".wav"), [(f"-b:a {rate}", ".mp3")], stem.with_name(f"{stem.name}-mp3"))
        original.rename(folder / "music" / f"{song}_original{original.suffix}").touch()
    (folder / "done").touch()
    return folder


def main() -> None:
    folder = prepare(MATERIAL)
    (library := earmark.Library(folder / "library")).add(folder / "music", jobs=1)
    said = {}
    for group in library.duplicates():
        song, first = group.members[0].path.stem.split("_")
        for member in group.members:
            words = member.relation + ", safe" * member.safe_to_delete
            is_right = first == "original" and member.path.stem.startswith(f"{song}_")
            said.setdefault(member.path, words if is_right else f"{words} under {first}")
    counts = defaultdict(Counter)
    for path in (folder / "music").iterdir():
        counts[path.stem.split("_")[1]][said.get(path, "not grouped")] += 1
    for version, count in sorted(counts.items()):
        print(json.dumps({"version": version, **count}))


if __name__ == "__main__":
    main()
