"""Transcribe with OpenAI's Whisper base, and search the text. It is told the language, and the word in writing."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

import librosa
import numpy as np

RATE = 16_000
PAGE_SECONDS = 29  # Whisper always computes 30 s, so short recordings share a page
PAUSE = np.zeros(RATE // 2, np.float32)


def _pages(paths: list[Path]) -> Iterator[dict[Path, np.ndarray]]:
    page: dict[Path, np.ndarray] = {}
    for path in paths:
        sound = np.r_[PAUSE, librosa.load(path, sr=RATE)[0], PAUSE]
        if sum(map(len, page.values())) + len(sound) > PAGE_SECONDS * RATE:
            yield page
            page = {}
        page[path] = sound
    yield page


def transcribe(paths: list[Path], language: str, cache: Path) -> dict[Path, str]:
    """The text of each recording. A word belongs to the recording that has its middle."""
    if not cache.exists():
        from transformers import pipeline

        model = pipeline("automatic-speech-recognition", "openai/whisper-base")
        options = {"language": language, "task": "transcribe", "num_beams": 1}
        texts = dict.fromkeys(map(str, paths), "")
        for page in _pages(paths):
            names, ends = list(map(str, page)), np.cumsum([len(sound) / RATE for sound in page.values()])
            heard = model(np.concatenate(list(page.values())), return_timestamps="word", generate_kwargs=options)
            for word in heard["chunks"]:
                start, end = word["timestamp"]
                texts[names[np.searchsorted(ends[:-1], (start + (end or start)) / 2)]] += word["text"]
        cache.write_text(json.dumps(texts, indent=1))
    return {Path(name): text for name, text in json.loads(cache.read_text()).items()}


def search(word: str, texts: dict[Path, str], top: int) -> list[dict]:
    """The words that are spelled most like `word`, so that a misheard one is still found."""
    found = [
        {"path": path, "score": SequenceMatcher(None, word, heard).ratio()}
        for path, text in texts.items()
        for heard in text.split()
    ]
    return sorted(found, key=lambda match: -match["score"])[:top]
