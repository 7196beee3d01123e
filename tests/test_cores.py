from contextlib import closing

import pytest

from earmark.cores import in_threads


def test_results_keep_their_order_and_an_error_stays_with_its_item():
    with closing(in_threads(lambda number: 6 // number, [2, 0, 3])) as results:
        assert next(results)() == 3
        with pytest.raises(ZeroDivisionError):
            next(results)()
        assert next(results)() == 2


def test_no_more_items_are_begun_than_allowed():
    begun = []
    with closing(in_threads(begun.append, range(100), ahead=3)) as results:
        next(results)()
    assert 0 in begun
    assert set(begun) <= {0, 1, 2}
