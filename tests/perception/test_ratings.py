import pytest

from earmark.errors import TableError
from earmark.perception.ratings import FileRange, read_ratings
from tests.notes import table


def test_a_pair_is_averaged_over_listeners_whichever_way_round_and_in_whichever_table(tmp_path):
    first = table(tmp_path / "1.csv", [("x", "y", 1, "one"), ("y", "x", 2, "one")], "a,b,score,listener")
    second = table(tmp_path / "2.csv", [(tmp_path / "y", "./x", 4), ("x", "y", 3.5), ("x", "z", 2)])
    assert [rating.score for rating in read_ratings([first, second])] == [3, 2]


def test_sets_and_times_keep_pairs_apart(tmp_path):
    rows = [("x", "y", 1, "s", "", ""), ("x", "y", 2, "t", "", ""), ("x", "y", 3, "t", 0, ""), ("x", "y", 4, "t", 1, 2)]
    ratings = read_ratings([table(tmp_path / "t.csv", rows, "a,b,score,set,b_start,b_end")])
    assert [(rating.set, rating.score) for rating in ratings] == [("s", 1), ("t", 2.5), ("t", 4)]
    assert ratings[2].pair.b == FileRange(tmp_path / "y", 1, 2)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("x", "y", 5), "score is 5, but the scale runs from 1"),
        (("x", "y", "good"), "score is 'good', which is not a number"),
        (("x", "", 2), "b is empty"),
        (("x", "y", 2, -1), "a_start is -1, which is before"),
        (("x", "y", 2, 3, 3), "a_end is 3, which is not after the start"),
    ],
)
def test_a_bad_row_gets_its_line_and_cause(tmp_path, row, cause):
    with pytest.raises(TableError, match=f"t.csv, line 3: {cause}"):
        read_ratings([table(tmp_path / "t.csv", [("x", "y", 2), row], "a,b,score,a_start,a_end")])
