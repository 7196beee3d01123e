import pytest

from earmark.notation import folded, parse_seconds


@pytest.mark.parametrize("text", ["83.5", "83,5", "+8.35e1", "1:23.5", "1:23,5", "0:01:23.5", "0:83.5"])
def test_each_form_of_a_time(text):
    assert parse_seconds(text) == 83.5


def test_the_seconds_of_a_clock_time_need_no_digit_before_or_after_the_point():
    assert (parse_seconds("1:.5"), parse_seconds("1:00:02.")) == (60.5, 3602)


@pytest.mark.parametrize("text", ["", "soon", "1:", ":5", "1:2:3:4", "1.5:20", "-1:20", "1:2e1", "nan", "inf", "1e999"])
def test_what_is_no_time(text):
    assert parse_seconds(text) is None


@pytest.mark.parametrize(
    ("typed", "name"), [("beyonce", "Beyoncé"), ("café", "CAFE\u0301"), ("mo's", "MØ\u2019s"), ("strasse", "Straße")]
)
def test_a_name_is_matched_whatever_its_case_and_accents(typed, name):
    assert folded(typed) == folded(name)
