import json
import shutil

import numpy as np
import pytest

from tests.kinds import KINDS, write_kinds
from tests.sounds import write


@pytest.fixture
def audio(tmp_path):
    return write_kinds(tmp_path / "audio", each=3)


def table(folder, *rows):
    (folder / "labels.csv").write_text("\n".join(["file,class,source", *rows]), encoding="utf-8")
    return folder / "labels.csv"


def results(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_query_is_its_own_hit_only_when_asked(run, audio, library_path):
    honest = results(run("evaluate", audio, "--json"))
    assert [line["method"] for line in honest] == ["default", "wmfcc", "mfcc"]
    assert honest[0]["precision"] == pytest.approx({"3": 2 / 3, "5": 2 / 5, "10": 2 / 10})
    assert (honest[0]["mean_average_precision"], honest[0]["recall"]["11"]) == (1, 1)
    assert {name: scores["queries"] for name, scores in honest[0]["classes"].items()} == dict.fromkeys(KINDS, 3)
    [paper] = results(run("evaluate", audio, "--json", "--include-self", "--method", "default"))
    assert paper["precision"]["3"] == 1
    assert not library_path.exists()


def test_a_source_is_no_hit_for_itself(run, audio):
    rows = [f"{kind}/{seed}.wav,{kind},{kind * (seed < 2)}" for kind in KINDS for seed in range(3)]
    [line] = results(run("evaluate", table(audio, *rows, "./" + rows[0]), "--json", "--method", "default"))
    assert (line["queries"], line["precision"]["3"]) == (12, pytest.approx((1 + 1 + 2) / 9))


def test_corrupt_and_silent_files_do_not_stop_it(run, audio):
    (audio / "hiss/jazz.00054.wav").write_bytes(bytes(range(256)) * 9)
    write(audio / "tick/silence.wav", np.zeros(8000))
    write(audio / "solo/0.wav", KINDS["plucks"](7))
    result = run("evaluate", audio)
    assert result.exit_code == 0
    assert all(text in result.stderr for text in ("jazz.00054.wav", "silence.wav", "solo has only one file"))
    [overall] = [line.split() for line in result.stdout.splitlines() if line.startswith("overall")]
    assert (overall[1], len(overall)) == ("12", 2 + 3 * 4)


def test_the_plot_shows_class_names_as_text(run, audio, tmp_path):
    shutil.move(audio / "tick", audio / r"$\oops$")
    assert run("evaluate", audio, "--method", "wmfcc", "--plot", tmp_path / "plot.svg").exit_code == 0
    drawing = (tmp_path / "plot.svg").read_text()
    assert all(text in drawing for text in ("Mean precision: wmfcc", "Average recall", "class retrieved", "oops"))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["hiss/0.wav,a", "hiss/1.wav,a"], "only one class"),
        (["hiss/0.wav,a", "hiss/0.wav,b"], "line 3: hiss/0.wav has another class or source on line 2"),
        (["hiss/0.wav,a", "tick/0.wav,b"], "no query could have a hit"),
        (["hiss/0.wav,a", "missing.wav,b"], "fewer than two classes could be read"),
    ],
)
def test_unusable_labels_are_explained(run, audio, rows, cause):
    result = run("evaluate", table(audio, *rows))
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_folder_one_level_off_is_explained(run, audio):
    for folder in (audio.parent, audio / "hiss"):
        assert "a subfolder for each class" in run("evaluate", folder).stderr


def test_names_that_look_the_same_are_one_class(run, audio):
    rows = ["hiss/0.wav,café noir", "hiss/1.wav,cafe\u0301\u00a0noir", "tick/0.wav,C", "tick/1.wav,C", "tick/2.wav,c"]
    result = run("evaluate", table(audio, *rows), "--json")
    assert list(results(result)[0]["classes"]) == ["C", "café noir"]
    assert "C and c are taken for two classes" in result.stderr
