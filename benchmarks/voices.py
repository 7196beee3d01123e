"""Words across women's and men's voices, and speech against other sound: `python -m benchmarks.voices`.

None of these recordings was used to train the voice network. It needs `words`, `sounds`, `genres` and `ratings` in
$EARMARK_DATA, and fetches Debian packages.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from earmark.analysis import FRAMES, VOICE, analyse
from earmark.arrays import Array, Floats
from earmark.audio.decoder import Decoder
from earmark.features.stretches import Stretches
from earmark.features.voice import speech_share
from earmark.perception import dtw
from earmark.perception.model import load_model
from training.debian import audio_files, debian
from training.folders import DATA

Words = list[tuple[str, Stretches]]

WORD_BYTES = 24_000  # 1.5 s of a prompt
TAKES = 5  # of each digit by each man
CLIPS = 200  # of each kind of sound


def sound_of(path: Path, seconds: float | None = None) -> Stretches:
    return Stretches.whole(analyse(Decoder(path, end=seconds), [FRAMES, VOICE]).tables).trimmed()[1]


def prompts(package: str) -> dict[str, Path]:
    """The package's spoken prompts of a word or two, by their names."""
    (folder,) = (debian(package) / "usr/share/asterisk/sounds").iterdir()
    paths = {path.relative_to(folder).with_suffix("").as_posix(): path for path in audio_files(folder)}
    return {
        name: path
        for name, path in paths.items()
        if 999 < path.stat().st_size < WORD_BYTES and not any(word in name for word in ("beep", "tone", "silence"))
    }


def tasks() -> Iterator[tuple[str, list[tuple[Words, Words]]]]:
    """Each task's rounds: the clips, and the words among which each clip has one right answer."""
    woman, man = prompts("asterisk-prompt-it-menardi-wav"), prompts("asterisk-core-sounds-it-wav")
    hers, his = ([(name, sound_of(paths[name])) for name in woman if name in man] for paths in (woman, man))
    yield "Italian, woman finds man", [(hers, his)]
    yield "Italian, man finds woman", [(his, hers)]

    woman = prompts("asterisk-core-sounds-en-wav")
    hers = [(digit, sound_of(woman[f"digits/{digit}"])) for digit in "0123456789"]
    takes: dict[tuple[str, str], Words] = {}
    for path in audio_files(DATA / "words"):
        digit, speaker, take = path.stem.split("_")
        if int(take) < TAKES:
            takes.setdefault((speaker, take), []).append((digit, sound_of(path)))
    yield "English, woman finds man", [(hers, his) for his in takes.values()]
    yield "English, man finds woman", [(his, hers) for his in takes.values()]


def mfcc_rows(voice: Stretches) -> Floats:
    """The baseline: MFCC and deltas as unit vectors. It may standardise over all of a voice, which a search cannot."""
    rows = np.hstack([voice["mfcc"], voice["mfcc_delta"]])
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


def by_dtw(rows: Callable[[Stretches], Floats], clips: Stretches, others: Stretches) -> list[Array]:
    theirs = rows(others)
    return [dtw.distances(own, theirs, others.offsets, radius=50) for own in np.split(rows(clips), clips.offsets[1:-1])]


def misses(rounds: list[tuple[Words, Words]]) -> Counter[str]:
    """How many clips have another word nearest."""
    model, counts = load_model("speech"), Counter[str]()
    for asked, offered in rounds:
        clips, others = (Stretches.joined([sound for _, sound in words]) for words in (asked, offered))
        methods = {
            "mfcc_dtw": by_dtw(mfcc_rows, clips, others),
            "voice_dtw": by_dtw(lambda sound: sound["voice"], clips, others),
            "speech_model": [-model.score(clip, others) for _, clip in asked],
        }
        counts["clips"] += len(asked)
        for method, rows in methods.items():
            counts[method] += sum(offered[row.argmin()][0] != word for (word, _), row in zip(asked, rows, strict=True))
    return counts


def kinds_of_sound() -> Iterator[tuple[str, list[Path]]]:
    yield "digits", audio_files(DATA / "words")
    for language in ("en", "fr", "it", "ru"):
        yield f"prompts, {language}", list(prompts(f"asterisk-core-sounds-{language}-wav").values())
    yield "dialogue, cs", [path for path in audio_files(debian("fillets-ng-data-cs")) if path.parent.name == "cs"]
    for folder in ("genres", "sounds", "ratings/techniques", "ratings/singing"):
        yield folder, audio_files(DATA / folder)


def main() -> None:
    for task, rounds in tasks():
        print(json.dumps({"task": task, **misses(rounds)}), flush=True)
    for kind, paths in kinds_of_sound():
        chosen = [paths[i] for i in np.random.default_rng(0).permutation(len(paths))[:CLIPS]]
        speech = [speech_share(sound_of(path, 5).tables["voice"]) > 0.5 for path in chosen]
        print(json.dumps({"sound": kind, "clips": len(chosen), "called_speech": sum(speech)}), flush=True)


if __name__ == "__main__":
    main()
