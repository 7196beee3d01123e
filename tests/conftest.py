import numpy  # noqa: F401 (loads the BLAS that is limited below)
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

from earmark import compiled
from earmark.cli import main


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """As in a worker process. More threads round sums differently, and tests compare analyses byte for byte."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _no_notice_of_compiling(monkeypatch):
    """It would land in the messages of whichever test first meets an empty cache."""
    monkeypatch.setattr(compiled.Notice, "given", True)


@pytest.fixture(autouse=True)
def library_path(tmp_path, monkeypatch):
    """The default library of each test is its own."""
    monkeypatch.setenv("EARMARK_LIBRARY", str(tmp_path / "library"))
    return tmp_path / "library"


@pytest.fixture
def run():
    """Call the command in this process. The result has `exit_code`, `stdout` and `stderr`."""

    def run(*arguments, stdin=None):
        return CliRunner().invoke(main, [str(word) for word in arguments], input=stdin, catch_exceptions=False)

    return run
