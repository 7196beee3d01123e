"""Options and value types that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from earmark.cli.plots import PLOT
from earmark.errors import EarmarkError, nonempty
from earmark.notation import TIME_FORMS, parse_seconds
from earmark.outputs import OutputKind

Command = TypeVar("Command", bound=Callable[..., Any])


class _NonEmptyPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return super().convert(nonempty(value), param, ctx)
        except EarmarkError as error:
            self.fail(str(error), param, ctx)


PATH = _NonEmptyPath(path_type=Path, readable=False)
FOLDER = _NonEmptyPath(path_type=Path, file_okay=False)
PATH_AS_TYPED = _NonEmptyPath(readable=False)
"""Stays a string, for a path that results repeat, or that may be a word such as `-` or `speech`."""


class _Time(click.ParamType):  # type: ignore[type-arg]
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds = parse_seconds(str(value))
        if seconds is None or seconds < 0:
            self.fail(f"{value!r} is not a time. {TIME_FORMS}", param, ctx)
        return seconds


class _OutputFile(_NonEmptyPath):
    def __init__(self, kind: OutputKind, suffixes: Sequence[str]) -> None:
        super().__init__(path_type=Path, dir_okay=False, readable=False)
        self.kind, self.suffixes = kind, suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Refuse before the work is done."""
        path = super().convert(value, param, ctx)
        if path.suffix.lower() not in self.suffixes:
            self.fail(f"{str(value)!r} must end in {' or '.join(self.suffixes)}.", param, ctx)
        self.kind.check(path)
        return path


def output_file(kind: OutputKind, *suffixes: str) -> click.Path:
    """A file of this kind to write, with one of these endings."""
    return _OutputFile(kind, suffixes)


def one_folder(*names: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that is refused when it is repeated. Click would keep the last, and search less than was asked."""

    def only(context: click.Context, parameter: click.Parameter, values: Sequence[Path]) -> Path | None:
        if len(values) > 1:
            raise click.BadParameter("give it once, with a folder that holds all that is to be searched.")
        return values[0] if values else None

    return click.option(*names, type=PATH, multiple=True, callback=only, metavar=metavar, help=help)


TIME = _Time()

library = click.option(
    "--library",
    "library_path",
    type=PATH,
    metavar="DIR",
    help="The library's folder. By default $EARMARK_LIBRARY, else your data folder.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON Lines in place of a table.")
under = one_folder("--under", metavar="FOLDER", help="Keep to the recordings in this folder.")
describe = click.option(
    "--describe", "descriptions", multiple=True, metavar="TEXT", help="Find what fits these words. Needs an encoder."
)
model = click.option(
    "--model",
    type=PATH_AS_TYPED,
    metavar="MODEL",
    help="general, speech, paper, frames, or a file from `earmark train`.",
)
plot = click.option("--plot", type=output_file(PLOT, ".png", ".svg", ".pdf"), help="Draw to a .png, .svg or .pdf file.")
