"""How much can run at once, and how to spread work over the cores."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], *, ahead: int | None = None
) -> Generator[Callable[[], Result], None, None]:
    """Run `work` on each item, with a thread for each core. Yield, in order, a call that gives each result or raises.

    `ahead` limits how many items are begun before their turn, and so how many results are held. Closing the
    generator cancels those that have not begun.
    """
    if len(items) == 1:  # on the caller's thread, Ctrl-C also ends a wait for standard input
        yield partial(work, items[0])
        return
    pool, waiting = ThreadPoolExecutor(core_count()), iter(items)
    running: deque[Future[Result]] = deque()
    try:
        for _ in items:
            running.extend(pool.submit(work, later) for later in islice(waiting, (ahead or len(items)) - len(running)))
            yield running.popleft().result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
