"""The file that `--plot` writes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from earmark.outputs import OutputKind, begins_with

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# How Matplotlib begins each format. A photograph, an edited drawing, or a paper that includes a plot begins otherwise.
_PNG = rb"\x89PNG.{37}Software\0Matplotlib"
_SVG = rb"<\?xml[^>]*>\s*<!DOCTYPE svg.{,2000}<dc:title>Matplotlib"
_PDF = rb"%PDF-1\.\d\n%\xac\xdc \xab\xba\n"
PLOT = OutputKind("a plot", begins_with(b"|".join([_PNG, _SVG, _PDF])))


def save_plot(figure: Figure, path: Path) -> None:
    """In the format that the suffix names."""
    with PLOT.writing(path) as draft:
        figure.savefig(draft)
