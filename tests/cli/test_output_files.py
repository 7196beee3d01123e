import io
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imsave

from earmark import Neighbour
from earmark.cli.playlists import write_playlist
from earmark.cli.plots import save_plot
from tests.sounds import tone, write


@pytest.fixture(autouse=True)
def sound(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.wav", tone(440, 0.5))


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


PHOTO = saved(lambda file: imsave(file, np.eye(2), metadata={"Software": "A camera"}))
FEATURES = ["features", "a.wav", "--output"]


@pytest.mark.parametrize(
    ("words", "content"),
    [
        ([*FEATURES, "ratings.csv"], b"a,b,score\nx.wav,y.wav,3\n"),
        ([*FEATURES, "annotated.csv"], b"time,pitch,bird\n0.010,440,wren\n"),
        ([*FEATURES, "own.npz"], saved(lambda file: np.savez(file, time=[0], depth=[1]))),
        (["features", "sound.csv", "--output", "sound.csv"], b"RIFF\x24\0\0\0WAVEfmt "),
        (["features", "a.wav", "--plot", "cover.png"], PHOTO),
        (["compare", "a.wav", "a.wav", "--plot", "paper.pdf"], b"%PDF-1.5\n/Creator (Matplotlib v3.9)"),
        (["evaluate", ".", "--plot", "logo.svg"], b'<?xml version="1.0"?>\n<svg/>'),
        (["train", "ratings.csv", "-o", "model", "--plot", "cover.png"], PHOTO),
        (["train", "ratings.csv", "-o", "ratings.csv"], b'"earmark_model",a,b,score\n'),
        (["similar", "a.wav", "--m3u", "favourites.m3u"], b"#EXTM3U\n#EXTINF:215,Song\nsong.mp3\n"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_file_of_another_kind_is_left_alone(run, words, content):
    Path(words[-1]).write_bytes(content)
    result = run(*words)
    assert (result.exit_code, result.stdout, Path(words[-1]).read_bytes()) == (2, "", content)
    assert f"{words[-1]}: it exists and is not a" in result.stderr


@pytest.mark.parametrize("name", ["a.csv", "a.NPZ"])
def test_features_replace_features(run, name):
    run(*FEATURES, name)
    size = Path(name).stat().st_size
    assert run(*FEATURES, name, "--only", "pitch").exit_code == 0
    assert Path(name).stat().st_size < size


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.PDF"])
def test_a_plot_replaces_a_plot(name):
    save_plot(Figure((1, 1)), Path(name))
    first = Path(name).read_bytes()
    save_plot(Figure((2, 1)), Path(name))
    assert Path(name).read_bytes() != first


def test_a_playlist_replaces_a_playlist_unless_that_is_an_input(run, tmp_path):
    for name in ("first.wav", "second.wav"):
        write_playlist(Path("a.m3u"), [Neighbour(query="", path=tmp_path / name, distance=0, recording=1)])
    result = run("similar", "a.wav", "a.m3u", "--m3u", "./a.m3u")
    assert result.exit_code == 2
    assert "may not replace it" in result.stderr
    assert Path("a.m3u").read_text().endswith("second.wav\n")


def test_two_outputs_may_not_share_a_file(run):
    assert "the same file" in run("train", "ratings.csv", "--output", "a.png", "--plot", "a.png").stderr
