"""Exhaustive subsequence DTW on MFCC and their deltas, with librosa, for speech at 8 kHz."""

from pathlib import Path

import librosa
import numpy as np
from scipy.signal import find_peaks

from benchmarks.trials.spoken import RATE

STEPS = {"step_sizes_sigma": np.array([[1, 1], [1, 2], [2, 1]]), "weights_mul": np.array([1.0, 1.0, 2.0])}
"""From half to twice the clip's length, with each of its frames counted once."""


def trimmed(sound: np.ndarray) -> np.ndarray:
    return librosa.effects.trim(sound, top_db=30, frame_length=256, hop_length=80)[0]


def _features(paths: list[Path]) -> list[np.ndarray]:
    """Standardised over all the files, which are of one voice."""
    features = []
    for path in paths:
        sound = trimmed(librosa.load(path, sr=RATE)[0])
        cepstra = librosa.feature.mfcc(y=sound, sr=RATE, n_mfcc=13, n_fft=256, hop_length=80, n_mels=26)
        features.append(np.vstack([cepstra, librosa.feature.delta(cepstra, mode="nearest")]))
    joined = np.hstack(features)
    return [(frames - joined.mean(axis=1, keepdims=True)) / joined.std(axis=1, keepdims=True) for frames in features]


def search(clips: list[Path], recordings: list[Path], top: int) -> dict[str, list[dict]]:
    features = _features(recordings)
    owners = np.repeat(np.arange(len(recordings)), [frames.shape[1] for frames in features])
    frames, results = librosa.util.normalize(np.hstack(features), norm=2), {}
    for clip, wanted in zip(clips, _features(clips), strict=True):
        cosine_distances = 1 - librosa.util.normalize(wanted, norm=2).T @ frames
        scores = -librosa.sequence.dtw(C=cosine_distances, subseq=True, backtrack=False, **STEPS)[-1]
        ends = find_peaks(scores, distance=wanted.shape[1])[0]
        best = ends[np.argsort(-scores[ends])[:top]]
        middles = np.maximum(best - wanted.shape[1] // 2, 0)
        results[clip.name] = [
            {"path": recordings[owner], "score": score}
            for owner, score in zip(owners[middles], scores[best], strict=True)
        ]
    return results
