"""An example as a search needs it: read from the library where that will do, and otherwise decoded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from earmark.analysis import Analysis
from earmark.clips import Sound, analyse_clip
from earmark.encoders import ENCODER, EncoderSpec
from earmark.encoders.joining import EVENT_SHARE
from earmark.encoders.stored import ClipEncoding
from earmark.features.blocks import STEP_SECONDS
from earmark.library.copies import CLIP
from earmark.library.encoded_sounds import EncodedSound, encoded_vectors
from earmark.library.queries import Example
from earmark.library.stored_sounds import stored_sound, stored_steps
from earmark.passages.encoded_target import EncodedTarget
from earmark.perception.example_vectors import ExampleVectors
from earmark.perception.target import Target
from earmark.storage.recordings import Recording
from earmark.storage.snapshot import Snapshot

LONGEST_CLIP_SECONDS = 3600
_HIGHEST_PLAIN_RATE = 48_000
# An encoder hears a second or more at once. Around a drum hit in a recording, most of that is other sound.
_FULL_SHARE_SECONDS = 1.0


@dataclass(frozen=True)
class HeardExample:
    sound: Sound
    analysis: Analysis | None
    """If it had to be decoded."""
    encoded: EncodedSound | None

    def settled(self) -> Self:
        """Encoded now, so that its samples need not be held."""
        return replace(self, encoded=self.encoded and self.encoded.settled())


def read_example(
    snapshot: Snapshot, example: Example, recording: Recording | None, *, for_copies: bool, encoder: EncoderSpec | None
) -> HeardExample:
    """A range of a recording is taken from the library, where the sound around it has told its background."""
    is_range = example.start is not None or example.end is not None
    stored = stored_sound(snapshot, recording, example) if recording and (is_range or not for_copies) else None
    encoded = None
    if stored and recording:
        if encoder and (table := snapshot.tables(recording.id).get(ENCODER)) is not None:
            first_step = stored_steps(recording, stored.start, stored.end)[0]
            encoded = EncodedSound.of_steps(table, first_step, stored.features)
        must_hear = for_copies or recording.rate > _HIGHEST_PLAIN_RATE  # the library keeps no trace of ultrasound
        if not (must_hear and recording.path.exists()):
            return HeardExample(stored, None, encoded)
    encoding = ClipEncoding(encoder) if encoder and not encoded else None
    sound, analysis = analyse_clip(
        example.clip, example.start, example.end, [CLIP] * for_copies, LONGEST_CLIP_SECONDS, encoding
    )
    if encoding:
        first_step = round((sound.start - (example.start or 0)) / STEP_SECONDS)
        encoded = EncodedSound.of_steps(encoding, first_step, sound.features)
    return HeardExample(stored or sound, analysis, encoded)


def encoded_target(
    snapshot: Snapshot, target: Target, sounds: Sequence[EncodedSound | None], share: float | None
) -> EncodedTarget | None:
    """`sounds` are the target's examples, then its counter-examples. `share` is the user's choice, if there is one."""
    if (found := encoded_vectors(snapshot, sounds)) is None:
        return None
    vectors, trust = found
    if share is None:
        share = EVENT_SHARE * trust * min(target.steps * STEP_SECONDS / _FULL_SHARE_SECONDS, 1)
    return EncodedTarget(target.vectors, ExampleVectors(*np.split(vectors, [len(target.like)])), share)
