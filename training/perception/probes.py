"""The linear probes of `earmark.perception.probes`, by logistic regression on the embedding network's own sounds."""

import json
from collections.abc import Sequence

import numpy as np
import soxr
from sklearn.linear_model import LogisticRegression

from earmark.analysis import WINDOWS, analyse
from earmark.arrays import unit
from earmark.audio.decoder import Decoder
from earmark.features.windows.stored import DIMENSIONS, embeddings
from earmark.perception.probes import PATH
from training.windows.corpus import FOLDER, sounds
from training.windows.sources import RATE, LabelledSound


def _windows(sound: LabelledSound, seconds: int, rate: int = RATE) -> np.ndarray:
    decoder = Decoder((soxr.resample(sound.samples[: seconds * RATE], RATE, rate), rate), treble=True)
    return analyse(decoder, [WINDOWS], decoder.treble).tables["windows"]


def _fitted(rows: np.ndarray, answers: Sequence[bool], **options: object) -> list[float]:
    fitted = LogisticRegression(max_iter=300, **options).fit(rows, answers)
    return np.r_[fitted.coef_[0], fitted.intercept_].astype(float).round(4).tolist()


def rebuild() -> None:
    """Speech is told from effects as whole clips, half of them at 8 kHz. Music is told from both, window by window."""
    heard = sounds(FOLDER)
    clips = [sound for sound in heard if sound.kind in ("speech", "effect")][::3]
    rows = [_windows(sound, 5, (RATE, 8000)[number % 2]) for number, sound in enumerate(clips)]
    pooled = np.vstack([embeddings(own, np.array([0])) for own in rows])
    speech = _fitted(pooled, [sound.kind == "speech" for sound in clips], C=3)

    long = [sound for sound in heard if sound.kind in ("music", "effect") and len(sound.samples) > 4 * RATE]
    rows += [_windows(sound, 12) for sound in long]
    answers = np.repeat([sound.kind == "music" for sound in clips + long], [len(own) for own in rows])
    music = _fitted(unit(np.vstack(rows)[:, :DIMENSIONS].astype("f4")), answers, class_weight="balanced")
    PATH.write_text(json.dumps({"speech": speech, "music": music}) + "\n", encoding="utf-8")
