import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.spectrogram import spectrogram


@pytest.mark.parametrize(("width", "size"), [(32, 32), (100, 128), (480, 512), (2048, 2048)])
@pytest.mark.parametrize("count", [1, 16, 37])
def test_a_spectrogram_equals_numpys(width, size, count):
    samples = np.random.default_rng(0).normal(3, 1, width + (count - 1) * 50).astype(np.float32)
    window, frames = np.hamming(width).astype(np.float32), sliding_window_view(samples.astype(float), width)[::50]
    plain = np.abs(np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window, size)) ** 2
    np.testing.assert_allclose(spectrogram(samples, window, 50, size), plain, rtol=1e-3, atol=1e-6 * plain.max())


def test_too_few_samples_give_no_row():
    assert spectrogram(np.ones(63, np.float32), np.ones(64, np.float32), 10, 64).shape == (0, 33)


@pytest.mark.parametrize("size", [16, 32, 96])
def test_a_size_that_the_transform_cannot_take_is_refused(size):
    with pytest.raises(ValueError, match=f"size {size}"):
        spectrogram(np.ones(500, np.float32), np.ones(16 if size == 16 else 64, np.float32), 10, size)


def test_the_lanes_of_a_processor_without_avx512_give_the_same(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    script = """
import numpy as np
from llvmlite import binding
features = binding.get_host_cpu_features()
features["avx512f"] = False
binding.get_host_cpu_features = lambda: features
from earmark.audio.spectrogram import LANES, spectrogram
from earmark.features.layers import Layer
values = np.random.default_rng(0).normal(size=(20, 64)).astype("f4")
values -= values.mean(axis=1, keepdims=True)
power = spectrogram(values.ravel(), np.ones(64, "f4"), 64, 64)
print(LANES, np.allclose(power, abs(np.fft.rfft(values)) ** 2, atol=1e-3))
print(np.allclose(Layer.of(values.T, values[:, 0])(values), values @ values.T + values[:, 0], atol=1e-3))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["8", "True", "True"]
