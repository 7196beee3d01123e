"""The manual's examples run, and it leaves out no command, option or public name."""

import inspect
import re
import shlex
from itertools import zip_longest

import pytest

import earmark
from earmark.cli import COMMANDS, main
from tests.sounds import cut, music, write
from tests.transcripts import GUIDES, ROOT, rerun

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


def figures_and_words(line):
    """The time that a run took is left out. Minutes and seconds are one figure."""
    line = re.sub(r"(?<=\) in )\d[^;]*s\b", "", line)
    figure = r"(?:(\d+):)?(\d+(?:\.\d+)?)(%| kB| kb/s)?"
    found = [(int(minutes or 0) * 60 + float(rest), unit) for minutes, rest, unit in re.findall(figure, line)]
    return found, re.sub(figure, "#", line).split()


@pytest.mark.parametrize("name", GUIDES)
def test_a_guide_shows_what_its_commands_print(name, tmp_path):
    """After a change that is meant to alter results, run `python -m tests.transcripts`, and reread the guides' text."""
    shown, printed = GUIDES[name].read_text(encoding="utf-8"), rerun(name, tmp_path / name)
    for line, now in zip_longest(shown.splitlines(), printed.splitlines(), fillvalue=""):
        (figures, words), (new_figures, new_words) = figures_and_words(line), figures_and_words(now)
        assert new_words == words
        for (figure, unit), (new, _) in zip(figures, new_figures, strict=True):
            # Sizes and shares follow the version of the encoder that wrote the practice files.
            assert new == pytest.approx(figure, abs=0.11, rel=0.05 if unit else 0), now


@pytest.mark.parametrize("page", [ROOT / "README.md", *GUIDES.values()], ids=lambda page: page.name)
def test_the_commands_that_are_not_run_have_valid_options(page):
    for block in blocks(page, "sh") + blocks(page, "console"):
        for command in re.findall(r"(?:^|[$|] )earmark ([^|>#\n]*)", block, re.M):
            name, *arguments = shlex.split(command)
            main.get_command(None, name).make_context(name, arguments)


def test_the_example_of_the_python_api_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    show, song = music(30, seed=1), music(15, seed=2)
    for name, sound in {"Shows/monday.flac": show, "jingle.wav": cut(show, 2, 7), "Music/song.flac": song}.items():
        write(tmp_path / name, sound)
    names = {}
    for block in blocks("docs/reference/python-api.md", "python"):
        exec(block, names)
    assert "monday.flac 2.0 s copy" in capsys.readouterr().out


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


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []
