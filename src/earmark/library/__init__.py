"""The public API. Each method imports its engine when it is called, so that opening a library costs almost nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, cast

import platformdirs

from earmark.analysis import registry
from earmark.errors import nonempty
from earmark.library.damage import names_damage
from earmark.storage.store import Store

if TYPE_CHECKING:
    from datetime import datetime

    from earmark.audio import Clip, PathName
    from earmark.errors import AudioError
    from earmark.indexing.report import IndexReport, Progress
    from earmark.library.check import CheckReport
    from earmark.library.duplicates import DuplicateGroup
    from earmark.library.info import Info
    from earmark.library.log import Airing
    from earmark.library.queries import AnyExample
    from earmark.library.repeats import Repeat
    from earmark.library.results import Match, Matches, Neighbour
    from earmark.library.similar import SummarisedClip
    from earmark.library.stored_sounds import WindowVectors
    from earmark.passages.settings import Cascade, Stage


class Library:
    """An index of recordings, in the folder `path`: by default `$EARMARK_LIBRARY`, else the user's data folder.

    Nothing is created before the first `add`. Threads may share a library, and it sees what other processes add. A
    clip is a path, a binary file, or `(samples, rate)` with samples of shape (length,) or (length, channels).
    """

    def __init__(self, path: PathName | None = None) -> None:
        default = os.environ.get("EARMARK_LIBRARY") or platformdirs.user_data_path("earmark") / "library"
        self.path = Path(default if path is None else nonempty(path)).expanduser().absolute()
        self.store = Store(self.path, registry())

    def __repr__(self) -> str:
        return f"Library({str(self.path)!r})"

    @names_damage
    def add(
        self,
        *paths: PathName,
        exclude: Sequence[str] = (),
        encoder: PathName | Literal[False] | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
        settings: Mapping[str, Mapping[str, Any]] | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> IndexReport:
        """Add or refresh files and folders; with no path, refresh every known root.

        `settings` are kept with the library, by engine, and that engine's index is rebuilt when they change. So is
        `encoder`: a Hugging Face model, a folder or a plug-in, whose vectors searches then use. False removes it.
        """
        from earmark.library.index import add

        return add(
            self.store, paths, exclude=exclude, encoder=encoder, jobs=jobs, cluster=cluster, settings=settings,
            progress=progress,
        )  # fmt: skip

    @names_damage
    def remove(self, *paths: PathName, missing: bool = False) -> int:
        """Forget the recordings at or under `paths`, and say how many they were. The audio is not touched.

        With `missing`, only those whose files are not there are forgotten.
        """
        from earmark.library.index import remove

        return remove(self.store, paths, missing=missing)

    @names_damage
    def info(self) -> Info:
        """What the library holds, and which files were skipped."""
        from earmark.library.info import info

        return info(self.store)

    @names_damage
    def check(self, *, repair: bool = False) -> CheckReport:
        """Verify every stored file. With `repair`, rebuild what can be derived."""
        from earmark.library.check import check

        return check(self.store, repair=repair)

    @names_damage
    def search(
        self,
        clip: AnyExample | None = None,
        *more: AnyExample,
        unlike: Sequence[AnyExample] = (),
        say: str | None = None,
        voice: PathName | Sequence[PathName] | None = None,
        describe: str | None = None,
        same: bool = False,
        top: int | None = None,
        min_score: float = 2.5,
        start: float | None = None,
        end: float | None = None,
        under: PathName | None = None,
        model: PathName | None = None,
        cascade: Cascade | None = None,
        explain: Callable[[Stage], None] | None = None,
        name: str | None = None,
    ) -> Matches:
        """The copies of `clip` (or of its seconds from `start` to `end`), then the passages that sound like it.

        With `more` clips, all are examples of one sound, and `unlike` are examples of what it is not. An `Example` or
        an earlier `Match` stands for a range. `same` asks for copies alone. Without `top`, all copies are given, and
        similar passages fill the list to ten. `explain` is called as each stage ends. `name` is the results' `query`.

        `say` finds where those words are spoken: synthetic takes of them join the examples, if there are any. Each
        `voice` is the name of a Piper voice, a language, or a path to voices. By default they are English.
        `describe` finds the sounds that fit those words, if the library's encoder has a text side.
        """
        from earmark.library.queries import Query, as_example, listed
        from earmark.library.search import search

        query = Query(
            like=[as_example(one, start, end) for one in (clip, *more) if one is not None],
            unlike=[as_example(one) for one in listed(unlike)],
            say=say, voices=() if voice is None else listed(cast("Sequence[PathName]", voice)),
            describe=describe, name=name, same=same, top=top, min_score=min_score, under=under, model=model,
            cascade=cascade, explain=explain,
        )  # fmt: skip
        return search(self.store.snapshot(), query)

    def text_searches(self) -> list[str]:
        """Which of `search`'s arguments for typed text can be used here. It loads no model, and needs no network."""
        from earmark.library.texts import text_searches

        return text_searches(self.store)

    @names_damage
    def vectors(self, *clips: Clip, under: PathName | None = None) -> Iterator[WindowVectors]:
        """The window vectors of each clip; with no clip, of every recording, or of those `under` a folder."""
        from earmark.library.stored_sounds import recordings_under, vectors

        snapshot = self.store.snapshot()
        return (vectors(snapshot, clip) for clip in clips or recordings_under(snapshot, under))

    def follow(self, stream: BinaryIO, *, under: PathName | None = None) -> Iterator[Match]:
        """Copies in a stream that may have no end, each soon after it is over."""
        from earmark.library.copies import follow

        return follow(self.store, stream, under=under)

    def log(
        self,
        *programme: Clip,
        under: PathName | None = None,
        started: datetime | None = None,
        name_pattern: str | None = None,
        skipped: Callable[[AudioError], None] | None = None,
    ) -> Iterator[Airing]:
        """Each airing of the library's recordings in consecutive files or in a stream, once and in order of time.

        Clock times count from `started`, or from the time that `name_pattern` reads in each file's name, or else from
        the wall clock for a stream that cannot seek. `skipped` takes the error of an unreadable file, which is
        otherwise raised.
        """
        from earmark.library.log import log

        return log(self.store, programme, under=under, started=started, name_pattern=name_pattern, skipped=skipped)

    @names_damage
    def similar(
        self,
        *clips: Clip | SummarisedClip,
        unlike: Sequence[Clip | SummarisedClip] = (),
        describe: str | None = None,
        top: int = 10,
        method: str = "default",
        under: PathName | None = None,
    ) -> list[Neighbour]:
        """The whole recordings nearest to `clips` and to a description, taken together, and away from `unlike`."""
        from earmark.library.similar import similar

        return similar(
            self.store.snapshot(), clips, unlike=unlike, describe=describe, top=top, method=method, under=under
        )

    @names_damage
    def summarise(self, clip: Clip, *, method: str = "default") -> SummarisedClip:
        """Read a clip once. `similar` takes the result in place of the clip, any number of times.

        The library's encoder listens only for the default `method`, whose summary serves the others too.
        """
        from earmark.library.similar import summarised

        return summarised(self.store.snapshot(), clip, method)

    @names_damage
    def duplicates(
        self, *, under: PathName | None = None, progress: Callable[[str, float], None] | None = None
    ) -> list[DuplicateGroup]:
        """Groups of recordings that hold the same recorded sound, each led by the version to keep.

        `progress` is called with the name of a step and the share of it that is done, perhaps from another thread.
        """
        from earmark.library.duplicates import duplicates

        return duplicates(self.store.snapshot(), under=under, progress=progress)

    @names_damage
    def repeats(
        self, *, under: PathName | None = None, min_seconds: float = 2, progress: Callable[[float], None] | None = None
    ) -> list[Repeat]:
        """The stretches that recur, each with all of its places, most airtime first. `progress` gets the share done."""
        from earmark.library.repeats import repeats

        return repeats(self.store.snapshot(), under=under, min_seconds=min_seconds, progress=progress)
