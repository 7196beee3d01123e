"""Short, common English words in synthetic voices, from hurried to careful. Recorded speech has too few of them."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from transformers import WhisperTokenizer

from training.debian import debian
from training.voice.corpus import Take, resampled

WORDS = 2400
LETTERS = range(2, 8)
LENGTHS = (0.6, 1.05)  # of a word, over its voice's usual length
NUMBERS = "zero one two three four five six seven eight nine ten won to too for fore ate"  # the `spoken` trial's words


def flite() -> Iterator[Take]:
    """Each word by four of Flite's voices."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "word.wav")
        for voice in ("awb", "rms", "slt", "kal16"):
            for word in _common_words():
                pace = ["--setf", f"duration_stretch={random.uniform(*LENGTHS):.2f}"]
                subprocess.run(["flite", "-voice", voice, *pace, "-t", word, "-o", path], check=True)
                yield f"flite/{voice}", resampled(*soundfile.read(path))


def piper() -> Iterator[Take]:
    """Each word by two neural voices, as a statement, a question or part of a list."""
    random, options = np.random.default_rng(0), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # words are too short to gain from more
    onnxruntime.set_seed(0)
    for name in ("john", "ljspeech"):
        file = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
        model, settings = (hf_hub_download("rhasspy/piper-voices", file + suffix) for suffix in ("", ".json"))
        voice = PiperVoice.load(model, settings)
        voice.session = onnxruntime.InferenceSession(model, options)
        for word in _common_words():
            manner = SynthesisConfig(length_scale=random.uniform(*LENGTHS))
            chunk = next(iter(voice.synthesize(word + random.choice([*"..?,"]), manner)))
            yield f"piper/{name}", resampled(chunk.audio_float_array, chunk.sample_rate)


def _common_words() -> list[str]:
    """Whisper's vocabulary is in order of frequency, and a dictionary tells its words from its pieces."""
    tokens = WhisperTokenizer.from_pretrained("openai/whisper-base").batch_decode([[i] for i in range(20_000)])
    dictionary = set((debian("wamerican-small") / "usr/share/dict/american-english-small").read_text().split())
    words = [token[1:] for token in tokens if token.startswith(" ") and len(token) - 1 in LETTERS]
    return [word for word in words if word in dictionary and word not in NUMBERS.split()][:WORDS]
