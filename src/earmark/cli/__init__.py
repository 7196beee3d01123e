"""The `earmark` command. Each subcommand is `command` in the module of its name, and imports what it needs late."""

import atexit
import gc
import logging
import os
import sys
import threading
import traceback
from importlib import import_module
from io import TextIOWrapper
from typing import Any, cast

import click

from earmark.cli.output import warn
from earmark.cli.pipes import outliving_readers
from earmark.errors import EarmarkError

COMMANDS = (
    "index", "search", "log", "similar", "compare", "duplicates", "repeats", "features", "train", "evaluate", "serve",
    "info", "remove", "check",
)  # fmt: skip
NOTHING_FOUND, FAILED, INTERRUPTED = 1, 2, 130
_LOADING_SECONDS = 1


class _Commands(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Run as a whole process. Collecting Numba's objects as they load, and freeing them, would add a fifth."""
        gc.disable()
        collector = threading.Timer(_LOADING_SECONDS, gc.enable)
        collector.daemon = True
        collector.start()
        statuses: list[int] = []
        atexit.register(_exit_at_once, statuses)  # handlers run in reverse order, so those of the command come first
        try:
            return super().__call__(*arguments, **options)
        except SystemExit as end:
            statuses.append(cast(int, end.code))
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"earmark.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        """The one error handler."""
        ctx.with_resource(outliving_readers())
        try:
            return super().invoke(ctx)
        except (EarmarkError, OSError) as error:
            warn(f"earmark: {error}")
            ctx.exit(FAILED)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception:  # a fault of ours: Python's own status, 1, would say that nothing was found
            traceback.print_exc()
            ctx.exit(FAILED)


def _exit_at_once(statuses: list[int]) -> None:
    for status in statuses:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="earmark")
def main() -> None:
    """Search audio by sound.

    \b
    A first search is one command:
      earmark search clip.mp3 --in ~/Audio
    """
    # Commands spread their own work over the cores. BLAS threads on top of that only get in each other's way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # for a tag that the terminal cannot spell
    logger = logging.getLogger("earmark")
    logger.setLevel(logging.INFO)
    logger.handlers = [_ToStderr()]
