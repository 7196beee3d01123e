"""Which files a `--voice` stands for. The hub is a stand-in that fills a cache folder, so nothing is downloaded."""

import json

import pytest

from earmark.errors import ModelError

pytest.importorskip("huggingface_hub")
from earmark.synthesis import voices

SPEAKERS = {
    "de_DE-anna-low": 1, "de_DE-crowd-medium": 9, "de_DE-otto-high": 1, "de_DE-otto-medium": 1, "de_AT-zita-x_low": 1,
    **dict.fromkeys(voices.ENGLISH, 1),
}  # fmt: skip


class Hub:
    def __init__(self, cache):
        self.cache, self.revision, self.asked, self.online = cache, "b", [], True

    def __call__(self, repository, file):
        self.asked.append(file)
        if not self.online:
            raise ConnectionError
        path = self.cache / "models--rhasspy--piper-voices" / "snapshots" / self.revision / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({name: {"num_speakers": count} for name, count in SPEAKERS.items()}))
        return str(path)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(voices.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(voices, "hf_hub_download", hub := Hub(tmp_path / "cache"))
    return hub


def names(*asked):
    return [file.stem for file in voices.voice_files(asked)]


def test_a_language_is_three_different_speakers(hub):
    assert names("de") == ["de_DE-otto-medium", "de_DE-anna-low", "de_AT-zita-x_low"]
    assert names("de-at", "de_AT-zita-x_low") == ["de_AT-zita-x_low"]
    assert names() == names("EN") == list(voices.ENGLISH)
    assert "de/de_DE/otto/medium/de_DE-otto-medium.onnx.json" in hub.asked


def test_no_request_is_made_after_the_first_use(hub):
    english = voices.voice_files([])
    hub.revision = "a"
    german = voices.voice_files(["de"])
    hub.asked.clear()
    assert (voices.voice_files([]), voices.voice_files(["de"]), hub.asked) == (english, german, [])


def test_a_folder_stands_for_its_voices_even_with_the_name_of_a_language(hub, tmp_path):
    (tmp_path / "de").mkdir()
    for name in ("b.onnx", "a.onnx", "a.onnx.json"):
        (tmp_path / "de" / name).touch()
    assert (names("de"), names(tmp_path / "de" / "b.onnx"), hub.asked) == (["a", "b"], ["b"], [])


@pytest.mark.parametrize(
    ("voice", "message"),
    [
        ("xx", "no voice for the language 'xx'. It has: de en."),
        ("de_DE-oto-medium", "nearest names are de_DE-otto-medium"),
        ("German", "no such file or folder. A voice is a name such as"),
        (".", "no Piper voice"),
    ],
)
def test_an_unknown_voice_is_named(hub, voice, message):
    with pytest.raises(ModelError, match=message):
        names(voice)


def test_no_network_is_named_with_the_way_out(hub):
    hub.online = False
    with pytest.raises(ModelError, match=r"ljspeech-medium could not be downloaded.*--voice a folder"):
        names()
