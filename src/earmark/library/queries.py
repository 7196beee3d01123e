"""What a search is asked: its examples, and how it is to answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar, cast

from earmark.audio import Clip, PathName, SoundTrack
from earmark.errors import EarmarkError
from earmark.library.results import Match
from earmark.passages.settings import Cascade, Stage

One = TypeVar("One")


@dataclass(frozen=True)
class Example:
    """A clip, or its seconds from `start` to `end`."""

    clip: Clip
    start: float | None = None
    end: float | None = None


AnyExample: TypeAlias = "Clip | Example | Match"


def as_example(given: AnyExample, start: float | None = None, end: float | None = None) -> Example:
    """A match stands for its passage. `start` and `end` are for a plain clip."""
    if isinstance(given, Match):
        return Example(SoundTrack(given.path, given.track) if given.track else given.path, given.start, given.end)
    return given if isinstance(given, Example) else Example(given, start, end)


def listed(clips: Sequence[One]) -> Sequence[One]:
    """Several clips as they are, and a single one, which may itself be a tuple, as a list of one."""
    several = isinstance(clips, list | tuple) and not (clips and hasattr(clips[0], "shape"))
    return cast("Sequence[One]", clips if several else [clips])


@dataclass(frozen=True, kw_only=True)
class Query:
    """One search. The fields are the arguments of `Library.search`."""

    like: Sequence[Example]
    unlike: Sequence[Example] = ()
    say: str | None = None
    voices: Sequence[PathName] = ()
    describe: str | None = None
    name: str | None = None
    same: bool = False
    top: int | None = None
    min_score: float = 2.5
    under: PathName | None = None
    model: PathName | None = None
    cascade: Cascade | None = None
    explain: Callable[[Stage], None] | None = None

    def __post_init__(self) -> None:
        texts = sum(text is not None for text in (self.say, self.describe))
        if not self.like and not texts:
            raise EarmarkError("give a clip, words to say or a description")
        if texts > 1:
            raise EarmarkError("give words to say or a description, not both")
        if self.voices and self.say is None:
            raise EarmarkError("a voice goes with words to say")
        if self.same and texts:
            raise EarmarkError("typed words have no copies, so --same takes only clips")
        if self.top is not None and self.top < 1:
            raise EarmarkError(f"top must be 1 or more, not {self.top}")
        if not 1 <= self.min_score <= 4:
            raise EarmarkError(f"the least score must lie from 1 to 4, not {self.min_score}")
        if self.same and self.unlike:
            raise EarmarkError("a copy is the same sound whatever else it is like, so --same takes no counter-examples")
