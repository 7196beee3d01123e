import json

from earmark.perception.recipes import MISS_RATE
from tests.notes import listening_test, table


def test_the_tables_the_plot_and_the_model(run, tmp_path):
    rows, model = listening_test(tmp_path, 20), tmp_path / "my.model"
    done = run("train", table(tmp_path / "rated.csv", rows), "--output", model, "--plot", tmp_path / "plot.svg")
    assert done.exit_code == 0
    for expected in ("190 pairs", "27  roll_off_90", "(Table III)", "SFFS from U3", "miss rate of 2.0%"):
        assert expected in done.stdout
    assert "shipped (general)  trained" in done.stdout
    assert done.stdout.endswith(f"Use it with --model {model}\n")
    assert "<svg" in (tmp_path / "plot.svg").read_text()
    assert f"(model: {model})" in run("compare", tmp_path / rows[0][0], tmp_path / rows[0][1], "--model", model).stdout


def test_a_few_ratings_give_a_model_and_say_what_is_missing(run, tmp_path):
    ratings = table(tmp_path / "rated.csv", listening_test(tmp_path, 16)[:15])
    done = run("train", ratings, "-o", tmp_path / "model", "--plot", tmp_path / "plot.png")
    assert "Too few pairs can be held out" in done.stdout
    assert "Use it" not in done.stdout
    report = json.loads(run("train", ratings, "-o", tmp_path / "model", "--json").stdout)
    assert (report["pairs"], report["chosen"], report["miss_rate"]) == (15, "general", MISS_RATE)


def test_a_model_that_does_worse_is_not_advised(run, tmp_path):
    ratings = table(tmp_path / "rated.csv", listening_test(tmp_path, 16))
    done = run("train", ratings, "-o", tmp_path / "model", "--features", "chroma")
    assert "is no better than the shipped model (general)" in done.stdout
    assert "Use it" not in done.stdout


def test_a_refusal_is_one_line(run, tmp_path):
    done = run("train", table(tmp_path / "rated.csv", [("a.wav", "b.wav", 3)]), "-o", tmp_path / "model")
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr.startswith("earmark: too few pairs")
