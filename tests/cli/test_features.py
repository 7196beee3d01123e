import csv
import io

import numpy as np
import pytest

from earmark.features import FEATURES
from tests.sounds import tone, write


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "a.flac", tone(440, 31, 22_050), 22_050)


def test_csv_has_one_header_and_a_row_for_each_frame(run, file):
    rows = list(csv.DictReader(io.StringIO(run("features", file, "--only", "pitch,mfcc").stdout)))
    assert list(rows[0]) == ["time", "pitch", *(f"mfcc_{n}" for n in range(1, 13))]
    assert [float(row["time"]) for row in rows] == pytest.approx(np.arange(1550) * 0.02 + 0.01)
    assert float(rows[1520]["pitch"]) == pytest.approx(440, abs=2)


def test_npz_holds_every_feature(run, file, tmp_path):
    run("features", file, "--start", "2", "--end", "3", "--output", tmp_path / "a.npz")
    saved = np.load(tmp_path / "a.npz")
    assert list(saved) == ["time", *FEATURES]
    assert (saved["wmfcc_delta_delta"].shape, saved["time"][0]) == ((50, 13), 2.01)


@pytest.mark.parametrize(
    ("words", "titles"), [(["--only", "pitch,chroma,lsp"], ["chroma"]), (["--wmfcc-steps"], ["Mel bank", "Weights"])]
)
def test_plots_are_drawn(run, file, tmp_path, words, titles):
    assert run("features", file, "--end", "1", "--plot", tmp_path / "a.svg", *words).stdout == ""
    assert all(title in (tmp_path / "a.svg").read_text() for title in titles)


def test_a_mistake_costs_no_file(run, file, tmp_path):
    (tmp_path / "old.csv").write_text(kept := "time,pitch\n0.010,440\n")
    sound = file.read_bytes()
    assert "must end in .csv or .npz" in run("features", file, "--output", file).stderr
    assert "no feature 'timbre'" in run("features", file, "--only", "timbre", "-o", tmp_path / "old.csv").stderr
    assert run("features", tmp_path / "missing.wav", "-o", tmp_path / "old.csv").exit_code == 2
    assert ((tmp_path / "old.csv").read_text(), file.read_bytes()) == (kept, sound)
