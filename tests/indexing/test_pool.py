import os
from contextlib import closing
from functools import partial

import pytest

from earmark.indexing.pool import Workers, _crash


def test_no_thread_of_a_worker_waits_on_standard_input():
    with closing(Workers(analysing=False)) as workers:
        assert os.path.samestat(workers.call(partial(os.fstat, 0)), os.stat(os.devnull))  # noqa: PTH116


@pytest.mark.parametrize(
    ("status", "cause", "lasting"),
    [(-11, "SIGSEGV", True), (-9, "SIGKILL", False), (0xC0000005, "access violation", True), (1, "status 1", False)],
)
def test_a_fault_is_told_from_a_kill_on_each_system(status, cause, lasting):
    failure = _crash(status)
    assert cause in failure.reason
    assert failure.lasting == lasting
