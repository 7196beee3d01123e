"""`earmark similar`."""

import mmap
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from earmark.cli import options
from earmark.cli.batch import each_query
from earmark.cli.clips import clip_files, hinting
from earmark.cli.extracts import extracting
from earmark.cli.output import print_json, print_table, short_path, warn
from earmark.cli.pipes import stop_when_unread
from earmark.cli.playlists import PLAYLIST, playlist_neighbours, unrepeated, write_playlist
from earmark.errors import AudioError
from earmark.library import Library
from earmark.library.results import Neighbour
from earmark.neighbours.methods import METHODS

_HEADINGS = ("distance", "recording", "track", "title", "artist")


class _Sought(NamedTuple):
    name: str
    clips: list[str]
    description: str | None = None


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, type=options.PATH_AS_TYPED)
@options.describe
@click.option("--together", is_flag=True, help="Take the files as examples in one query, not as a query each.")
@click.option(
    "--unlike",
    multiple=True,
    type=options.PATH_AS_TYPED,
    metavar="FILE",
    help="Keep away from what sounds like FILE. May be repeated.",
)
@click.option("--top", type=click.IntRange(1), default=10, metavar="N", help="At most N neighbours. By default ten.")
@click.option("--method", type=click.Choice(list(METHODS)), default="default", help="The paper's method is wmfcc.")
@options.under
@click.option(
    "--m3u",
    "playlist",
    type=options.output_file(PLAYLIST, ".m3u", ".m3u8"),
    help="Also write them as a playlist, and leave out copies of FILE and of each song.",
)
@click.option("--extract", "folder", type=options.FOLDER, metavar="DIR", help="Also copy their files to DIR.")
@options.as_json
@options.library
def command(
    files: Sequence[str],
    descriptions: Sequence[str],
    together: bool,
    unlike: Sequence[str],
    top: int,
    playlist: Path | None,
    folder: Path | None,
    as_json: bool,
    library_path: Path | None,
    **settings: Any,
) -> None:
    """Find the whole recordings that sound like a file.

    A file need not be in the library. One that is, is left out of its own neighbours. A folder stands for its
    audio files. --describe may be repeated: each text is a query.
    """
    if not files and not descriptions:
        raise click.UsageError("Give a file, or --describe with words.")
    if not playlist and not folder:
        stop_when_unread()
    examples = clip_files(files)
    if playlist and os.path.realpath(playlist) in map(os.path.realpath, examples):
        raise click.UsageError(f"{str(playlist)!r} is given as a file to compare, so --m3u may not replace it.")
    queries = [_Sought(text, examples if together else [], text) for text in descriptions]
    if not together:
        queries = [*(_Sought(file, [file]) for file in examples), *queries]
    queries = queries or [_Sought(" + ".join(files), examples)]
    library = Library(library_path)
    summarise = partial(library.summarise, method=settings["method"])
    away = [summarise(file) for file in clip_files(unlike)]

    def work(query: _Sought) -> list[Neighbour]:
        name, clips, text = query
        with hinting("To find what fits these words, use --describe {0}"):
            nearest = partial(library.similar, *map(summarise, clips), unlike=away, describe=text, **settings)
        neighbours = playlist_neighbours(library, clips, nearest, top) if playlist else nearest(top=top)
        return [replace(neighbour, query=name) for neighbour in neighbours]

    def batches() -> Iterator[Sequence[Neighbour]]:
        for query, neighbours in each_query(queries, work):
            if not neighbours:
                warn(f"{query.name}: there is no other recording to compare it with. `earmark index` adds some.")
            yield neighbours

    found: list[Neighbour] = []
    copy_once = cache(_copy)  # a file may be the neighbour of several queries
    try:
        for neighbours in extracting(batches(), lambda n, to: copy_once(n.path, to), folder) if folder else batches():
            found += neighbours if playlist else []
            if as_json:
                print_json(neighbours)
            elif neighbours:
                rows = [(f"{n.distance:.3f}", short_path(n.path), n.track, n.title, n.artist) for n in neighbours]
                print_table(_HEADINGS, rows, title=neighbours[0].query, right=["distance"])
    finally:  # a query that failed sets the exit status, and the others still make a playlist
        if playlist and found:
            write_playlist(playlist, unrepeated(library, found) if len(queries) > 1 else found)


def _copy(file: Path, folder: Path) -> Path:
    """Byte for byte, so that a sample keeps its loop points and tags. It is mapped, since a recording may be huge."""
    from earmark.library.extract import write_new

    try:
        with file.open("rb") as source:
            content = mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError) as error:
        raise AudioError(str(file), f"it cannot be read ({getattr(error, 'strerror', 'it is empty')})") from error
    return write_new(folder, file, None, "", file.suffix, memoryview(content))
