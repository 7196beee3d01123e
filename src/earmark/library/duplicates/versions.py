"""Compare recordings of a library with each other, from their files where those are as they were indexed."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from earmark.arrays import Array, Floats
from earmark.audio.decoder import Decoder
from earmark.audio.streams import Streams, streams
from earmark.copies.duplicates.alignment import Alignment, StoredSound, align, moving_sum
from earmark.copies.duplicates.differences import Differences, compare
from earmark.copies.duplicates.keeper import Encoding, Verdict, coarser, verdict
from earmark.copies.duplicates.relations import Overlap, overlap
from earmark.copies.duplicates.spectra import FRAME_RATE, Spectra, from_frames, measure
from earmark.copies.duplicates.waveforms import Agreement, agreement
from earmark.cores import cached_property
from earmark.errors import AudioError
from earmark.features.blocks import HOP_SECONDS
from earmark.storage.mappings import release_rows
from earmark.storage.recordings import Recording

_EXCERPT_FRAMES = 301  # of the waveforms are compared: 6 s, which gives coherence to a few percent
_SAME_PITCH = 0.001  # an 80th of a band, which is not worth measuring again for
_HIGHEST_RATE = 48_000  # no lossy codec keeps more
# A short sound's peaks cannot tell a copy from another strike of the same drum, so its waveform must agree too. Coding
# leaves a residual under the first level. Between lossless files only noise can explain one over the second.
_CODED_RESIDUAL_DB, _LOSSLESS_RESIDUAL_DB = -10.0, -25.0
_NOISE_ERROR_DB = 6.0  # by which the noise may be underestimated
_SHORT_SECONDS = 4.0  # strikes of a cymbal share any number of partials, and ring for about this long


class Version:
    """A recording, with what is measured of it on demand."""

    def __init__(self, recording: Recording, frames: Array, peaks: Array) -> None:
        self.recording, self.frames, self._peaks = recording, frames, peaks
        self.seconds = recording.gaps.stored(recording.seconds)
        self.trouble: str | None = None
        """Why its file cannot be judged, if it cannot."""
        self._measured: tuple[float, Spectra] | None = None
        self.check()

    def check(self) -> None:
        if not self.recording.is_current():
            self.trouble = "has changed since it was indexed" if self.recording.path.exists() else "is missing"

    @cached_property
    def stored(self) -> StoredSound:
        return StoredSound(self._peaks, len(self.frames))

    @cached_property
    def streams(self) -> Streams:
        with suppress(OSError):
            return streams(self.recording.sound)
        self.trouble = "cannot be read"
        return Streams(0.0, has_video=False, has_cover=False, tags={})

    @property
    def encoding(self) -> Encoding:
        one, bits = self.recording, self._measured[1].bits if self._measured else 16
        return Encoding(one.codec, self.streams.bit_rate or one.bit_rate or 0, one.rate, one.channels, bits)

    def spectra(self, pitch: float | None = None) -> Spectra | None:
        """Of its file, with the frequencies divided by `pitch`: by default as last time. None if it has `trouble`."""
        pitch = pitch or self.pitch
        if not self.trouble and not (self._measured and abs(self.pitch / pitch - 1) < _SAME_PITCH):
            rate = math.ceil(self.recording.rate / FRAME_RATE) * FRAME_RATE
            try:
                chunks = Decoder(self.recording.sound, rate=rate, shorten_gaps=True).in_channels(2)
                self._measured = pitch, measure(chunks, rate, pitch)
            except AudioError:
                self.trouble = "cannot be read"
            if self._measured and abs(len(self._measured[1].levels) - len(self.frames)) > 2:
                self.trouble = "no longer decodes as it did when it was indexed"
        return self._measured[1] if self._measured and not self.trouble else None

    @property
    def pitch(self) -> float:
        """By which its frequencies were divided."""
        return self._measured[0] if self._measured else 1.0

    def excerpt(self, start: float, end: float, rate: int, channels: int) -> Floats:
        """Between these seconds of its tables."""
        start, end = map(self.recording.gaps.played, (max(start, 0), end))
        return np.concatenate(
            list(Decoder(self.recording.sound, start=start, end=end, rate=rate).in_channels(channels))
        )

    def forget(self) -> None:
        """Let go of what grows with its length."""
        self._measured = None
        vars(self).pop("stored", None)
        for rows in (self.frames, self._peaks):
            release_rows(rows)


@dataclass(frozen=True)
class Assessment:
    """Of a version against a reference."""

    comparison: Differences
    overlap: Overlap
    verdict: Verdict | None
    """None unless both files were read."""
    encodings: tuple[Encoding, Encoding] | None


def judge(version: Version, reference: Version) -> Assessment | None:
    """None if the two are not duplicates."""
    if not (alignment := align(version.stored, reference.stored)):
        return None
    waveforms = cache(partial(_waveforms, version, reference, alignment))
    if not alignment.is_beyond_doubt:
        if version.trouble or reference.trouble:
            if not alignment.is_convincing:
                return None
        elif not (same := waveforms()) or same.residual_db > _CODED_RESIDUAL_DB:
            return None
        elif same.residual_db < _LOSSLESS_RESIDUAL_DB:
            alignment = replace(alignment, is_beyond_doubt=True)
    theirs = None if version.trouble else reference.spectra()
    ours = theirs and version.spectra(reference.pitch * alignment.pitch)
    if not ours or not theirs:
        comparison = compare(from_frames(version.frames), from_frames(reference.frames), alignment)
        found = overlap(comparison, reference.seconds)
        return Assessment(comparison, found, None, None) if found else None
    encodings = version.encoding, reference.encoding
    comparison = compare(ours, theirs, alignment, coarser(encodings), min(one.capacity for one in encodings))
    if not (found := overlap(comparison, reference.seconds)):
        return None
    if not alignment.is_beyond_doubt or min(version.seconds, reference.seconds) < _SHORT_SECONDS:
        noise_db = max(comparison.own.noise_db, comparison.reference.noise_db) + _NOISE_ERROR_DB
        most_db = _LOSSLESS_RESIDUAL_DB if all(one.is_lossless for one in encodings) else _CODED_RESIDUAL_DB
        if not (same := waveforms()) or same.residual_db > max(most_db, noise_db):
            if not alignment.is_beyond_doubt:
                return None
            found = found._replace(relation="overlaps")
    return Assessment(comparison, found, verdict(comparison, encodings, waveforms), encodings)


def _waveforms(version: Version, reference: Version, alignment: Alignment) -> Agreement | None:
    """Of the stretch with most matching peaks. None at another speed, where the samples cannot be compared."""
    if alignment.tempo != 1 or alignment.pitch != 1:
        return None
    peaks = np.bincount(version.stored.peak_frames, minlength=len(alignment.matched)) * alignment.matched
    middle = int(moving_sum(peaks, _EXCERPT_FRAMES).argmax())
    anchor = int((matched := np.flatnonzero(alignment.matched))[np.abs(matched - middle).argmin()])
    later = (alignment.places[anchor] - anchor) * HOP_SECONDS
    start = max((middle - _EXCERPT_FRAMES / 2) * HOP_SECONDS, -later, 0)
    end = min((middle + _EXCERPT_FRAMES / 2) * HOP_SECONDS, version.seconds, reference.seconds - later)
    rate = min(version.recording.rate, reference.recording.rate, _HIGHEST_RATE)
    channels = min(version.recording.channels, reference.recording.channels, 2)
    try:
        ours = version.excerpt(start, end, rate, channels)
        return agreement(ours, reference.excerpt(start + later, end + later, rate, channels), rate)
    except AudioError:
        return None
