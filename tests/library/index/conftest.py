"""A small indexed collection, for the tests of `Library.add`."""

import pytest

from earmark import Library
from tests.library.shelves import analyse_here, fill


@pytest.fixture
def analysed(monkeypatch):
    return analyse_here(monkeypatch)


@pytest.fixture
def audio(tmp_path):
    return tmp_path / "audio"


@pytest.fixture
def library(audio, analysed):
    """Of audio/00.wav, audio/01.wav and audio/album/02.wav."""
    fill(audio, 2)
    fill(audio / "album", 1, first=2)
    Library().add(audio)
    analysed.clear()
    return Library()
