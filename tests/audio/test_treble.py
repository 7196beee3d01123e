import numpy as np
import pytest

from earmark.audio.decoder import Decoder
from earmark.audio.treble import EDGES_HERTZ
from earmark.features.blocks import blocks


def treble_of(samples, rate, **span):
    decoder = Decoder((samples, rate), treble=True, **span)
    return np.concatenate([block.treble[block.core] for block in blocks(decoder, frames=40, treble=decoder.treble)])


@pytest.mark.parametrize(("hertz", "rate"), [(10_000, 22_050), (13_000, 44_100), (17_000, 96_000), (50_000, 256_000)])
def test_a_burst_has_its_power_in_its_band_and_at_its_time(hertz, rate):
    time = np.arange(5 * rate) / rate
    burst = 0.5 * np.sin(2 * np.pi * hertz * time) * ((time >= 3) & (time < 3.5))
    rows = treble_of(burst, rate, start=2.3)
    band = np.searchsorted(EDGES_HERTZ, hertz) - 1
    assert rows[36:59, band] == pytest.approx(0.125, rel=0.02)
    assert np.delete(rows[36:59], band, axis=1).max() < 1e-3
    assert not rows[:34].any()
    assert not rows[61:].any()


def test_a_narrow_band_file_has_no_treble():
    assert not treble_of(np.random.default_rng(0).normal(size=8000), 8000).any()
