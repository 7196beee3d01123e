"""An empty path, as from an unset variable, must never be taken for the working folder or for a default."""

import click
import pytest

import earmark
from earmark import EarmarkError, Library
from earmark.cli import COMMANDS, main
from tests.library.shelves import analyse_here, fill, held

PATH_METAVARS = ("CLIP", "DIR", "FILE", "FOLDER", "MODEL", "PATH", "TABLE")
PATH_PARAMETERS = [
    pytest.param(name, parameter, id=f"{name} {parameter.opts[0]}")
    for name in COMMANDS
    for parameter in main.get_command(None, name).params
    if isinstance(parameter.type, click.Path)
    or isinstance(parameter, click.Argument)
    or (parameter.metavar or "").startswith(PATH_METAVARS)
]


@pytest.mark.parametrize(("name", "parameter"), PATH_PARAMETERS)
def test_every_path_of_every_command_is_refused(run, name, parameter):
    done = run(name, *([] if isinstance(parameter, click.Argument) else parameter.opts[:1]), "")
    assert done.exit_code == 2
    assert "An empty path" in done.stderr


def test_every_path_in_python_is_refused(tmp_path, monkeypatch):
    analyse_here(monkeypatch)
    (clip,), library = fill(tmp_path / "audio", 1), Library()
    library.add(clip.parent)
    monkeypatch.chdir(tmp_path)
    for call in (
        lambda: Library(""),
        lambda: library.add(""),
        lambda: library.remove(clip, ""),
        lambda: library.search(""),
        lambda: library.search(clip, under=""),
        lambda: library.search(clip, model=""),
        lambda: library.similar(""),
        lambda: library.similar(clip, unlike=[""]),
        lambda: library.similar(clip, under=""),
        lambda: library.duplicates(under=""),
        lambda: earmark.compare("", clip),
        lambda: earmark.compare(clip, clip, model=""),
        lambda: earmark.evaluate(""),
        lambda: earmark.train(""),
        lambda: earmark.train("ratings.csv", output=""),
    ):
        with pytest.raises(EarmarkError, match="An empty path"):
            call()
    assert held(library).keys() == {clip}
