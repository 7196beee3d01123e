"""Many queries in one call: they share the start-up and the cores, and one that fails does not stop the rest."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice
from typing import TypeVar

import click

from earmark.cli import FAILED, NOTHING_FOUND
from earmark.cli.output import warn
from earmark.cores import core_count
from earmark.errors import AudioError, SilentClipError

Query = TypeVar("Query")
Results = TypeVar("Results", bound=Sized)


def each_query(queries: Sequence[Query], work: Callable[[Query], Results]) -> Iterator[tuple[Query, Results]]:
    """Yield each query with its results, in order. After the last, end the command if its status is not 0.

    As with grep, the status is 2 if a clip could not be read, and else 1 if nothing was found. Silence finds nothing.
    """
    found = failed = False
    with closing(_ahead(queries, work)) as outcomes:
        for query, outcome in zip(queries, outcomes, strict=True):
            try:
                results = outcome()
            except AudioError as error:
                warn(error)
                failed |= not isinstance(error, SilentClipError)
                continue
            found |= len(results) > 0
            yield query, results
    if failed or not found:
        raise click.exceptions.Exit(FAILED if failed else NOTHING_FOUND)


def _ahead(queries: Sequence[Query], work: Callable[[Query], Results]) -> Generator[Callable[[], Results], None, None]:
    """For each query, a call that gives its results. Threads work a little ahead of it."""
    if len(queries) == 1:  # on this thread, Ctrl-C also ends a wait for standard input
        yield partial(work, queries[0])
        return
    pool, waiting, most = ThreadPoolExecutor(core_count()), iter(queries), 8 * core_count()
    running: deque[Future[Results]] = deque()
    try:
        for _ in queries:
            running.extend(pool.submit(work, later) for later in islice(waiting, most - len(running)))
            yield running.popleft().result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
