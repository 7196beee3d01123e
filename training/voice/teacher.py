"""What Whisper's encoder hears in each step of a stream."""

from functools import cache

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

from earmark.arrays import Array
from earmark.audio import RATE
from training.voice.corpus import LEVEL, STEP

TEACHER = "openai/whisper-base"  # its last layer told words apart as well as whisper-small's tenth, in half the time
PAGE = 30 * RATE


@torch.no_grad()
def hear(samples: Array) -> Array:
    """The last layer, averaged over each step: float16 (steps, 512)."""
    encoder, spectra = _encoder(), WhisperFeatureExtractor()  # type: ignore[no-untyped-call]
    pages = []
    for begin in range(0, len(samples), PAGE):
        page = samples[begin : begin + PAGE].astype(np.float32) * (0.05 / LEVEL)
        heard = encoder(spectra(page, sampling_rate=RATE, return_tensors="pt").input_features.bfloat16())
        pages.append(heard.last_hidden_state[0].float().reshape(PAGE // STEP, 2, -1).mean(1).half().numpy())
    return np.concatenate(pages)[: len(samples) // STEP]


@cache
def _encoder() -> torch.nn.Module:
    return WhisperModel.from_pretrained(TEACHER).encoder.bfloat16()
