"""How much can run at once, and how to spread work over the cores."""

import functools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADED_HOURS = 100

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):  # noqa: N801
        """As in Python 3.12. That of 3.11 has one lock for all instances, so threads would take turns to compute it."""

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's CPU quota."""
    from joblib import cpu_count  # 60 ms that a single search need not wait

    return int(cpu_count())


_remembered_cores = functools.cache(core_count)  # counting reads files, and every stage of a search asks


def search_threads(hours: float) -> int:
    """How many threads share the parts of one search. In a small library they would cost more than they save."""
    return _remembered_cores() if hours > _THREADED_HOURS else 0


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], *, ahead_per_core: int | None = None
) -> Generator[Callable[[], Result], None, None]:
    """Run `work` on each item, with a thread for each core. Yield, in order, a call that gives each result or raises.

    `ahead_per_core` limits how many items are begun before their turn, and so how many results are held. Closing the
    generator cancels those that have not begun.
    """
    if len(items) == 1:  # on the caller's thread, Ctrl-C also ends a wait for standard input
        yield functools.partial(work, items[0])
        return
    cores = core_count()
    pool, waiting = ThreadPoolExecutor(cores), iter(items)
    ahead = ahead_per_core * cores if ahead_per_core else len(items)
    running: deque[Future[Result]] = deque()
    try:
        for _ in items:
            running.extend(pool.submit(work, later) for later in islice(waiting, ahead - len(running)))
            yield running.popleft().result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def pipelined(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """`map`, for items that take time to make. With `threads`, so many do the work while the caller's makes more."""
    if not threads:
        yield from map(work, items)
        return
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads + 1:
                yield running.popleft().result()
        for future in running:
            yield future.result()


def while_decoding(work: Callable[[Item], Result], blocks: Iterable[Item]) -> Iterator[Result]:
    """`pipelined` for the blocks of a clip. Two threads keep up with a decoder, and a single block needs none."""
    first = list(islice(blocks := iter(blocks), 2))
    # An iterator lets go of the list, and so of the first blocks, once it has passed them.
    return pipelined(work, chain(iter(first), blocks), threads=2 if len(first) > 1 else 0)
