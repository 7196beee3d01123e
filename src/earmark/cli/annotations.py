"""Matches as annotations of their recordings: Audacity label tracks and Raven selection tables.

Each holds the times of one recording, so results in several recordings go to a file for each.
"""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from earmark.cli.matches import Batches, label_line, recording_name
from earmark.cli.output import printable, short_path, warn
from earmark.errors import EarmarkError
from earmark.library.results import Match

_RAVEN_HEADINGS = (
    "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)", "Begin Path",
    "File Offset (s)", "Annotation", "Score",
)  # fmt: skip
_RAVEN_HERTZ = (0, 21_000)  # a match has no band of its own, so its box spans all that was heard


class Annotation(NamedTuple):
    """A kind of annotation file."""

    suffix: str
    headings: tuple[str, ...]
    line: Callable[[int, Match], str]
    """From a match and its number in the file."""


def _audacity_line(number: int, match: Match) -> str:
    return label_line(
        match.start, match.end, f"{Path(match.query).name} in {recording_name(match)} ({match.score:.2f})"
    )


def _raven_line(number: int, match: Match) -> str:
    from earmark.csv_tables import guarded

    start, end = f"{match.start:.3f}", f"{match.end:.3f}"
    path, label = (guarded(printable(text)) for text in (match.path, match.query))
    cells = number, "Spectrogram 1", 1, start, end, *_RAVEN_HERTZ, path, start, label, f"{match.score:.2f}"
    return "\t".join(map(str, cells))


ANNOTATIONS = {
    "labels": Annotation(".txt", (), _audacity_line),
    "raven": Annotation(".Table.1.selections.txt", ("\t".join(_RAVEN_HEADINGS),), _raven_line),
}


def annotate(batches: Batches, kind: Annotation, folder: Path | None) -> None:
    """Write a file for each recording to `folder`, in order of time; or without one, print one recording's."""
    if folder is None:
        _print(batches, kind)
        return
    from earmark.library.extract import write_new

    found: dict[int, list[Match]] = defaultdict(list)
    try:
        for matches in batches:
            for match in matches:
                found[match.recording].append(match)
    finally:  # a clip that failed sets the exit status, and the results of the others are still written
        for matches in found.values():
            ordered = sorted(matches, key=lambda match: match.start)
            lines = [*kind.headings, *(kind.line(number, match) for number, match in enumerate(ordered, 1))]
            text = "".join(f"{line}\n" for line in lines).encode()
            warn(short_path(write_new(folder, ordered[0].path, ordered[0].track, "", kind.suffix, text)))


def _print(batches: Batches, kind: Annotation) -> None:
    recordings, count = set[int](), 0
    for matches in batches:
        recordings |= {match.recording for match in matches}
        if len(recordings) > 1:
            raise EarmarkError(
                "the results lie in several recordings, and these annotations hold the times of one."
                " Add --output DIR to get a file for each, or keep to one with --under FILE."
            )
        for match in matches:
            for line in [*(kind.headings if not count else ()), kind.line(count := count + 1, match)]:
                click.echo(line)
