"""`earmark search`."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from earmark.cli import FAILED, NOTHING_FOUND, options
from earmark.cli.batch import each_query
from earmark.cli.clips import STDIN, clip_files
from earmark.cli.index import index_with_progress
from earmark.cli.matches import FORMATS, Batches, as_running_table
from earmark.cli.output import warn
from earmark.cli.pipes import stop_when_unread
from earmark.errors import AudioError
from earmark.library import Library
from earmark.library.results import LEAST_COPY_SCORE, Match
from earmark.passages.settings import Cascade, Stage


def _cascade(context: click.Context, parameter: click.Parameter, pairs: Sequence[str]) -> Cascade:
    names, values = [field.name for field in fields(Cascade)], dict[str, Any]()
    for pair in pairs:
        name, _, values[name] = pair.partition("=")
        if name not in names:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(names)}.")
        with suppress(ValueError):
            values[name] = json.loads(values[name])
    return Cascade(**values)


@click.command()
@click.argument("clips", metavar="CLIP...", nargs=-1, required=True, type=options.PATH_AS_TYPED)
@click.option("--same", is_flag=True, help="Only copies: the same recorded sound, however damaged.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="At most N results. By default ten, or all copies.")
@click.option("--min-score", type=click.FloatRange(1, 4), default=2.5, metavar="S", help="2.5 by default; 1 shows all.")
@click.option("--start", type=options.TIME, help="Search for the clip from this time on, such as 1:23.5.")
@click.option("--end", type=options.TIME, help="Search for the clip up to this time.")
@options.one_folder("--in", "inside", metavar="PATH", help="Index PATH first, and keep to it.")
@options.under
@options.model
@click.option("--cascade", multiple=True, metavar="NAME=VALUE", callback=_cascade, help="Set a parameter of a stage.")
@click.option("--explain", is_flag=True, help="Show each stage's candidates and time.")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="table", help="Labels are for Audacity.")
@options.as_json
@click.option("--by-time", is_flag=True, help="List a clip's results in order of time, as a log, not best first.")
@click.option(
    "--extract", "folder", type=options.FOLDER, metavar="DIR", help="Write each passage to DIR as a WAV file."
)
@options.library
def command(
    clips: Sequence[str],
    inside: Path | None,
    explain: bool,
    form: str,
    as_json: bool,
    by_time: bool,
    folder: Path | None,
    library_path: Path | None,
    **settings: Any,
) -> None:
    """Find a clip's copies, then the passages that sound like it.

    A folder stands for its audio files. The clip `-` is standard input. With --same, that may be a live stream: each
    copy is written soon after it ends.
    """
    if inside and settings["under"]:
        raise click.UsageError("--in keeps to its own folder, so leave out --under.")
    if not folder:
        stop_when_unread()
    clips, library = clip_files(clips), Library(library_path)
    if inside:
        index_with_progress(library, [inside])
        settings["under"] = inside
    live = settings["same"] and list(clips) == [STDIN] and settings["start"] is None and settings["end"] is None
    batches = _follow(library, settings) if live else _search(library, clips, explain, settings)
    if by_time:
        batches = (sorted(matches, key=lambda m: (round(m.query_start), m.path, m.start)) for matches in batches)
    form = "json" if as_json else form
    write = as_running_table if live and form == "table" else FORMATS[form]
    write(_extracted(batches, folder) if folder else batches)


def _search(library: Library, clips: Sequence[str], explain: bool, settings: dict[str, Any]) -> Batches:
    stages: list[list[Stage]] = [[] for _ in clips]

    def work(number: int) -> list[Match]:
        clip = sys.stdin.buffer if clips[number] == STDIN else clips[number]
        return library.search(clip, explain=stages[number].append if explain else None, **settings)

    for number, matches in each_query(range(len(clips)), work):
        for stage in stages[number]:
            counts = " -> ".join(f"{n:,}" for n in (stage.candidates_in, stage.candidates_out) if n is not None)
            warn(f"{clips[number]}: {stage.name:<9}{counts:>22}{stage.seconds * 1000:9.1f} ms")
        if not matches:
            warn(f"{clips[number]}: {_nothing(settings['same'], settings['min_score'])}")
        if gone := next((match.path for match in matches if not os.path.exists(match.path)), None):  # noqa: PTH110
            warn(f"{gone} is out of reach. Plug its drive in, or index the folder that it has moved to.")
        yield matches


def _nothing(same: bool, min_score: float) -> str:
    if same and min_score <= LEAST_COPY_SCORE:
        return "no copies found."
    return f"nothing scores {min_score:g} or more." + " A lower --min-score shows the nearest." * (min_score > 1)


def _follow(library: Library, settings: dict[str, Any]) -> Batches:
    found = 0
    for match in library.follow(sys.stdin.buffer, under=settings["under"]):
        if match.score >= settings["min_score"]:
            yield [match]
            if (found := found + 1) == settings["top"]:
                break
    if not found:
        raise click.exceptions.Exit(NOTHING_FOUND)


def _extracted(batches: Batches, folder: Path) -> Iterator[Sequence[Match]]:
    from earmark.library.extract import extract

    failed = False
    for matches in batches:
        yield matches
        for match in matches:
            try:
                extract(match, folder)
            except AudioError as error:
                warn(f"Not extracted: {error}")
                failed = True
    if failed:
        raise click.exceptions.Exit(FAILED)
