"""Saved examples: adding them, and finding each one's sound again, whatever has become of its file."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from earmark.audio.decoder import Decoder
from earmark.errors import AudioError, EarmarkError
from earmark.library.annotations import Annotation
from earmark.storage.examples import ExampleStore, StoredExample, StoredSet, example_id
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot
from earmark.storage.user_stores import Side
from earmark.web.services.passages import fits_a_table, keep_sound, kept_samples, recordings_now, side_of
from earmark.web.services.sources import Playable, power_of, recording_source
from earmark.web.services.transcoding import PLAYED_RATES

MOST_EXAMPLES = 500  # of each kind in a set; far more than rounds of review by ear collect
_LONGEST_SECONDS = 600
_SAME_SAMPLE = 1e-4

_verified: dict[tuple[bytes, Side], bool] = {}
"""Whether the recording with that digest has that example's sound."""


@dataclass(frozen=True, kw_only=True)
class SavedExample:
    """Seconds of a `recording` or, if none holds the sound now, all of the `clip` that was kept of it."""

    id: str
    wanted: bool
    name: str
    """The path of the recording, or the name that the file had."""
    recording: int | None = None
    clip: str | None = None
    digest: str
    start: float
    end: float


@dataclass(frozen=True)
class SavedSet(StoredSet):
    """A set with its examples, in the order in which they were marked."""

    examples: list[SavedExample]


def add_example(folder: Path, set_id: str, source: Playable, start: float, end: float, *, wanted: bool) -> None:
    """Put a passage in a set, and keep its sound."""
    store, side = ExampleStore(folder), side_of(source, start, end)
    if side.end - side.start > _LONGEST_SECONDS:
        raise AudioError(source.name, f"an example may last {_LONGEST_SECONDS // 60} minutes. Choose a part of it.")
    stored = store.set(set_id)
    if (stored.like if wanted else stored.unlike) >= MOST_EXAMPLES:
        raise EarmarkError(f"“{stored.name}” has {MOST_EXAMPLES} such examples, which is the most that a search takes.")
    keep_sound(store, source, side, end=side.end, rate=int(np.clip(source.rate, *PLAYED_RATES)))
    store.put(set_id, StoredExample(side, source.name, wanted))


def saved_set(snapshot: Snapshot, set_id: str) -> SavedSet:
    """The set, as it can be played and searched for now."""
    store = ExampleStore(snapshot.path)
    examples = [_saved(*located) for located in _located(snapshot, store, set_id)]
    return SavedSet(**vars(store.set(set_id)), examples=examples)


def _saved(example: StoredExample, recording: Recording | None) -> SavedExample:
    side, number = example.side, example_id(example.side)
    if recording is None:
        seconds = round(side.end - side.start, 3)
        return SavedExample(
            id=number, wanted=example.wanted, name=example.name, clip=number, digest=number, start=0, end=seconds
        )
    return SavedExample(
        id=number, wanted=example.wanted, name=str(recording.path), recording=recording.id,
        digest=recording.sound_digest.hex(), start=side.start, end=side.end,
    )  # fmt: skip


def set_annotations(snapshot: Snapshot, set_id: str) -> list[Annotation]:
    """The examples as a table names them: by their recordings where possible, and else by the sounds that were kept."""
    store, annotations = ExampleStore(snapshot.path), []
    label = store.set(set_id).name
    for example, recording in _located(snapshot, store, set_id):
        side = example.side
        if recording and fits_a_table(recording):
            place = recording.path, None, side.start, side.end
        else:
            place = store.sound_of(side), None, 0, round(side.end - side.start, 3)
        annotations.append(Annotation(*place, label, wanted=example.wanted))
    return annotations


def _located(snapshot: Snapshot, store: ExampleStore, set_id: str) -> list[tuple[StoredExample, Recording | None]]:
    """Each example, with the recording that holds it if that recording's file is at hand."""
    examples = store.examples(set_id)
    now = recordings_now(snapshot, (example.side for example in examples))
    found = (now.get(example.side) or _retagged(snapshot, store, example.side) for example in examples)
    return [(example, one if one and one.is_current() else None) for example, one in zip(examples, found, strict=True)]


def _retagged(snapshot: Snapshot, store: ExampleStore, side: Side) -> Recording | None:
    """The recording at the example's path, if its bytes have changed but the example's samples have not."""
    for recording in snapshot.recordings_at(side.path) if side.path else ():
        if (key := (recording.sound_digest, side)) not in _verified:
            with suppress(AudioError, soundfile.LibsndfileError):
                kept, rate = soundfile.read(store.sound_of(side))
                now = kept_samples(recording_source(snapshot, recording.id), side.start, side.end, rate)
                _verified[key] = len(now) == len(kept) and np.allclose(now, kept, atol=_SAME_SAMPLE)
        if _verified.get(key):
            return recording
    return None


def kept_source(folder: Path, clip: str) -> Playable | None:
    """The sound that was kept of the example with that id, if there is one."""
    if not re.fullmatch("[0-9a-f]{32}", clip) or not (path := ExampleStore(folder).sound_with(clip)).exists():
        return None
    try:
        facts = soundfile.info(path)
    except soundfile.LibsndfileError:
        raise AudioError(str(path), "this example's sound is damaged. Restore it, or remove the example.") from None
    return Playable(
        name="A saved example",
        path=path,
        seconds=facts.duration,
        rate=facts.samplerate,
        channels=1,
        digest=bytes.fromhex(clip),
        power=lambda frames: power_of(Decoder(path))[frames],
    )
