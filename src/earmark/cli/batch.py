"""Many queries in one call: they share the start-up and the cores, and one that fails does not stop the rest."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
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
    threads = core_count()
    pool, waiting = ThreadPoolExecutor(threads), iter(queries)
    running: deque[Future[Results]] = deque()
    found = failed = False
    try:
        for query in queries:
            running.extend(pool.submit(work, later) for later in islice(waiting, 8 * threads - len(running)))
            try:
                results = running.popleft().result()
            except AudioError as error:
                warn(error)
                failed |= not isinstance(error, SilentClipError)
                continue
            found |= len(results) > 0
            yield query, results
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failed or not found:
        raise click.exceptions.Exit(FAILED if failed else NOTHING_FOUND)
