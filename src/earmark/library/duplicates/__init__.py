"""Groups of recordings that hold the same recorded sound, each led by the version to keep."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import closing

from earmark.audio import PathName
from earmark.copies.duplicates.candidates import partners
from earmark.cores import in_threads
from earmark.library.doubles import without_doubles
from earmark.library.duplicates.groups import Grouper
from earmark.library.duplicates.results import Duplicate, DuplicateGroup, SharedWithFirst
from earmark.library.duplicates.versions import Version
from earmark.storage.snapshot import Snapshot

__all__ = ["Duplicate", "DuplicateGroup", "SharedWithFirst", "are_current", "duplicates"]


def duplicates(
    snapshot: Snapshot,
    *,
    under: PathName | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> list[DuplicateGroup]:
    """See `Library.duplicates`."""
    show = progress or (lambda step, share: None)
    parts = [part.having("frames", "peaks") for part in snapshot.parts(under)]
    parts = without_doubles(snapshot, parts)
    links = partners(parts, lambda share: show("Finding candidates", share))
    recordings = snapshot.recordings(links)
    versions = {
        number: Version(recordings[number], part.tables["frames"][slot], part.tables["peaks"][slot])
        for part in parts
        for slot, number in enumerate(part.ids.tolist())
        if number in links and part.wanted[slot]
    }
    lock, stopped, settled = threading.Lock(), threading.Event(), 0

    def report(count: int) -> None:
        nonlocal settled
        if stopped.is_set():
            raise CancelledError
        with lock:
            settled += count
            show("Comparing versions", settled / len(versions))

    def group(numbers: Sequence[int]) -> list[DuplicateGroup]:
        return list(Grouper({number: versions[number] for number in numbers}, links, report).groups())

    try:
        with closing(in_threads(group, sorted(_connected(links), key=len, reverse=True))) as results:
            found = [one for result in results for one in result()]
    finally:
        stopped.set()  # after Ctrl-C, the threads end at their next step
    groups = [one for one in found if not versions[one.members[0].recording].trouble]
    if left_out := len(found) - len(groups):
        logging.getLogger("earmark").warning(
            f"Groups left out because their files are missing, changed or unreadable: {left_out:,}."
            " Connect their drive, or run `earmark index`."
        )
    return sorted(groups, key=lambda one: one.members[0].path)


def are_current(snapshot: Snapshot, groups: Sequence[DuplicateGroup]) -> bool:
    """Whether each group's first file, and each file that is safe to delete, is still as it was indexed."""
    relied_on = (m.recording for one in groups for m in one.members if m.relation == "first" or m.safe_to_delete)
    return all(recording.is_current() for recording in snapshot.recordings(relied_on).values())


def _connected(links: Mapping[int, Sequence[int]]) -> Iterator[list[int]]:
    """The connected components of a graph."""
    seen: set[int] = set()
    for start in links:
        if start not in seen:
            seen.add(start)
            component = [start]
            for number in component:
                component += (fresh := [other for other in links[number] if other not in seen])
                seen.update(fresh)
            yield component
