"""`earmark search`."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

import earmark
from earmark import extras
from earmark.cli import NOTHING_FOUND, options
from earmark.cli.annotations import annotate
from earmark.cli.batch import each_query
from earmark.cli.clips import STDIN, clip_files, hinting, table_files
from earmark.cli.extracts import extracting
from earmark.cli.index import index_with_progress
from earmark.cli.matches import FORMATS, Batches, as_running_table, as_table
from earmark.cli.output import warn
from earmark.cli.pipes import stop_when_unread
from earmark.library import Library
from earmark.library.annotations import ANNOTATIONS
from earmark.library.results import LEAST_COPY_SCORE, Matches
from earmark.passages.settings import Cascade, Stage


class _Question(NamedTuple):
    label: str | None
    like: Sequence[Any]
    unlike: Sequence[Any]
    text: dict[str, Any]
    """The arguments of `Library.search` for what was typed."""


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
@click.argument("clips", metavar="CLIP...", nargs=-1, type=options.PATH_AS_TYPED)
@click.option("--say", multiple=True, metavar="TEXT", help="Find where these words are spoken.")
@click.option(
    "--voice", "voices", multiple=True, metavar="VOICE", help="For --say: a language, a Piper voice or a path."
)
@options.describe
@click.option("--together", is_flag=True, help="Take the clips as examples of one sound, not as a query each.")
@click.option("--unlike", multiple=True, type=options.PATH_AS_TYPED, metavar="CLIP", help="What is not wanted.")
@click.option("--examples", "tables", multiple=True, type=options.PATH, metavar="TABLE", help="Examples from a file.")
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
@click.option("--format", "form", type=click.Choice([*FORMATS, *ANNOTATIONS]), default="table", help="How to write.")
@click.option("--output", type=options.FOLDER, metavar="DIR", help="For labels or raven: a file for each recording.")
@options.as_json
@click.option("--by-time", is_flag=True, help="List a clip's results in order of time, as a log, not best first.")
@click.option("--extract", "folder", type=options.FOLDER, metavar="DIR", help="Write each passage to DIR as a WAV.")
@click.option("--pad", type=options.TIME, help="With --extract: keep this much more before and after.")
@options.library
def command(
    clips: Sequence[str],
    say: Sequence[str],
    voices: Sequence[str],
    descriptions: Sequence[str],
    together: bool,
    unlike: Sequence[str],
    tables: Sequence[Path],
    inside: Path | None,
    explain: bool,
    form: str,
    output: Path | None,
    as_json: bool,
    by_time: bool,
    folder: Path | None,
    pad: float | None,
    library_path: Path | None,
    **settings: Any,
) -> None:
    """Find a clip's copies, then the passages that sound like it.

    A folder stands for its audio files. The clip `-` is standard input. With --same, that may be a live stream: each
    copy is written soon after it ends. --say, --voice, --describe, --unlike and --examples may be repeated.
    A label track from Audacity or a selection table from Raven serves as --examples, with its recording as the CLIP.
    So does a folder of such files.
    """
    form, whole = "json" if as_json else form, settings["start"] is None and settings["end"] is None
    texts = [(words, {"say": words, "voice": voices}) for words in say]
    texts += [(words, {"describe": words}) for words in descriptions]
    for wrong, message in [
        (not clips and not tables and not texts, "Give a clip, --say or --describe with words, or --examples."),
        (voices and not say, "--voice goes with --say."),
        (texts and tables and together, "--together joins a text with clips, and not with --examples."),
        (texts and settings["same"], "Typed words have no copies, so leave out --same."),
        (texts and not clips and not whole, "--start and --end choose a part of a clip, and there is none."),
        (tables and len(clips) > 1, "With --examples, the only CLIP is the recording that its labels belong to."),
        (tables and not whole, "The examples have their own times, so leave out --start and --end."),
        (inside and settings["under"], "--in keeps to its own folder, so leave out --under."),
        (output and form not in ANNOTATIONS, "--output goes with --format labels or --format raven."),
        (pad is not None and not folder, "--pad goes with --extract."),
    ]:
        if wrong:
            raise click.UsageError(message)
    if not folder and not output:
        stop_when_unread()
    if say:
        extras.require("say", "--say")  # before --in spends its time
    questions, library = _questions(clips, unlike, tables, texts, together, settings["same"]), Library(library_path)
    if inside:
        index_with_progress(library, [inside])
        settings["under"] = inside
    if live := settings["same"] and list(clips) == [STDIN] and whole and not unlike:
        batches = _follow(library, settings)
    else:
        batches = _search(library, questions, settings, explain=explain, in_table=form == "table")
    if by_time:
        batches = (sorted(matches, key=lambda m: (round(m.query_start), m.path, m.start)) for matches in batches)
    if folder:
        from earmark.library.extract import extract

        batches = extracting(batches, partial(extract, pad_seconds=pad or 0), folder)
    if form in ANNOTATIONS:
        annotate(batches, ANNOTATIONS[form], output)
    elif live and form == "table":
        as_running_table(batches)
    else:
        FORMATS[form](batches)


def _questions(
    clips: Sequence[str],
    unlike: Sequence[str],
    tables: Sequence[Path],
    texts: Sequence[tuple[str, dict[str, Any]]],
    together: bool,
    same: bool,
) -> list[_Question]:
    away = clip_files(unlike)
    if tables:
        sets = earmark.read_examples(*table_files(tables), recording=next(iter(clips), None))
        questions = [_Question(one.label, one.like, [*(() if same else one.unlike), *away], {}) for one in sets]
    else:
        files = clip_files(clips)
        questions = [
            _Question(None, group, away, {}) for group in ([files] if together else [[file] for file in files])
        ]
    if together and texts:
        return [one._replace(label=label, text=text) for label, text in texts for one in questions]
    return questions + [_Question(label, (), away, text) for label, text in texts]


def _search(
    library: Library, questions: Sequence[_Question], settings: dict[str, Any], *, explain: bool, in_table: bool
) -> Batches:
    stages: list[list[Stage]] = [[] for _ in questions]
    search: Callable[..., Matches] = library.search
    if settings["same"] and len(questions) > 1 and not explain:
        from earmark.library.copy_workers import batch_search

        search = click.get_current_context().with_resource(batch_search(library, len(questions)))

    def work(number: int) -> Matches:
        label, like, unlike, text = questions[number]
        clips = [sys.stdin.buffer if clip == STDIN else clip for clip in like]
        told = stages[number].append if explain else None
        with hinting("To find where these words are spoken, use --say {0}. For a kind of sound, use --describe {0}"):
            return search(*clips, unlike=unlike, name=label, explain=told, **(settings | text))

    for number, matches in each_query(range(len(questions)), work):
        name = questions[number].label or " + ".join(map(str, questions[number].like))
        for stage in stages[number]:
            counts = " -> ".join(f"{n:,}" for n in (stage.candidates_in, stage.candidates_out) if n is not None)
            warn(f"{name}: {stage.name:<9}{counts:>22}{stage.seconds * 1000:9.1f} ms")
        if in_table and (len(questions[number].like) != 1 or questions[number].text) and not settings["same"]:
            # There is no one clip to have times in, and the table leaves out an empty column.
            matches[:], matches.weak = (
                [replace(match, query_start=0, query_end=0) for match in some] for some in (matches, matches.weak)
            )
        if not matches and matches.weak and in_table and sys.stdout.isatty():
            warn(f"{name}: nothing scores {settings['min_score']:g} or more. These weak matches are the nearest.")
            as_table([matches.weak], weak=True)
        elif not matches:
            warn(f"{name}: {_nothing(settings['same'], settings['min_score'])}")
        if gone := next((match.path for match in matches if not os.path.exists(match.path)), None):  # noqa: PTH110
            warn(f"{gone} is out of reach. Plug its drive in, or index the folder that it has moved to.")
        yield matches
        if matches.more and settings["top"] is None:
            warn(f"{name}: more passed than the {len(matches)} that are listed. --top N lists more.")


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
