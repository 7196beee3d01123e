import pytest

from earmark.errors import ModelError
from earmark.perception.selection import NAMED, parse_features, select


def test_the_papers_sets():
    assert NAMED["S1"] == ("chroma", "loudness_delta", "lsp", "zcr", "plp", "entropy_delta", "flux_delta")
    assert NAMED["S2"] == ("pitch_delta", "loudness", "loudness_delta", "mfcc", "mfcc_delta")


def test_features_are_given_by_set_name_or_number():
    assert parse_features("s1") == parse_features("23,21,16,12,10,9,5") == NAMED["S1"]
    assert parse_features(["attack", "U2", "14"]) == ("mfcc", "mfcc_delta", "attack")


@pytest.mark.parametrize("asked", ["timbre", "", "0", []])
def test_an_unknown_feature_is_refused(asked):
    with pytest.raises(ModelError, match="no feature is called"):
        parse_features(asked)


def test_selection_floats():
    """`energy` helps only once `pitch` has gone, so it takes a second forward pass."""
    accuracy = {("pitch",): 0.6, ("pitch", "lsp"): 0.7, ("lsp",): 0.75, ("energy", "lsp"): 0.8}
    assert select(("pitch",), ("pitch", "energy", "lsp"), lambda names: accuracy.get(names, 0.5)) == ("energy", "lsp")


def test_selection_keeps_one_feature_and_takes_no_tie():
    assert len(select(("pitch", "lsp"), ("pitch", "lsp"), lambda names: -len(names))) == 1
    assert select(("lsp",), ("pitch", "lsp"), lambda names: 0.5) == ("lsp",)
