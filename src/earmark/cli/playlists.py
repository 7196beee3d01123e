"""M3U playlists, in UTF-8. No name or tag can add a line to one."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from earmark.library import Library
from earmark.library.damage import naming_damage
from earmark.library.results import Neighbour
from earmark.notation import printable
from earmark.outputs import OutputKind, begins_with

# A player's own playlists give each length, where these give -1.
PLAYLIST = OutputKind("a playlist from earmark", begins_with(rb"#EXTM3U\r?\n#EXTINF:-1,"))


def playlist_neighbours(
    library: Library, seeds: Sequence[str], nearest: Callable[..., list[Neighbour]], top: int
) -> list[Neighbour]:
    """The first `top` of `nearest(top=...)` that are no copy of a seed, or of each other."""
    from earmark.library.duplicates.distinct import distinct_neighbours

    with naming_damage(library.store):
        return distinct_neighbours(library.store.snapshot(), seeds, lambda count: nearest(top=count), top)


def unrepeated(library: Library, neighbours: Sequence[Neighbour]) -> list[Neighbour]:
    """The neighbours of several queries, without the copies of those that came earlier."""
    from earmark.library.duplicates.distinct import without_copies

    with naming_damage(library.store):
        return without_copies(library.store.snapshot(), list({one.recording: one for one in neighbours}.values()))


def write_playlist(path: Path, neighbours: Iterable[Neighbour]) -> None:
    """Each recording once, in the order in which it first comes."""
    lines = ["#EXTM3U"]
    for neighbour in {neighbour.path: neighbour for neighbour in neighbours}.values():
        title = " - ".join(filter(None, [neighbour.artist, neighbour.title or neighbour.path.stem]))
        lines += [f"#EXTINF:-1,{printable(title)}", _location(neighbour.path)]
    with PLAYLIST.writing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _location(path: Path) -> str:
    """The plain path, or a percent-encoded URI when a line could not hold it as it is."""
    text = os.fspath(path)
    return text if printable(text) == text.strip() else path.as_uri()
