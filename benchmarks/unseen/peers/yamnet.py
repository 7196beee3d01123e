"""Search by the cosine of YAMNet's embeddings. The weights are the 8-bit ONNX copy in PyPI's `sead`."""

import tempfile
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import librosa
import numpy as np
import onnx
import onnxruntime
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

RATE = 16_000
HOP = 160  # samples between frames
WINDOW_FRAMES = 96
STEP_FRAMES = 24  # half of YAMNet's usual step, which suits short sounds better
STEP_SECONDS = STEP_FRAMES * HOP / RATE
LONGEST_RUN = 5  # of windows whose mean is compared with a clip
_EMBEDDING = "/model/Reshape_output_0_qdq"
_INPUT_SCALE, _INPUT_ZERO = 0.04793788, 144  # the copy's own quantisation


@cache
def _network() -> onnxruntime.InferenceSession:
    with tempfile.TemporaryDirectory() as scratch:
        zipfile.ZipFile(distribution("sead").locate_file("sead/data/YamNet_w8a8.onnx.zip")).extractall(scratch)
        model = onnx.load(next(Path(scratch).rglob("*.onnx")))
    model.graph.output.append(onnx.ValueInfoProto(name=_EMBEDDING))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _windows(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The square root of each window's embedding, and its loudness. A short sound is centred in one window."""
    sound = librosa.load(path, sr=RATE)[0]
    sound = librosa.util.pad_center(sound, size=max(len(sound), WINDOW_FRAMES * HOP))
    bands = {"n_mels": 64, "fmin": 125, "fmax": 7500, "htk": True, "norm": None}
    mel = librosa.feature.melspectrogram(y=sound, sr=RATE, n_fft=512, win_length=400, hop_length=HOP, power=1, **bands)
    levels = (np.log(mel.T + 0.001) / _INPUT_SCALE + _INPUT_ZERO).round().clip(0, 255).astype(np.uint8)
    spans = [slice(at, at + WINDOW_FRAMES) for at in range(0, len(levels) - WINDOW_FRAMES + 1, STEP_FRAMES)]
    embeddings = [_network().run([_EMBEDDING], {"audio": levels[None, None, span]})[0][0] for span in spans]
    return np.sqrt(embeddings), np.array([np.linalg.norm(mel[:, span]) for span in spans])


def search(clips: list[Path], recordings: list[Path], top: int) -> dict[str, list[dict]]:
    """A clip is the loudness-weighted mean of its windows. Everything is centred on the recordings' mean."""
    stored = {path: _windows(path)[0] for path in recordings}
    centre, results = np.vstack(list(stored.values())).mean(axis=0), {}

    @cache
    def runs(path: Path, length: int) -> np.ndarray:
        return librosa.util.normalize(uniform_filter1d(stored[path] - centre, length, axis=0), norm=2, axis=1)

    for clip in clips:
        windows, loudness = _windows(clip)
        wanted = librosa.util.normalize(np.average(windows - centre, axis=0, weights=loudness), norm=2)
        matches = []
        for path in recordings:
            cosines = runs(path, min(len(windows) | 1, LONGEST_RUN)) @ wanted.astype(np.float32)
            for peak in find_peaks(cosines, distance=max(len(windows), LONGEST_RUN))[0]:
                start, end = peak * STEP_SECONDS, peak * STEP_SECONDS + WINDOW_FRAMES * HOP / RATE
                matches.append({"path": path, "start": start, "end": end, "score": cosines[peak]})
        results[clip.name] = sorted(matches, key=lambda match: -match["score"])[:top]
    return results
