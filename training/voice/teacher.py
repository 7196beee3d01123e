"""What Whisper's encoder hears in each step of a stream."""

from functools import cache

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

from earmark.arrays import Array
from earmark.audio import RATE
from training.voice.corpus import LEVEL, STEP

TEACHER = "openai/whisper-base"  # docs/methods/voice.md compares it with others
PAGE = 10 * RATE  # a third of Whisper's own, which saves most of the work of attention
_ROWS = 2 * PAGE // STEP


@torch.no_grad()
def hear(samples: Array) -> Array:
    """The last layer, averaged over each step: float16 (steps, 512)."""
    encoder, spectra = _encoder(), WhisperFeatureExtractor()  # type: ignore[no-untyped-call]
    pages = []
    for begin in range(0, len(samples), PAGE):
        page = samples[begin : begin + PAGE].astype(np.float32) * (0.05 / LEVEL)
        heard = encoder(spectra(page, sampling_rate=RATE, max_length=PAGE, return_tensors="pt").input_features)
        pages.append(heard.last_hidden_state[0].reshape(_ROWS // 2, 2, -1).mean(1).half().numpy())
    return np.concatenate(pages)[: len(samples) // STEP]


@cache
def _encoder() -> torch.nn.Module:
    encoder = WhisperModel.from_pretrained(TEACHER).encoder
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:_ROWS])
    encoder.config.max_source_positions = _ROWS
    return encoder
