"""What a worker is asked to do with a file, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from earmark.encoders import EncoderSpec, Origin
from earmark.errors import EarmarkError
from earmark.indexing.report import Failure
from earmark.storage.registry import Extracted
from earmark.storage.writer import Analysed


@dataclass(frozen=True)
class KnownTrack:
    """A recording that the library already has of a file."""

    recording: int
    track: int
    """As in the catalogue."""
    seconds: float
    lacks: Sequence[str]
    """The extractors to run."""
    gaps: str
    """As in the catalogue."""
    is_doubtful: bool
    """Version 0.1.0 indexed it with a warning, so today's decoder may read it otherwise."""


@dataclass(frozen=True)
class Job:
    """One file. A new file gets every extractor in `versions`, and one that is `known` only what it lacks."""

    path: str
    versions: Mapping[str, str]
    known: Sequence[KnownTrack] = ()
    digest: bytes = b""
    """Of the file that `known` was indexed from."""
    encoder: EncoderSpec | None = None
    """The one that `versions` names, if it does."""
    helpers: int = 0
    """Further processes that analyse the file's blocks while the worker decodes it."""


@dataclass(frozen=True)
class Backfill:
    """What a file that is still the indexed sound has given in addition."""

    analyses: Mapping[int, Mapping[str, Extracted]]
    """By recording and extractor."""
    tracks: Mapping[int, int]
    """The track of each recording whose track was unknown."""
    added: Sequence[Analysed]
    """Its other sound tracks, which format 1 left out."""
    warning: str | None
    """Names the other tracks that cannot be decoded."""


Outcome = list[Analysed] | Backfill | Failure
"""A list has an entry for each sound track, the default one first, and replaces what the library had of the file."""


def spec_or_error(origin: Origin) -> EncoderSpec | str:
    """In a worker: load an encoder, and try its side for sound."""
    from earmark.encoders.loading import load

    try:
        return load(origin).spec()
    except EarmarkError as error:
        return str(error)
