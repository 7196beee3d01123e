"""Reading a clip for comparison. `search`, `compare` and `train` all read it this way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from earmark.analysis import FRAMES, VOICE, WINDOWS, Analysis, Extractor, analyse
from earmark.arrays import Arrays, Floats
from earmark.audio import RATE, Clip
from earmark.audio.decoder import Decoder
from earmark.audio.taps import Listener
from earmark.cores import while_decoding
from earmark.errors import AudioError, InaudibleClipError, SilentClipError
from earmark.features.audibility import is_treble_silent, out_of_hearing
from earmark.features.blocks import HOP_SECONDS
from earmark.features.stored import decoded
from earmark.features.stretches import Stretches, is_silent
from earmark.perception.speech import heard_part

_AUDIBILITY = Extractor("audibility", 1, "earmark.features.audibility")


@dataclass(frozen=True)
class Sound:
    """A clip's features, less the quiet at its ends."""

    name: str
    start: float
    """Where the features begin, in seconds of the file."""
    features: Stretches

    @classmethod
    def of(cls, name: str, start: float, whole: Stretches) -> "Sound":
        """From the features of all of a clip that begins at `start`."""
        skipped_frames, features = heard_part(whole)
        return cls(name, start + skipped_frames * HOP_SECONDS, features)

    @property
    def end(self) -> float:
        """Where the features end, in seconds of the file."""
        return self.start + int(self.features.lengths[0]) * HOP_SECONDS


def read_sound(clip: Clip, start: float | None = None, end: float | None = None) -> Sound:
    """The clip, or its seconds from `start` to `end`."""
    return analyse_clip(clip, start, end)[0]


def analyse_clip(
    clip: Clip,
    start: float | None,
    end: float | None,
    more: Sequence[Extractor] = (),
    longest_seconds: float = math.inf,
    listener: Listener | None = None,
) -> tuple[Sound, Analysis]:
    """As `read_sound`, with the tables of `more` extractors from the same pass, which a `listener` hears too."""
    decoder = Decoder(clip, start=start, end=end, treble=True)
    decoder.set_listener(listener)
    extractors = (FRAMES, VOICE, WINDOWS, _AUDIBILITY, *more)
    analysis = analyse(_limited(decoder, longest_seconds), extractors, decoder.treble, spread=while_decoding)
    _check_heard(decoder.name, analysis.tables)
    return Sound.of(decoder.name, start or 0, Stretches.whole(analysis.tables)), analysis


def _limited(decoder: Decoder, longest_seconds: float) -> Iterator[Floats]:
    samples = 0
    for chunk in decoder:
        if (samples := samples + len(chunk)) > longest_seconds * RATE:
            raise AudioError(
                decoder.name,
                "a clip may be an hour long in a search for similar passages."
                " Choose a part with --start and --end, or look for its copies with --same.",
            )
        yield chunk


def _check_heard(name: str, tables: Arrays) -> None:
    if is_silent(decoded(tables["frames"], "energy")) and is_treble_silent(tables["ranges"]):
        raise SilentClipError(name, "the clip is silent, so nothing sounds like it")
    if where := out_of_hearing(tables["ranges"]):
        way = "Slow it and the recordings down" if "above" in where else "Speed it and the recordings up"
        raise InaudibleClipError(name, f"what stands out in it lies {where}, where earmark hears nothing. {way} alike.")
