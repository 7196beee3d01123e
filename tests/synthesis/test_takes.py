"""With Piper and one real voice, which is downloaded at the first run."""

import numpy as np
import pytest

from earmark.errors import AudioError, ModelError

pytest.importorskip("piper")
from earmark.synthesis.takes import takes

JOHN = ["en_US-john-medium"]


def test_a_text_always_gives_the_same_take_however_it_is_spaced():
    ((first, rate),), ((second, _),) = takes("café key", JOHN), takes(" cafe\u0301\u200b\n key\0\udc80", JOHN)
    assert 0.4 < len(first) / rate < 2
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no words"), (" ?! ", "no words"), ("word " * 100, "300 characters"), ("вокзал", "--voice ru")],
)
def test_a_text_that_cannot_be_said_is_refused(text, message):
    with pytest.raises(AudioError, match=message):
        takes(text, JOHN)


def test_a_file_that_is_no_voice_is_named(tmp_path):
    (tmp_path / "mine.onnx").write_text("not a model")
    with pytest.raises(ModelError, match=r"mine\.onnx with its \.json file is no Piper voice"):
        takes("key", [tmp_path])
