"""`search` and `similar` for a source, or for an upload that is used once."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from earmark.audio import RATE, Clip, PathName
from earmark.audio.decoder import read
from earmark.errors import EarmarkError
from earmark.indexing.pool import Workers
from earmark.library import Library
from earmark.library.queries import Example
from earmark.library.results import Matches, Neighbour
from earmark.web.services.sources import Playable, named
from earmark.web.services.uploads import Upload

_LONGEST_PART_SECONDS = 600  # of a longer part, this much tells its character, and it is held in memory


class PlayableRange(NamedTuple):
    """An example: all of a recording or an upload, or those seconds of it."""

    source: Playable
    start: float | None
    end: float | None


def matches(
    library: Library,
    asked: Playable | Upload | None,
    *,
    like: Sequence[PlayableRange] = (),
    unlike: Sequence[PlayableRange] = (),
    **options: Any,
) -> Matches:
    """`Library.search`, with its options. Without `asked`, the query is the text, the examples, or both."""
    text = options.get("say") or options.get("describe")
    name = text or " + ".join([*([asked.name] if asked else []), *(one.source.name for one in like)])
    more, away = ([Example(one.source.sound, one.start, one.end) for one in side] for side in (like, unlike))
    with ExitStack() as stack:
        for one in (*like, *unlike):
            if one.source.path.exists():  # the library stands in for a file that has gone, not for one that has changed
                stack.enter_context(one.source.opened())
        if isinstance(asked, Upload):
            asked.finish()
            more.insert(0, Example(asked.mono, options.get("start"), options.get("end")))
        elif asked:
            more.insert(0, Example(stack.enter_context(asked.opened()), options.get("start"), options.get("end")))
        stack.enter_context(named(name))
        return library.search(*more, unlike=away, name=name, **options)


def neighbours(
    library: Library,
    asked: Playable | Upload | None,
    *,
    start: float | None,
    end: float | None,
    top: int,
    **options: Any,
) -> list[Neighbour]:
    """`Library.similar`, also for a part. The recording that a part comes from is not its neighbour."""
    if asked is None:
        return library.similar(top=top, **options)
    own = asked.recording if isinstance(asked, Playable) else None
    with named(asked.name):
        found = library.similar(_part(asked, start, end), top=top + 1, **options)
    others = [neighbour for neighbour in found if not own or neighbour.recording != own.id]
    return [replace(neighbour, query=asked.name) for neighbour in others[:top]]


def _part(asked: Playable | Upload, start: float | None, end: float | None) -> Clip:
    if isinstance(asked, Upload):
        asked.finish()
        return asked.mono if start is None and end is None else (read(asked.mono, start=start, end=end), RATE)
    first, last = asked.bounds(start, end)
    if (first, last) == (0, asked.seconds):
        return asked.sound
    with asked.opened() as file:
        return read(file, start=first, end=min(last, first + _LONGEST_PART_SECONDS)), RATE


def warm_up(library: Library, model: PathName | None, decoders: Workers) -> None:
    """Start a decoder and load or compile what a search needs, while the user is still choosing a clip."""
    noise = np.random.default_rng(0).normal(0, 0.1, RATE), RATE
    with suppress(EarmarkError):  # the first request meets it again, and reports it
        decoders.call(os.getpid)
        library.search(noise, min_score=1, model=model)
        library.similar(noise)
