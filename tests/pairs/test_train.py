import shutil

import pytest
from scipy.stats import spearmanr

import earmark
from earmark.errors import ModelError, TableError
from earmark.pairs.compare import compare_table
from earmark.pairs.train import measure_ratings
from earmark.perception.ratings import read_ratings
from earmark.perception.selection import NAMED
from tests import sounds
from tests.notes import listening_test, table


@pytest.fixture
def rows(tmp_path):
    return listening_test(tmp_path, 9)


def test_a_model_learns_a_listeners_taste_and_carries_it_to_new_sounds(tmp_path):
    earmark.train(table(tmp_path / "rated.csv", listening_test(tmp_path, 20)), output=tmp_path / "model")
    new = listening_test(tmp_path, 10, seed=1)
    pairs, rated = table(tmp_path / "new.csv", new), [score for _, _, score in new]
    own, shipped = ([r.score for r in compare_table(pairs, model=model)] for model in (tmp_path / "model", "general"))
    assert spearmanr(own, rated).statistic > max(0.9, spearmanr(shipped, rated).statistic)
    assert own == pytest.approx(rated, abs=0.75)


def test_the_papers_set_is_one_setting(tmp_path, rows):
    training = earmark.train(table(tmp_path / "rated.csv", rows), features="S1")
    assert training.chosen == "S1"
    assert set(training.model.weights) <= set(NAMED["S1"])


def test_a_spreadsheets_file_gives_the_same_result(tmp_path, rows):
    lines = [f"{a};{b};{score}".replace(".", ",").replace(",wav", ".wav") for a, b, score in rows]
    (tmp_path / "saved.csv").write_text("\r\n".join(["Test 1;;", ";;", "A;B;Score", *lines, ";;"]), "utf-8-sig")
    assert earmark.train(tmp_path / "saved.csv") == earmark.train(table(tmp_path / "clean.csv", rows))


def test_ratings_of_one_clips_results_give_a_model_that_search_takes(tmp_path):
    rows = listening_test(tmp_path / "audio", 16)[:15]
    training = earmark.train(table(tmp_path / "audio" / "rated.csv", rows), output=tmp_path / "model")
    assert training.outcomes == []
    library = earmark.Library(tmp_path / "library")
    library.add(tmp_path / "audio")
    found = library.search(tmp_path / "audio" / rows[0][0], model=tmp_path / "model")
    rated = {b: score for _, b, score in rows}
    assert found
    assert rated[found[0].path.name] >= 2.5


def test_shared_audio_counts_as_one_sound(tmp_path):
    shutil.copy(sounds.write(tmp_path / "x.wav", sounds.music(1)), tmp_path / "y.wav")
    sounds.write(tmp_path / "long.wav", sounds.music(9, 1))
    rows = [
        (a, "long.wav", 2, *span)
        for a, span in [("x.wav", (0, 5)), ("y.wav", (1, 2)), ("x.wav", (4, 6)), ("x.wav", (7, 9))]
    ]
    found = measure_ratings(read_ratings([table(tmp_path / "t.csv", rows, "a,b,score,b_start,b_end")])).sounds
    assert len(set(found[:, 0])) == len(set(found[:3, 1])) == 1
    assert len(set(found.ravel())) == 3


def test_too_few_pairs_or_one_class_is_refused(tmp_path, rows):
    with pytest.raises(ModelError, match="too few pairs to train on: 5"):
        earmark.train(table(tmp_path / "t.csv", rows[:5]))
    with pytest.raises(ModelError, match="needs both classes, but 36 pairs are similar"):
        earmark.train(table(tmp_path / "t.csv", [(a, b, 3) for a, b, _ in rows]))


def test_an_unreadable_sound_is_named_with_its_line(tmp_path, rows):
    with pytest.raises(TableError, match=r"t\.csv, line 38: .*gone\.wav"):
        earmark.train(table(tmp_path / "t.csv", [*rows, (rows[0][0], "gone.wav", 2)]), output=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_only_a_model_is_overwritten(tmp_path, rows):
    ratings = table(tmp_path / "t.csv", rows)
    with pytest.raises(ModelError, match="is not a model, so it is left alone"):
        earmark.train(ratings, output=ratings)
    first = earmark.train(ratings, output=tmp_path / "model", miss_rate=0.3).model.thresholds
    assert earmark.train(ratings, output=tmp_path / "model").model.thresholds.rough > first.rough


def test_rated_results_get_unlike_pairs_and_a_listening_test_does_not(tmp_path):
    every = listening_test(tmp_path, 20)
    scores = [result.score for result in compare_table(table(tmp_path / "every.csv", every))]
    results = [row for _, row in sorted(zip(scores, every, strict=True), reverse=True)[:50]]
    training = earmark.train(table(tmp_path / "results.csv", results))
    assert (training.pairs, training.shipped) == (50, "general")
    assert training.unrated_pairs > 0
    assert earmark.train(table(tmp_path / "sample.csv", every[::4])).unrated_pairs == 0
