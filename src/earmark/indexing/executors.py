"""Where analyses run: in threads that each drive a worker process, here or on the machines of a Dask cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version

from earmark.analysis import extractors_of
from earmark.cores import core_count
from earmark.errors import EarmarkError
from earmark.indexing.encoders import fetch
from earmark.indexing.jobs import Job, Outcome
from earmark.indexing.pool import Workers

_CONNECT_SECONDS = 10
_MOST_MODELS = 4  # at about a gigabyte each, in memory or on one GPU


@dataclass(frozen=True)
class Analysts:
    submit: Callable[[Sequence[Job]], Future[list[Outcome]]]
    count: Callable[[], int]
    """How many batches can be worked on at once."""
    share_cores: bool = False
    """Whether one batch can use the cores that the others leave idle."""


@contextmanager
def local_analysts(jobs: int | None, beat: Callable[[str, float], None], *, encoding: bool) -> Iterator[Analysts]:
    """By default a worker for each core. Each that is `encoding` holds a model, so then a few share the cores."""
    count, threads = jobs or core_count(), 1
    if encoding and not jobs:
        count, threads = min(count, _MOST_MODELS), -(-count // _MOST_MODELS)
    with ThreadPoolExecutor(count) as executor, closing(Workers(model_threads=threads)) as workers:
        yield Analysts(lambda batch: executor.submit(workers.analyse, batch, beat), lambda: count, share_cores=True)


@contextmanager
def cluster_analysts(address: str) -> Iterator[Analysts]:
    try:
        import distributed
    except ImportError:
        raise EarmarkError("A cluster needs Dask. Install it with `pip install 'earmark[cluster]'`.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarmarkError(f"No Dask scheduler answers at {address} ({error}).") from error
    with client:
        executor = client.get_executor(pure=False)
        submit = partial(executor.submit, _analyse_on_cluster, release=version("earmark"))
        if not client.nthreads():
            logging.getLogger("earmark").warning("The cluster at %s has no workers yet. Waiting for one.", address)
        try:
            yield Analysts(submit, lambda: max(sum(client.nthreads().values()), 1))
        except (distributed.KilledWorker, CancelledError, OSError, ImportError, RuntimeError) as error:
            raise EarmarkError(f"The cluster at {address} failed ({error!r}). What was finished is kept.") from error


def _analyse_on_cluster(jobs: Sequence[Job], release: str) -> list[Outcome]:
    if release != version("earmark"):
        raise EarmarkError(
            f"A cluster worker has earmark {version('earmark')}, and this is {release}. They must agree."
        )
    extractors_of(jobs[0].versions)  # one release may have been installed with other weights
    if jobs[0].encoder:
        fetch(jobs[0].encoder.origin)
    return _node_workers().analyse(jobs)


@cache
def _node_workers() -> Workers:
    """They last as long as the Dask worker does."""
    return Workers()
