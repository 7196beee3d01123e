"""Find typed words and phrases inside running speech: Asterisk's English prompts, against their transcripts.

The transcripts have no times. So a result is right if its prompt has the text, as often as the prompt has it. A prompt
that has only another form of it, such as "messages" for "message", counts neither way.
"""

import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.support import Material, Product
from benchmarks.trials.spoken import DEPTH, NAMES
from training.debian import debian

TEXTS = 60  # of each kind
SENTENCE_WORDS = 4  # the fewest in a prompt from which texts are drawn
PROMPTS = range(3, 41)  # how many of those have a text


def prompt_folder(package: str) -> Path:
    return next(debian(package).glob("usr/share/asterisk/sounds/*/vm-intro.*")).parent


def words_of(text: str, digits: Sequence[str] = NAMES) -> str:
    """In lower case, with single digits spelled out and a space at each end."""
    spelled = re.sub(r"\b\d\b", lambda digit: digits[int(digit[0])], text.lower())
    words = re.findall(r"[a-zà-öø-ÿ']+|\d\d+", spelled)
    return f" {' '.join(words)} "


def transcripts(language: str = "en", digits: Sequence[str] = NAMES) -> dict[Path, str]:
    """The `words_of` each prompt that is only speech."""
    (listing,) = debian(f"asterisk-core-sounds-{language}").rglob(f"core-sounds-{language}.txt.gz")
    lines = re.findall(r"^([\w/-]+): ([^\[(<\n]*)$", gzip.decompress(listing.read_bytes()).decode(), re.M)
    folder = prompt_folder(f"asterisk-core-sounds-{language}-wav")
    return {path: words_of(text, digits) for name, text in lines if (path := folder / f"{name}.wav").exists()}


def texts(said: dict[Path, str], seed: int) -> dict[str, list[str]]:
    """Short words, long words and pairs of words, drawn from those that several sentences have."""
    sentences = [words for text in said.values() if len(words := text.split()) >= SENTENCE_WORDS]
    counts = Counter(text for words in sentences for text in sorted({*words, *map(" ".join, pairwise(words))}))
    kinds = defaultdict(list)
    common = [text for text, count in counts.items() if count in PROMPTS]
    for text in np.random.default_rng(seed).permutation(common).tolist():
        if len(text) >= 4 and min(map(len, text.split())) >= 3:
            kinds["phrases" if " " in text else "long_words" if len(text) > 5 else "short_words"].append(text)
    return {kind: kinds[kind][:TEXTS] for kind in sorted(kinds)}


def judge(said: dict[Path, str], text: str, matches: list[dict]) -> tuple[list[bool], list[float], int]:
    """Whether each result that counts is right, its score, and how often the text is said."""
    left = {path: words.count(f" {text} ") for path, words in said.items()}
    total, hits, scores = sum(left.values()), [], []
    for match in matches:
        words = said[path := Path(match["path"])]
        if f" {text} " in words or not (text in words or f"{text[:-1]} " in words):
            hits.append(left[path] > 0)
            left[path] -= 1
            scores.append(match["score"])
    return hits, scores, total


def score(said: dict[Path, str], asked: list[str], results: dict[str, list[dict]]) -> dict[str, float]:
    """Mean average precision, how often the first result is right, and the precision and recall of those that pass."""
    precisions, firsts, counts = [], [], np.zeros(3)
    for text in asked:
        hits, scores, total = judge(said, text, results[text])
        shown = sum(score >= 2.5 for score in scores)
        precisions.append((np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].sum() / min(total, DEPTH))
        firsts.append(hits[0])
        counts += sum(hits[:shown]), shown, total
    figures = np.mean(precisions), np.mean(firsts), counts[0] / max(counts[1], 1), counts[0] / counts[2]
    return dict(zip(("map", "p1", "precision", "recall"), map(float, figures), strict=True))


def run(material: Material, options: list[str]) -> dict[str, float]:
    said, product = transcripts(), Product(material.folder("running") / "library")
    product.index(*said)
    kinds = texts(said, material.seed)
    asked = [f"--say={text}" for some in kinds.values() for text in some]
    results = product.ask("search", asked, "--top", DEPTH, "--min-score", 1, *options)
    return {f"{kind}_{name}": value for kind in kinds for name, value in score(said, kinds[kind], results).items()}
