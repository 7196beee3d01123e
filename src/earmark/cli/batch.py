"""Many queries in one call: they share the start-up and the cores, and one that fails does not stop the rest."""

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import closing
from typing import TypeVar

import click

from earmark.cli import FAILED, NOTHING_FOUND
from earmark.cli.output import warn
from earmark.cores import in_threads
from earmark.errors import AudioError, SilentClipError

Query = TypeVar("Query")
Results = TypeVar("Results", bound=Sized)

_AHEAD_PER_CORE = 8  # keeps the cores busy past one slow query, without holding the results of a whole batch


def each_query(queries: Sequence[Query], work: Callable[[Query], Results]) -> Iterator[tuple[Query, Results]]:
    """Yield each query with its results, in order. After the last, end the command if its status is not 0.

    As with grep, the status is 2 if a clip could not be read, and else 1 if nothing was found. Silence finds nothing.
    """
    found = failed = False
    with closing(in_threads(work, queries, ahead_per_core=_AHEAD_PER_CORE)) as outcomes:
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
