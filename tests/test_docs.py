"""The manual's examples run, and it leaves out no command, option or public name."""

import inspect
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.cli import COMMANDS, main
from tests.sounds import cut, music, noise, write

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def collection(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    show, song = music(30, seed=1), music(15, seed=2)
    files = {
        "Shows/monday.flac": show,
        "Shows/tuesday.flac": cut(show, 10, 20),
        "jingle.wav": cut(show, 2, 7),
        "Spots/jingle.wav": cut(show, 2, 7),
        "word.wav": cut(show, 22, 23),
        "Music/song.flac": song,
        "Music/song.mp3": song,
        "Music/other.flac": music(15, seed=3),
    }
    for take, name in enumerate(["kick-1", "kick-2", "snare-1", "snare-2"]):
        hit = noise(0.3, take) * np.exp(-np.arange(4800) / 900)
        files[f"Samples/{name}.wav"] = np.convolve(hit, np.hanning(80) / 10) if take < 2 else hit
        files[f"Genres/{name[:-2]}/{name}.wav"] = files[f"Samples/{name}.wav"]
    for name, sound in files.items():
        write(tmp_path / name, sound)


@pytest.mark.usefixtures("collection")
def test_the_recipes_commands_find_something(run):
    lines = [line for block in blocks("docs/recipes.md", "sh") for line in block.splitlines()]
    assert len(lines) > 15
    for line in lines:
        piped, _, command = line.partition(" > ")[0].rpartition(" | ")
        result = run(*shlex.split(command)[1:], stdin=Path("Shows/monday.flac").read_bytes() if piped else None)
        assert result.exit_code == 0, (line, result.stderr)


@pytest.mark.usefixtures("collection")
@pytest.mark.parametrize(
    ("page", "shown"), [("docs/recipes.md", "[0."), ("docs/reference/python-api.md", "monday.flac 2.0 s copy")]
)
def test_the_python_examples_run(page, shown, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert shown in capsys.readouterr().out


def test_the_readme_shows_what_the_demo_prints(run, tmp_path, monkeypatch):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))["main"](tmp_path)
    monkeypatch.chdir(tmp_path)
    command, *shown = blocks("README.md", "console")[0].splitlines()
    printed = run(*shlex.split(command)[2:]).stdout
    number = r"\d+\.\d+"
    assert re.sub(number, "", printed).split() == re.sub(number, "", "\n".join(shown)).split()
    assert list(map(float, re.findall(number, printed))) == pytest.approx(
        list(map(float, re.findall(number, "\n".join(shown)))), abs=0.11
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    common, *sections = (
        (ROOT / "docs" / "reference" / "commands.md").read_text(encoding="utf-8").split("\n## `earmark ")
    )
    (section,) = [section for section in sections if section.startswith(name)]
    options = {word for option in main.get_command(None, name).params for word in option.opts if word.startswith("--")}
    assert {option for option in options if f"`{option}" not in common + section} == set()


def test_every_public_name_and_parameter_is_documented():
    page = (ROOT / "docs" / "reference" / "python-api.md").read_text(encoding="utf-8")
    assert [name for name in earmark.__all__ if getattr(earmark, name).__name__ not in page] == []
    for name, method in inspect.getmembers(earmark.Library, inspect.isfunction):
        if not name.startswith("_"):
            call = re.search(rf"`\.{name}\((.*?)\)`", page)[1]
            assert all(parameter in call for parameter in list(inspect.signature(method).parameters)[1:]), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
