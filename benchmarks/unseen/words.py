"""Find a word inside sentences, from a clip of that word said alone by the same voice or another.

The recordings are Asterisk's prompts, judged by their transcripts as in the `running` trial. The other voice's clip is
its prompt of the same name.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.support import Product, emptied, read, write
from benchmarks.trials import running
from benchmarks.trials.spoken import RATE
from benchmarks.unseen.material import UNSEEN
from benchmarks.unseen.peers import mfcc_dtw, whisper

OTHER_VOICES = {"fr": "asterisk-prompt-fr-armelle", "it": "asterisk-prompt-it-menardi-wav"}
DIGITS = {
    "fr": ("zéro", "un", "deux", "trois", "quatre", "cinq", "six", "sept", "huit", "neuf"),
    "it": ("zero", "uno", "due", "tre", "quattro", "cinque", "sei", "sette", "otto", "nove"),
}
LONGEST_SECONDS = 15  # a result anywhere in a prompt that has the word is right, which in a long one says little
LETTERS = 3  # the fewest in a word
LONGER = 1.6  # if the other voice's prompt is this much longer, and not a numeral, it may say more than the word
LISTED = 10


def sentences(said: dict[Path, str]) -> dict[Path, str]:
    long_enough = {path: words for path, words in said.items() if len(words.split()) >= running.SENTENCE_WORDS}
    return {path: words for path, words in long_enough.items() if soundfile.info(path).duration <= LONGEST_SECONDS}


def prepare(language: str, folder: Path) -> tuple[dict[Path, str], dict[str, list[Path]]]:
    """The sentences with their words, and the clips of each voice. A clip's file is named for its word."""
    said = running.transcripts(language, DIGITS[language])
    recordings = sentences(said)
    counts = Counter(word for words in recordings.values() for word in set(words.split()))
    own, other = map(running.prompt_folder, (f"asterisk-core-sounds-{language}-wav", OTHER_VOICES[language]))
    emptied(folder, "same", "other")
    for path, words in sorted(said.items(), reverse=True):  # of several prompts of one word, the first is kept
        if len(word := words.strip()) >= LETTERS and counts[word] in running.PROMPTS:
            write(folder / "same" / f"{word}.wav", sound := read(path, RATE), RATE)
            for namesake in other.glob(f"{path.relative_to(own).with_suffix('')}.*"):
                theirs = read(namesake, RATE)
                if path.stem.isdigit() or len(mfcc_dtw.trimmed(theirs)) < LONGER * len(mfcc_dtw.trimmed(sound)):
                    write(folder / "other" / f"{word}.wav", theirs, RATE)
    return recordings, {voice: sorted((folder / voice).iterdir()) for voice in ("same", "other")}


def tally(said: dict[Path, str], word: str, matches: list[dict]) -> tuple[int, int, int]:
    """Of the first ten results: how many are right, how many count, and how many could be right."""
    hits, _, total = running.judge(said, word, matches)
    return sum(hits[:LISTED]), len(hits[:LISTED]), min(total, LISTED)


def score(tallies: list[tuple[int, int, int]]) -> dict[str, float]:
    right, listed, possible = np.transpose(tallies)
    return {
        "clips": len(tallies),
        "found": np.mean(right / possible),
        "precision": right.sum() / max(listed.sum(), 1),
        "some_found": np.mean(right > 0),
        "no_result": np.mean(listed == 0),
    }


def run() -> Iterator[tuple[str, str, dict[str, float]]]:
    pooled = defaultdict(list)
    for language in OTHER_VOICES:
        folder = UNSEEN.folder(f"words-{language}")
        said, voices = prepare(language, folder)
        product = Product(folder / "library")
        product.index(*said)
        heard = whisper.transcribe(list(said), language, cache=folder.with_suffix(".json"))
        heard = {path: running.words_of(text, DIGITS[language]) for path, text in heard.items()}
        for voice, clips in voices.items():
            tools = {
                "earmark": product.ask("search", clips),
                "earmark --min-score 1": product.ask("search", clips, "--min-score", 1),
                "MFCC DTW": mfcc_dtw.search(clips, list(said), top=LISTED),
                "Whisper base": {clip.name: whisper.search(clip.stem, heard, top=LISTED) for clip in clips},
            }
            for tool, results in tools.items():
                tallies = [tally(said, clip.stem, results[clip.name]) for clip in clips]
                pooled[voice, tool] += tallies
                yield f"{language}, {voice} voice", tool, score(tallies)
    for (voice, tool), tallies in pooled.items():
        yield f"both, {voice} voice", tool, score(tallies)
