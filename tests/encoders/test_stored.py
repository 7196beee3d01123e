import io

import numpy as np
import pytest
import soundfile

from earmark.audio.decoder import Decoder, read
from earmark.encoders import origins, stored
from earmark.encoders.joining import joined_distances
from earmark.encoders.loading import load
from earmark.passages.described import _cosines
from tests.sounds import RATE, music, noise, tone


class Recorder:
    def __init__(self, rate):
        self.rate, self.chunks = rate, []

    def feed(self, samples):
        self.chunks.append(samples.copy())


@pytest.fixture
def spec(install):
    return load(origins.named("bands")).spec()


def encoded(encoding, sound, chunk=7000):
    for at in range(0, len(sound), chunk):
        encoding.feed(sound[at : at + chunk])
    return encoding.table()


@pytest.mark.parametrize(("rate", "heard_at"), [(96_000, 48_000), (48_000, 48_000), (22_050, 32_000)])
def test_a_listener_hears_the_range_at_its_own_rate(rate, heard_at):
    soundfile.write(file := io.BytesIO(), music(5, 1, rate) + tone(rate * 0.2, 5, rate) / 2, rate, format="FLAC")
    decoder = Decoder(file, start=1.7, end=3.2)
    decoder.set_listener(recorder := Recorder(heard_at))
    assert sum(map(len, decoder)) == 1.5 * RATE
    np.testing.assert_allclose(
        np.concatenate(recorder.chunks), read(file, start=1.7, end=3.2, rate=heard_at), atol=1e-3
    )


@pytest.mark.parametrize("samples", [1, 7680, 7681, 170_000])
def test_each_row_is_of_the_window_around_its_hop_whatever_the_gain(spec, samples):
    sound = noise(11)[:samples]
    padded = np.pad(sound, (3840, 15_360))
    windows = np.array([padded[at : at + 15_360] for at in range(0, samples, 7680)])
    for encoding in (stored.RecordingEncoding(spec, lambda: None), stored.ClipEncoding(spec)):
        vectors = stored.vectors_of(encoded(encoding, sound / 100))
        np.testing.assert_allclose(vectors, load(spec.origin).encode(windows), atol=0.01)


def test_silence_has_zeros_and_a_long_clip_keeps_its_loudest_windows(spec, monkeypatch):
    monkeypatch.setattr(stored, "_MOST_CLIP_WINDOWS", 3)
    sound = np.r_[noise(2.4) / 10, np.zeros(3 * 7680, np.float32), noise(0.48), noise(2.4) / 10]
    assert np.flatnonzero(~encoded(stored.RecordingEncoding(spec, lambda: None), sound).any(axis=1)).tolist() == [6]
    assert np.flatnonzero(encoded(stored.ClipEncoding(spec), sound).any(axis=1)).tolist() == [7, 8, 9]


def test_the_kernel_gives_the_cosines_of_the_stored_vectors():
    random = np.random.default_rng(0)
    table, direction, cosines = stored.rows_of(random.normal(size=(9, 70))), random.normal(size=70), np.zeros(2, "f4")
    _cosines(table, np.array([7, 2]), direction.astype("f4"), cosines)
    np.testing.assert_allclose(cosines, stored.vectors_of(table[[7, 2]]) @ direction, atol=1e-5)


def test_only_the_order_of_an_encoders_distances_counts():
    own, known = np.array([0.2, 1.0, 0.6, 0.3]), np.array([True, True, True, False])
    for encoded_distances in ([2, 1, 3, 0], [1e-3, 0, 500, 9]):
        joined = joined_distances(own, np.array(encoded_distances), known, 0.5)
        assert joined.tolist() == pytest.approx([0.4, 0.6, 0.8, 0.3])
