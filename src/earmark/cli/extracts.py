"""`--extract`: a file for each result, beside the list of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import click

from earmark.cli import FAILED
from earmark.cli.amounts import counted
from earmark.cli.output import short_path, warn
from earmark.errors import AudioError

Result = TypeVar("Result")


def extracting(
    batches: Iterable[Sequence[Result]], write: Callable[[Result, Path], Path], folder: Path
) -> Iterator[Sequence[Result]]:
    """Yield each batch, and then write its results to `folder`. One that cannot be read does not stop the rest."""
    written, failed = set[Path](), False
    try:
        for results in batches:
            yield results
            for result in results:
                try:
                    written.add(write(result, folder))
                except AudioError as error:
                    warn(f"Not extracted: {error}")
                    failed = True
    finally:
        if written:
            warn(f"Wrote {counted(len(written), 'file')} to {short_path(folder)}.")
    if failed:
        raise click.exceptions.Exit(FAILED)
