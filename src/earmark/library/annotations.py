"""Passages as Audacity label tracks and Raven selection tables. Each file holds the times of one recording."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Self

from earmark.library.results import Match
from earmark.notation import printable

_RAVEN_HEADINGS = (
    "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)", "Begin Path",
    "File Offset (s)", "Annotation", "Score", "Wanted",
)  # fmt: skip
_RAVEN_HERTZ = (0, 21_000)  # a match has no band of its own, so its box spans all that was heard
WANTED = {True: "yes", False: "no", None: ""}
"""How a table says whether a passage is an example, a counter-example, or not judged yet."""


class Annotation(NamedTuple):
    """A labelled passage: a result, which has a score, or an example."""

    path: Path
    track: int | None
    start: float
    end: float
    label: str
    score: float | None = None
    wanted: bool | None = None

    @classmethod
    def of(cls, match: Match) -> Self:
        return cls(match.path, match.track, match.start, match.end, match.query, match.score)


class AnnotationFormat(NamedTuple):
    """A kind of annotation file."""

    suffix: str
    headings: tuple[str, ...]
    line: Callable[[int, Annotation], str]
    """From an annotation and its number in the file."""

    def file(self, annotations: Iterable[Annotation]) -> bytes:
        """The annotations of one recording, in order of time."""
        ordered = enumerate(sorted(annotations, key=lambda one: one.start), 1)
        return "".join(f"{line}\n" for line in [*self.headings, *(self.line(*one) for one in ordered)]).encode()


def recording_name(path: Path, track: int | None) -> str:
    """The file's name, and the track if it has several."""
    return f"{path.name}, track {track}" if track else path.name


def label_line(start: float, end: float, text: str) -> str:
    """One line of an Audacity label track."""
    return f"{start:.3f}\t{end:.3f}\t{printable(text)}"


def _audacity_line(number: int, one: Annotation) -> str:
    """A label track has no column for `wanted`. What is marked has the bare label, which `read_examples` takes."""
    text = one.label
    if one.score is not None and one.wanted is None:
        query = Path(one.label).name if Path(one.label).suffix else one.label  # a typed text may hold a slash
        text = f"{query} in {recording_name(one.path, one.track)} ({one.score:.2f})"
    return label_line(one.start, one.end, f"not {text}" if one.wanted is False else text)


def _raven_line(number: int, one: Annotation) -> str:
    from earmark.csv_tables import guarded

    start, end, score = f"{one.start:.3f}", f"{one.end:.3f}", "" if one.score is None else f"{one.score:.2f}"
    path, label = (guarded(printable(text)) for text in (one.path, one.label))
    cells = number, "Spectrogram 1", 1, start, end, *_RAVEN_HERTZ, path, start, label, score, WANTED[one.wanted]
    return "\t".join(map(str, cells))


ANNOTATIONS = {
    "labels": AnnotationFormat(".txt", (), _audacity_line),
    "raven": AnnotationFormat(".Table.1.selections.txt", ("\t".join(_RAVEN_HEADINGS),), _raven_line),
}
