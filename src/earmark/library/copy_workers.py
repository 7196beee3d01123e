"""Long searches for copies in worker processes: a batch of clips, or the windows of a programme.

A third of such a search is Python between short kernels. Threads would wait for the GIL there, and lose a quarter of
their time on two cores and more on many. Whatever fails in a worker is done again here, where an error shows its cause.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from earmark.arrays import Flags, read_only
from earmark.audio import Clip
from earmark.copies.scanner import Sweeper
from earmark.copies.sweeps import Detection, Window, sweep_window
from earmark.cores import core_count
from earmark.indexing.pool import Workers
from earmark.library import Library
from earmark.library.results import Matches
from earmark.storage.parts import Part

_LEAST_CLIPS_PER_CORE, _LEAST_PROGRAMME_SECONDS = 100, 600  # less does not repay the start of a process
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
        return library.search(*given, **options)

    with closing(Workers(analysing=False)) as workers:
        workers.start(cores)
        yield search


@contextmanager
def programme_sweeper(path: Path) -> Iterator[Sweeper]:
    """A stand-in for `sweep_window` on the parts of the library at `path`."""

    def sweep(window: Window, parts: Sequence[Part], *, deep: bool) -> list[Detection]:
        if cores > 1 and window.start > _LEAST_PROGRAMME_SECONDS:
            wanted = [(_identity(part), part.wanted) for part in parts]
            outcome = workers.call(partial(_sweep, path, window, wanted, deep), _PATIENCE_SECONDS)
            if isinstance(outcome, list):
                return [Detection(parts[number], *rest) for number, *rest in outcome]
        return sweep_window(window, parts, deep=deep)

    cores = core_count()
    with closing(Workers(analysing=False)) as workers:
        yield sweep


def _identity(part: Part) -> tuple[int, int]:
    """Tells whether a worker sees the same part, as the library may have changed before it started."""
    return zlib.crc32(part.ids.tobytes()), zlib.crc32(part.tables["peaks"].offsets.tobytes())


# The rest runs in a worker.

_library_at = cache(Library)


@cache
def _parts_at(path: Path) -> dict[tuple[int, int], Part]:
    return {_identity(part): part for part in _library_at(path).store.snapshot().parts()}


def _sweep(path: Path, window: Window, wanted: list[tuple[tuple[int, int], Flags]], deep: bool) -> list[Any] | bool:
    """The detections, each with the number of its part in place of the part."""
    try:
        parts = [replace(_parts_at(path)[identity], wanted=read_only(flags)) for identity, flags in wanted]
        numbers = {id(part): number for number, part in enumerate(parts)}
        return [(numbers[id(part)], *rest) for part, *rest in sweep_window(window, parts, deep=deep)]
    except Exception:
        return False


def _search(path: Path, clips: tuple[Clip, ...], options: dict[str, Any]) -> Matches | bool:
    try:
        return _library_at(path).search(*clips, **options)
    except Exception:
        return False
