"""M3U playlists, in UTF-8. No name or tag can add a line to one."""

import os
from collections.abc import Iterable
from pathlib import Path

from earmark.cli.output import printable
from earmark.library.results import Neighbour
from earmark.outputs import OutputKind, begins_with

# A player's own playlists give each length, where these give -1.
PLAYLIST = OutputKind("a playlist from earmark", begins_with(rb"#EXTM3U\r?\n#EXTINF:-1,"))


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
