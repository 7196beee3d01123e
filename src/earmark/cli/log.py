"""`earmark log`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import FAILED, NOTHING_FOUND, options
from earmark.cli.clips import STDIN, clip_files
from earmark.cli.output import clock, print_csv, print_json, print_running_table, print_table, short_path, warn
from earmark.cli.pipes import stop_when_unread
from earmark.errors import AudioError, EarmarkError
from earmark.library import Library
from earmark.library.results import plain

if TYPE_CHECKING:
    from earmark.library.log import Airing, DayTotal

# The columns of each table, and their widths where rows are printed as they come.
_AIRING_COLUMNS = {
    "clock": 19, "start": 11, "end": 11, "airing": 9, "heard": 5, "score": 5, "recording": 0, "track": 0, "programme": 0
}  # fmt: skip
_TOTAL_COLUMNS = {"day": 10, "airings": 7, "complete": 8, "cut short": 9, "airtime": 11, "recording": 0, "track": 0}
_NUMBERS = ("start", "end", "heard", "score", "airings", "complete", "cut short", "airtime")
_ROUNDING = timedelta(milliseconds=5)  # so that the clock shows the second of `start`, which is rounded to 10 ms


def _moment(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a date and time, such as '2026-03-01 06:00'.") from None


@click.command()
@click.argument("names", metavar="PROGRAMME...", nargs=-1, required=True, type=options.PATH_AS_TYPED)
@options.under
@click.option("--started", metavar="TIME", callback=_moment, help="When the first file starts: '2026-03-01 06:00'.")
@click.option("--name-pattern", metavar="PATTERN", help="Read each file's start from its name: %Y-%m-%d_%H%M.")
@click.option("--totals", "as_totals", is_flag=True, help="Count the airings of each recording on each day.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table")
@options.as_json
@options.library
def command(
    names: Sequence[str],
    under: Path | None,
    started: datetime | None,
    name_pattern: str | None,
    as_totals: bool,
    form: str,
    as_json: bool,
    library_path: Path | None,
) -> None:
    """List each airing of the library's recordings in a programme.

    Consecutive files are one programme, and a folder stands for its audio files. `-` is standard input, which may be
    a live stream: each airing is written soon after it ends, with the time of the clock.
    """
    from earmark.library.log import Airing, DayTotal, totals

    names = clip_files(names)
    if STDIN in names and len(names) > 1:
        raise click.UsageError("Standard input is a programme of its own, so give `-` alone.")
    stop_when_unread()
    clips, run = [sys.stdin.buffer if name == STDIN else name for name in names], _LogRun()
    library = Library(library_path)
    airings = run.watch(library.log(*clips, under=under, started=started, name_pattern=name_pattern, skipped=run.skip))
    results: Iterable[Airing | DayTotal] = totals(airings) if as_totals else airings
    if as_json or form == "json":
        for result in results:
            print_json([result])
    elif form == "csv":
        rows = ([plain(cell) if isinstance(cell, date) else cell for cell in vars(one).values()] for one in results)
        print_csv([field.name for field in fields(DayTotal if as_totals else Airing)], rows)
    else:
        columns = _TOTAL_COLUMNS if as_totals else _AIRING_COLUMNS
        cells = (_total_row(one) if isinstance(one, DayTotal) else _airing_row(one, len(names) > 1) for one in results)
        if STDIN in names:
            print_running_table(columns, cells, right=_NUMBERS)
        else:
            print_table(list(columns), cells, right=_NUMBERS)
    run.end()


class _LogRun:
    """Holds back an error or Ctrl-C until the rows and totals so far are written, and then sets the exit status."""

    def __init__(self) -> None:
        self._found = self._failed = False
        self._stopped: BaseException | None = None

    def skip(self, error: AudioError) -> None:
        warn(f"{error}. The log goes on without it.")
        self._failed = True

    def watch(self, airings: Iterable[Airing]) -> Iterator[Airing]:
        try:
            for airing in airings:
                self._found = True
                yield airing
        except (EarmarkError, KeyboardInterrupt) as stopped:
            self._stopped = stopped

    def end(self) -> None:
        if self._stopped:
            raise self._stopped
        if self._failed:
            raise click.exceptions.Exit(FAILED)
        if not self._found:
            warn("No airings found.")
            raise click.exceptions.Exit(NOTHING_FOUND)


def _airing_row(airing: Airing, with_file: bool) -> Sequence[object]:
    return (
        f"{airing.clock_start + _ROUNDING:%Y-%m-%d %H:%M:%S}" if airing.clock_start else None,
        clock(airing.query_start),
        clock(airing.query_end),
        "complete" if airing.complete else "cut short",
        f"{airing.heard:.0%}",
        f"{airing.score:.2f}",
        short_path(airing.path),
        airing.track,
        short_path(Path(airing.query)) if with_file else None,
    )


def _total_row(total: DayTotal) -> Sequence[object]:
    counts = total.airings, total.complete, total.cut_short
    return total.day, *counts, clock(total.seconds), short_path(total.path), total.track
