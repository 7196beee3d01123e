"""With Piper and one real voice, which is downloaded at the first run."""

import numpy as np
import pytest

from earmark import compare
from earmark.errors import AudioError, ModelError

pytest.importorskip("piper")
from earmark.synthesis.takes import takes

JOHN = ["en_US-john-medium"]


def test_a_text_always_gives_the_same_take_however_it_is_spaced():
    (first, rate), (second, _) = (takes(text, JOHN)[0] for text in ("café key", " cafe\u0301\u200b\n key\0\udc80"))
    assert 0.4 < len(first) / rate < 2
    np.testing.assert_array_equal(first, second)


def test_a_few_words_are_also_said_as_inside_a_sentence():
    alone, carried = takes("password", JOHN)
    assert 0.4 < len(carried[0]) / len(alone[0]) < 1
    assert compare(alone, carried).score > 2.5 > compare(takes("conference", JOHN)[0], carried).score
    assert len(takes("please enter your password now", JOHN)) == 1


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
