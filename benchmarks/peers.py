"""Other tools, each at its best, to be measured beside earmark. They come with `pip install ".[peers]"`."""

import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import librosa
import numpy as np
import opensmile

from earmark.arrays import Floats
from earmark.audio import RATE
from earmark.cores import core_count

_AUDFPRINT = Path(sys.executable).with_name("audfprint")
_SMILE = opensmile.Smile(opensmile.FeatureSet.emobase, opensmile.FeatureLevel.LowLevelDescriptors)


def audfprint_index(recordings: Sequence[Path], database: Path, *options: str) -> None:
    command = [_AUDFPRINT, *options, "--dbase", database, "--ncores", str(core_count()), "new", *recordings]
    subprocess.run(command, check=True, capture_output=True)


def audfprint_match(clips: Sequence[Path], database: Path, *options: str) -> dict[str, str]:
    """The recording found for each clip's name. One process a core, which is faster than its own `--ncores`."""

    def match(some: Sequence[Path]) -> str:
        command = [_AUDFPRINT, *options, "--verbose", "--dbase", database, "match", *some]  # else it prints no result
        return subprocess.run(command, check=True, capture_output=True, text=True).stderr

    with ThreadPoolExecutor(core_count()) as pool:
        log = "".join(pool.map(match, [clips[n :: core_count()] for n in range(core_count())]))
    found = re.findall(r"Matched (.+) [\d.]+ sec \d+ raw hashes as (.+) at +-?[\d.]+ s", log)
    return {Path(clip).name: recording for clip, recording in found}


def opensmile_features(sound: Floats) -> None:
    """The emobase descriptors: a smaller set than ours, with no PLP, chroma or roll-off."""
    _SMILE.process_signal(sound, RATE)


def librosa_features(sound: Floats) -> None:
    """As many of our features as librosa has, on the same frames and from one spectrum."""
    magnitudes = np.abs(librosa.stft(sound, n_fft=512, win_length=480, hop_length=320, window="hamming"))
    librosa.feature.delta(librosa_mfcc(sound))
    librosa.yin(sound, fmin=50, fmax=2000, sr=RATE, frame_length=1024, hop_length=320)
    librosa.lpc(librosa.util.frame(sound, frame_length=480, hop_length=320).T + np.float32(1e-6), order=12)
    librosa.feature.chroma_stft(S=magnitudes**2, sr=RATE, tuning=0)
    librosa.feature.rms(S=magnitudes, frame_length=512)
    librosa.feature.zero_crossing_rate(sound, frame_length=480, hop_length=320)
    librosa.feature.spectral_centroid(S=magnitudes, sr=RATE)
    for share in (0.25, 0.5, 0.75, 0.9):
        librosa.feature.spectral_rolloff(S=magnitudes, sr=RATE, roll_percent=share)


def librosa_mfcc(sound: Floats) -> Floats:
    return librosa.feature.mfcc(y=sound, sr=RATE, n_mfcc=13, n_fft=512, hop_length=320, n_mels=26)


def librosa_search(clip: Floats, recordings: Sequence[Floats]) -> None:
    """Exhaustive subsequence DTW against each recording's `librosa_mfcc`."""
    wanted = librosa_mfcc(clip)
    for cepstra in recordings:
        librosa.sequence.dtw(wanted, cepstra, subseq=True, backtrack=False)
