import json

import numpy as np
import pytest

from tests import sounds
from tests.notes import table


@pytest.fixture
def pair(tmp_path):
    return sounds.write(tmp_path / r"$\a$.wav", sounds.music(2)), sounds.write(tmp_path / "b.wav", sounds.music(3, 1))


def test_a_pair_gets_its_score_words_and_features(run, pair):
    lines = run("compare", pair[0], pair[0]).stdout.splitlines()
    assert lines[0] == "The same recorded sound"
    assert lines[-3] == "Each file as a whole: 4.00  almost the same  (model: general)"
    assert lines[-2].startswith("agree")
    assert lines[-1].split() == ["differ", "none"]


def test_json_and_a_plot(run, pair, tmp_path):
    done = run("compare", *pair, "--json", "--model", "speech", "--plot", tmp_path / "plot.png")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["a"], result["b"], result["model"]) == (0, *map(str, pair), "speech")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_shared_sound_is_listed(run, tmp_path):
    common = sounds.music(6)
    a = sounds.write(tmp_path / "a.wav", np.concatenate([sounds.music(4, 1), common]))
    b = sounds.write(tmp_path / "b.wav", np.concatenate([common, sounds.music(5, 2)]))
    [shared] = json.loads(run("compare", a, b, "--json").stdout)["shared"]
    assert [shared[end] for end in ("a_start", "a_end", "b_start", "b_end")] == pytest.approx([4, 10, 0, 6], abs=0.5)
    assert "The same recorded sound" in run("compare", a, b).stdout


def test_a_bad_row_keeps_its_line_of_output_and_the_rest_run(run, pair, tmp_path):
    pairs = table(tmp_path / "pairs.csv", [("b.wav", "gone.wav"), ("b.wav", "b.wav")], "a,b")
    done = run("compare", "--pairs", pairs, "--json")
    assert [json.loads(line)["score"] for line in done.stdout.splitlines()] == [None, 4]
    assert done.exit_code == 2
    assert "pairs.csv, line 2" in done.stderr
    assert [line.split()[0] for line in run("compare", "--pairs", pairs).stdout.splitlines()] == ["score", "no", "4.00"]


@pytest.mark.parametrize("words", [[], ["a"], ["a", "b", "--pairs", "t.csv"], ["--pairs", "t.csv", "--plot", "p.png"]])
def test_usage(run, words):
    done = run("compare", *words)
    assert done.exit_code == 2
    assert "--pairs" in done.stderr
