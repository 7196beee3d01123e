"""Runs a guide on its practice files. `python -m tests.transcripts [GUIDE]...` rewrites the output that guides show.

A `console` block has commands, each after `$ ` and with its output below. A `python` block's output is in the `text`
block that follows it. An `sh` block shows no output, and its `earmark` commands must succeed if they can run here.
"""

import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from earmark import compiled
from earmark.cli import main

ROOT = Path(__file__).parent.parent
GUIDES = {page.stem: page for page in sorted((ROOT / "docs" / "guides").glob("*.md"))}
_BLOCK = re.compile(
    r"^```console\n(?P<session>.*?)^```|^```python\n(?P<code>.*?)^```\n\n```text\n.*?^```|^```sh\n(?P<script>.*?)^```",
    re.M | re.S,
)
_CANNOT_RUN = re.compile(r"pip install|earmark serve|earmark train")  # these need a download, a browser or ratings


def rerun(name, folder):
    """The guide's text, with what its commands print now in place of the output that it shows."""
    folder, names = folder.resolve(), {}
    maker = ["demo.py", folder] if name == "first-steps" else ["practice.py", folder.parent, name]
    subprocess.run([sys.executable, *maker], cwd=ROOT / "examples", check=True, capture_output=True)

    def block(found):
        if script := found["script"]:
            for command in [] if _CANNOT_RUN.search(script) else re.findall(r"^earmark .*", script, re.M):
                _output(command)
            return found[0]
        if found["code"]:
            with redirect_stdout(io.StringIO()) as printed:
                exec(found["code"], names)
            return f"```python\n{found['code']}```\n\n```text\n{printed.getvalue()}```"
        commands = re.findall(r"^\$ (.*)", found["session"], re.M)
        return "".join(["```console\n", *(f"$ {command}\n{_output(command)}" for command in commands), "```"])

    with chdir(folder), mock.patch.dict(os.environ, EARMARK_LIBRARY="library", LC_ALL="C"):
        return _BLOCK.sub(block, GUIDES[name].read_text(encoding="utf-8")).replace(str(folder.parent), "/practice")


def _output(line):
    """earmark runs in this process, which is quicker. A shell runs all else, and whatever follows `|` or `>`."""
    if not line.startswith("earmark "):
        return _shell(line)
    command, sign, rest = re.fullmatch(r"(.*?)(?: ([|>]) (.*))?", line).groups()
    result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
    assert result.exit_code == 0, (line, result.output)
    return result.stderr + _shell(f"cat {sign} {rest}", result.stdout) if sign else result.output


def _shell(line, given=""):
    return subprocess.run(line, shell=True, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


if __name__ == "__main__":
    compiled.Notice.given = True
    for guide in sys.argv[1:] or GUIDES:
        with tempfile.TemporaryDirectory() as scratch:
            GUIDES[guide].write_text(rerun(guide, Path(scratch, guide)), encoding="utf-8")
