"""`earmark index`."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import click

from earmark.cli import options
from earmark.cli.amounts import counted, duration
from earmark.cli.output import print_json, short_path, warn
from earmark.cli.progress import ProgressBar

if TYPE_CHECKING:
    from earmark.indexing.report import IndexReport, Progress
    from earmark.library import Library

_ESTIMATE_SECONDS = 1.5  # of work, before the time left is worth showing


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.PATH)
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out matching names or paths, now and in future.")
@click.option("--encoder", metavar="NAME", help="Also keep a pretrained model's vectors, now and in future.")
@click.option("--no-encoder", is_flag=True, help="Stop using the library's encoder, and delete its vectors.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Worker processes. By default, one for each core.")
@click.option("--cluster", metavar="ADDRESS", help="Analyse on the Dask cluster at tcp://HOST:8786.")
@click.option("--classes", type=int, metavar="N", help="Classes in the passage index (nCluster), now and in future.")
@click.option("--nbest", type=int, metavar="N", help="Classes that list each unit (nbestD). 0 resets either.")
@options.library
@options.as_json
def command(paths: tuple[Path, ...], library_path: Path | None, as_json: bool, **choices: Any) -> None:
    """Add or refresh files and folders.

    With no PATH, refresh all that the library knows. Unchanged files are passed over, and moved ones are followed.
    Analyses that a recording lacks are added. It is safe to stop at any moment: the next run goes on from there.
    """
    from earmark.library import Library

    logging.getLogger("distributed.client").disabled = True  # its tracebacks would bury our one line on a lost cluster
    if choices.pop("no_encoder"):
        if choices["encoder"] is not None:
            raise click.UsageError("Give --encoder or --no-encoder, not both.")
        choices["encoder"] = False
    given = {name: value or None for name in ("classes", "nbest") if (value := choices.pop(name)) is not None}
    settings = {"passages": given} if given else None
    report = index_with_progress(Library(library_path), paths, always_report=True, settings=settings, **choices)
    if as_json:
        print_json([report])


def index_with_progress(
    library: Library, paths: Sequence[Path], *, always_report: bool = False, **choices: Any
) -> IndexReport:
    """`library.add`, with its progress and its report on stderr. A run that changes nothing may be left unsaid."""
    began = monotonic()
    with ExitStack() as stack:
        report = library.add(*paths, progress=_Display(stack).show, **choices)
    for problem in report.warnings:
        warn(f"{short_path(problem.path)}: {problem.reason}. The rest is indexed.")
    for problem in report.skipped:
        warn(f"{short_path(problem.path)}: {problem.reason}. Skipped.")
    for problem in report.unreachable:
        way_out = "If they moved, index their new place. If they were deleted, run `earmark remove --missing` on it."
        warn(f"{problem.path}: {problem.reason}. {way_out}")
    indexed = report.added + report.updated
    if always_report or indexed or report.completed or report.moved or report.removed or report.skipped:
        warn(_summary(report, monotonic() - began))
    if always_report and report.incomplete:  # otherwise a search follows, and says it
        warn(report.incomplete)
    return report


def _summary(report: IndexReport, took_seconds: float) -> str:
    indexed = report.added + report.updated
    counts = {
        "of them changed": report.updated,
        "moved": report.moved,
        "removed": report.removed,
        "unchanged": report.unchanged,
        "skipped": len(report.skipped),
        "skipped before (`earmark info` lists them)": len(report.still_skipped),
    }
    rest = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    if not indexed and not report.completed:
        nothing = "Nothing new to index." if report.unreachable else "No audio files were found."
        return f"Nothing new to index: {rest}." if rest else nothing
    done = [f"indexed {counted(indexed, 'file')} ({duration(report.seconds)})"] * bool(indexed)
    done += [f"completed the analyses of {counted(report.completed, 'recording')}"] * bool(report.completed)
    lead = f"{' and '.join(done).capitalize()} in {duration(took_seconds)}"
    return f"{lead}; {rest}." if rest else f"{lead}."


class _Display:
    """The progress of a run, with the time that is left."""

    def __init__(self, stack: ExitStack) -> None:
        self._bar = ProgressBar(stack)
        self._first: tuple[float, float] | None = None

    def show(self, progress: Progress) -> None:
        now = monotonic()
        text = f"{progress.files_done:,} of {counted(progress.files, 'file')}, {self._time_left(progress, now)}"
        self._bar.show(progress.fraction, text, f"Indexing: {progress.fraction:.0%}, {text}")

    def _time_left(self, progress: Progress, now: float) -> str:
        if progress.files_done == progress.files:
            return "building the index"
        if self._first is None and progress.fraction > 0:  # the workers' start says nothing of their pace
            self._first = now, progress.fraction
        if self._first is None or now - self._first[0] < _ESTIMATE_SECONDS or progress.fraction <= self._first[1]:
            return "starting"
        pace = (now - self._first[0]) / (progress.fraction - self._first[1])
        return f"{duration(max(round(pace * (1 - progress.fraction)), 1))} left"
