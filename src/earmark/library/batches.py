"""Many searches for copies at once, in worker processes.

A third of such a search is Python between short kernels. Threads would wait for the GIL there, and lose a quarter of
their time on two cores and more on many.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from earmark.audio import Clip
from earmark.cores import core_count
from earmark.indexing.pool import Workers
from earmark.library import Library
from earmark.library.results import Matches

_LEAST_CLIPS_PER_CORE = 100  # fewer do not repay the start of a process
_PATIENCE_SECONDS = 7 * 86_400  # a search gives no sign of life, and a clip may be days long


@contextmanager
def batch_search(library: Library, clips: int) -> Iterator[Callable[..., Matches]]:
    """A stand-in for `library.search`, which a thread for each core will call for so many clips in all."""
    cores, calls = core_count(), count()
    if cores == 1 or clips < cores * _LEAST_CLIPS_PER_CORE:
        yield library.search
        return

    def search(*given: Clip, **options: Any) -> Matches:
        # The first search stays here, so that notices reach the user. So does a clip that only this process can read.
        if next(calls) and all(isinstance(clip, str) and not clip.startswith(("/dev/", "/proc/")) for clip in given):
            outcome = workers.call(partial(_search, library.path, given, options), _PATIENCE_SECONDS)
            if isinstance(outcome, Matches):
                return outcome
        return library.search(*given, **options)  # any error then shows its cause

    with closing(Workers(analysing=False)) as workers:
        workers.start(cores)
        yield search


_library_at = cache(Library)


def _search(path: Path, clips: tuple[Clip, ...], options: dict[str, Any]) -> Matches | bool:
    try:
        return _library_at(path).search(*clips, **options)
    except Exception:
        return False
