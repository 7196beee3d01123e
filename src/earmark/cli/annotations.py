"""Writing matches as annotations. Results in several recordings go to a file for each."""

from collections import defaultdict
from pathlib import Path

import click

from earmark.cli.matches import Batches
from earmark.cli.output import short_path, warn
from earmark.errors import EarmarkError
from earmark.library.annotations import Annotation, AnnotationFormat


def annotate(batches: Batches, kind: AnnotationFormat, folder: Path | None) -> None:
    """Write a file for each recording to `folder`, in order of time; or without one, print one recording's."""
    if folder is None:
        _print(batches, kind)
        return
    from earmark.library.extract import write_new

    found: dict[int, list[Annotation]] = defaultdict(list)
    try:
        for matches in batches:
            for match in matches:
                found[match.recording].append(Annotation.of(match))
    finally:  # a clip that failed sets the exit status, and the results of the others are still written
        for ones in found.values():
            warn(short_path(write_new(folder, ones[0].path, ones[0].track, "", kind.suffix, kind.file(ones))))


def _print(batches: Batches, kind: AnnotationFormat) -> None:
    recordings, count = set[int](), 0
    for matches in batches:
        recordings |= {match.recording for match in matches}
        if len(recordings) > 1:
            raise EarmarkError(
                "the results lie in several recordings, and these annotations hold the times of one."
                " Add --output DIR to get a file for each, or keep to one with --under FILE."
            )
        for match in matches:
            for line in [*(kind.headings if not count else ()), kind.line(count := count + 1, Annotation.of(match))]:
                click.echo(line)
