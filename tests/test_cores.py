import os
import threading
from contextlib import closing

import pytest

from earmark.cores import cached_property, core_count, in_threads, pipelined, while_decoding


def test_results_keep_their_order_and_an_error_stays_with_its_item():
    with closing(in_threads(lambda number: 6 // number, [2, 0, 3])) as results:
        assert next(results)() == 3
        with pytest.raises(ZeroDivisionError):
            next(results)()
        assert next(results)() == 2


def test_no_more_items_are_begun_than_allowed():
    begun = []
    with closing(in_threads(begun.append, range(100), ahead_per_core=3)) as results:
        next(results)()
    assert 0 in begun
    assert set(begun) <= set(range(3 * core_count()))


def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch):
    quota, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
    (tmp_path / "cpu.max").write_text("250000 100000\n")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(64)), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        "builtins.open",
        lambda path, *more, **named: real_open(tmp_path / "cpu.max" if path == quota else path, *more, **named),
    )
    assert core_count() == 3


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_a_pipeline_keeps_the_order_and_holds_few_items(threads):
    made = []
    items = (made.append(number) or number for number in range(50))
    for number, square in enumerate(pipelined(lambda item: item * item, items, threads)):
        assert square == number * number
        assert len(made) <= number + threads + 2
    assert len(made) == 50


def test_two_objects_compute_a_cached_property_at_once_and_each_only_once():
    both = threading.Barrier(2, timeout=30)

    class Meeting:
        @cached_property
        def place(self):
            return both.wait()

    meetings = [Meeting(), Meeting()]
    assert sorted(pipelined(lambda one: one.place, meetings, 2)) == sorted(one.place for one in meetings) == [0, 1]


def test_only_a_clip_of_several_blocks_takes_threads():
    def work(block):
        return block, threading.current_thread() is threading.main_thread()

    assert list(while_decoding(work, [])) == []
    assert list(while_decoding(work, [0])) == [(0, True)]
    assert list(while_decoding(work, range(7))) == [(block, False) for block in range(7)]
