"""A text, spoken by each of some voices. The same text always gives the same samples."""

import json
import threading
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from piper import PhonemeType, PiperConfig, PiperVoice, SynthesisConfig

from earmark.arrays import Floats
from earmark.audio import PathName
from earmark.errors import AudioError, ModelError
from earmark.synthesis.carrier import AFTER, BEFORE, cut_out
from earmark.synthesis.voices import voice_files

LONGEST_CHARACTERS = 300
_MOST_CARRIED = 2  # voices also say the text inside a carrier phrase
_CARRIED_WORDS = 4  # a longer text is a sentence itself, and needs no carrier
_STEADY = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.5)  # Piper's noise has no seed, so it is off
_LOADING = threading.Lock()  # queries in threads wait for one download and one copy of each voice


def takes(text: str, voices: Sequence[PathName] = ()) -> list[tuple[Floats, int]]:
    """The samples and rate of each voice's reading, and then of a few from inside a sentence.

    With no voices, the default English ones read.
    """
    words = " ".join("".join(c if c.isprintable() else " " * c.isspace() for c in text).split())
    words = unicodedata.normalize("NFC", words)
    if not any(map(str.isalnum, words)):
        raise AudioError(repr(text), "there are no words in this text to say")
    if len(words) > LONGEST_CHARACTERS:
        raise AudioError(f"{words[:30]}...", f"a text to say may have {LONGEST_CHARACTERS} characters")
    with _LOADING:
        speakers = [_loaded(file) for file in voice_files(voices)]
    alone = [_take(speaker, words) for speaker in speakers]
    carried = [
        (cut_out(_in_carrier(speaker, words), *take), take[1])
        for speaker, take in zip(speakers[:_MOST_CARRIED], alone, strict=False)
        if speaker.config.phoneme_type == PhonemeType.ESPEAK and len(words.split()) <= _CARRIED_WORDS
    ]
    return alone + carried


def _in_carrier(voice: PiperVoice, words: str) -> Floats:
    phonemes = [one for sentence in voice.phonemize(words) for one in sentence if one not in ".,;:!?"]
    return np.asarray(voice.phoneme_ids_to_audio(voice.phonemes_to_ids([*BEFORE, *phonemes, *AFTER]), _STEADY))


def _take(voice: PiperVoice, words: str) -> tuple[Floats, int]:
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in words if letter.isalpha()}
    if (
        voice.config.espeak_voice.startswith("en") and scripts and "LATIN" not in scripts
    ):  # or the voice would spell it out
        raise AudioError(words, "an English voice cannot say this. Choose its language, as in --voice ru")
    try:
        sentences = [chunk for chunk in voice.synthesize(words, _STEADY) if any(map(str.isalpha, chunk.phonemes))]
    except ImportError as error:
        raise ModelError(f"Piper needs the package {error.name} for this voice's language.") from error
    if not sentences:
        raise AudioError(words, "the voice finds nothing to say in this text")
    return np.concatenate([sentence.audio_float_array for sentence in sentences]), voice.config.sample_rate


@cache
def _loaded(model: Path) -> PiperVoice:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a word is too short to gain from more, and queries have a thread each
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # halves the time to load
    try:
        config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
        return PiperVoice(onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]), config)
    except Exception as error:  # ONNX Runtime's errors have no base of their own
        raise ModelError(f"{model} with its .json file is no Piper voice that can be read ({error}).") from error
