"""A clip in, chunks of samples out, in flat memory. No header's length is believed: sound ends where decoding does."""

import io
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from numbers import Real
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np
import soxr

from earmark.arrays import Floats
from earmark.audio import RATE, Clip, Facts, SoundTrack
from earmark.audio.downmix import Downmix, spread
from earmark.audio.gaps import seconds_to_leave_out
from earmark.audio.headers import wave_kind
from earmark.audio.links import Links
from earmark.audio.signatures import HEAD_BYTES, NOT_READ_SUFFIXES, kind_not_read, suffix_of
from earmark.audio.sources import PIECE_SAMPLES, ArraySource, Gap, Piece, SndfileSource, Source, UnreadableError
from earmark.audio.taps import Listener, Tap
from earmark.audio.treble import Treble
from earmark.errors import AudioError, nonempty

if TYPE_CHECKING:
    from earmark.audio.chain import FfmpegSource

_LARGEST_SAMPLE = 1e6  # floats are sometimes scaled as 16-bit integers; far beyond that, they are not sound
_FILTER_SECONDS = 0.25  # the resampler has forgotten where it began by then
_MARGIN_SAMPLES = 100  # at the lower rate: half the length of the resampler's filter
_PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat|\[playlist\]|v=0\s|<\?xml|<MPD|<asx|https?://)", re.I)


def clip_name(clip: Clip) -> str:
    """What results and messages call `clip`."""
    if isinstance(clip, str | os.PathLike):
        return nonempty(clip)
    name = getattr(clip, "name", None)
    return name if isinstance(name, str) else "<samples>" if isinstance(clip, tuple) else "<stream>"


class Decoder:
    """The sound of `clip` from `start` to `end` seconds, as chunks of mono samples at `rate` (None: the clip's own).

    Chunks are finite, writable and never empty, and there is at least one, or an `AudioError`. `facts` is set by the
    first chunk, and `warnings` is complete after the last. A file that can seek is read from its beginning.
    A gap in a file's timestamps is silence. With `shorten_gaps`, most of a long one is left out, as `gaps` then tells.
    `alive` is called while a large file is searched or passed over, which may take long and gives no chunk.
    With `treble`, the attribute of that name measures what resampling removes, for one pass over the chunks.
    """

    facts: Facts

    def __init__(
        self,
        clip: Clip,
        *,
        start: float | None = None,
        end: float | None = None,
        rate: int | None = RATE,
        treble: bool = False,
        shorten_gaps: bool = False,
        alive: Callable[[], None] = lambda: None,
    ) -> None:
        self.name = clip_name(clip)
        self.warnings: list[str] = []
        self._clip, self._rate = clip, rate
        self._asked_track = clip.track if isinstance(clip, SoundTrack) else None
        self._ffmpeg_source: FfmpegSource | None = None
        self._shorten_gaps, self._alive = shorten_gaps, alive
        self._cuts: list[tuple[float, float]] = []
        self.left_out_seconds = 0.0
        """Of the gaps so far."""
        self._start, self._end = start or 0, math.inf if end is None else end
        if not isinstance(self._start, Real) or not isinstance(self._end, Real):
            raise AudioError(self.name, "start and end must be numbers of seconds")
        if not 0 <= self._start < self._end:
            raise AudioError(self.name, f"there is no sound from {self._start:g} s to {self._end:g} s")
        # A whole second is a whole sample at every rate, so the samples are those that decoding from 0 would give.
        self._begin: int = max(math.floor(min(self._start, 1e9) - _FILTER_SECONDS), 0)
        self.treble: Treble | None = Treble(self._start - self._begin) if treble else None
        self._tap: Tap | None = None

    def set_listener(self, listener: Listener | None) -> None:
        """It is given the same sound at its own rate, during the next pass over the chunks."""
        self._tap = Tap(listener, self._start - self._begin, self._end - self._begin) if listener else None

    def __iter__(self) -> Iterator[Floats]:
        downmix = Downmix()

        def mix(piece: Piece) -> Floats:
            mono = downmix(piece)
            if self.treble:
                self.treble.feed(mono, piece.rate)
            if self._tap:
                self._tap.feed(mono, piece.rate)
            return mono

        return self._chunks(mix)

    def in_channels(self, count: int | None = None) -> Iterator[Floats]:
        """For listening: chunks of shape (length, count), by default with the clip's own channels."""
        return self._chunks(lambda piece: spread(piece, count or self.facts.channels))

    @property
    def track(self) -> int:
        """The sound track that is decoded, once the file's header is read."""
        return (self._ffmpeg_source.track if self._ffmpeg_source else None) or 1

    @property
    def tracks(self) -> int:
        """How many sound tracks the file has shown so far. A broadcast may gain one after its header."""
        return self._ffmpeg_source.tracks if self._ffmpeg_source else 1

    @property
    def stated_seconds(self) -> float:
        """After the first chunk, the length that the header claims, or 0."""
        return self._source.stated_seconds

    @property
    def gaps(self) -> str:
        """After the last chunk, what `shorten_gaps` has left out, as `Gaps.from_json` reads it."""
        return json.dumps(self._cuts)

    @property
    def share_read(self) -> float:
        """Between chunks, roughly how much of the clip lies behind."""
        return min(self._source.share_read(), 1.0)

    def _chunks(self, mix: Callable[[Piece], Floats]) -> Iterator[Floats]:
        begin = self._begin
        self.warnings.clear()
        self._cuts, self.left_out_seconds = [], 0.0
        at, given = 0, False
        try:
            with ExitStack() as stack:
                for chunk in self._resampled(map(self._cleaned, self._pieces(stack, begin)), mix):
                    rate = self._rate or self.facts.rate
                    first, last = (
                        round(min(time, 1e9) * rate) - begin * rate - at for time in (self._start, self._end)
                    )
                    at += len(chunk)
                    if len(wanted := chunk[max(first, 0) : max(last, 0)]):
                        given = True
                        yield wanted
                    if last <= len(chunk):
                        break
        except UnreadableError as error:
            raise AudioError(self.name, str(error)) from None
        except OSError as error:
            raise AudioError(self.name, f"it cannot be read ({error.strerror or error})") from error
        if not given:
            raise AudioError(self.name, f"it has no sound at {self._start:g} s" if self._start else "it holds no sound")
        if self._tap:
            self._tap.flush()

    def _pieces(self, stack: ExitStack, begin: int) -> Iterator[Piece]:
        clip = self._clip
        if isinstance(clip, tuple):
            return self._started(ArraySource(clip), stack, begin)
        is_path = isinstance(clip, str | os.PathLike)
        if not is_path and (not hasattr(clip, "read") or isinstance(clip, io.TextIOBase)):
            raise UnreadableError("a clip must be a path, a binary file, or (samples, rate)")
        file = stack.enter_context(_open(self.name)) if is_path else cast(BinaryIO, clip)
        if not (hasattr(file, "seekable") and file.seekable()):
            return self._started(self._ffmpeg(file, seekable=False), stack, begin)
        if not file.seek(0, os.SEEK_END):
            raise UnreadableError("the file is empty")
        file.seek(0)
        if kind := kind_not_read(head := file.read(HEAD_BYTES)):
            raise _not_read(kind)
        wave = wave_kind(file)
        if wave == "cut short":
            self.warnings.append("it ends before its header says that it does")
        sndfile = partial(SndfileSource, file, self.warnings, by_descriptor=is_path)
        if wave == "plain" and self._asked_track in (None, 1):
            with suppress(UnreadableError):
                return self._started(sndfile(), stack, begin)
        try:
            return self._started(self._ffmpeg(file, seekable=True), stack, begin)
        except UnreadableError:
            if _PLAYLIST.match(head):
                raise UnreadableError("it is a playlist or a page, and what it names is not opened") from None
            if self.tracks == 1 and self._asked_track in (None, 1):  # libsndfile knows nothing of tracks
                with suppress(UnreadableError):
                    return self._started(sndfile(), stack, begin)
            if kind := NOT_READ_SUFFIXES.get(suffix_of(self.name)):
                raise _not_read(kind) from None
            raise

    def _ffmpeg(self, file: BinaryIO, *, seekable: bool) -> Source:
        from earmark.audio.chain import FfmpegSource  # 50 ms that a WAV clip need not wait

        links = Links(file, self.name, self._alive, seekable=seekable)
        self._ffmpeg_source = FfmpegSource(links, self.warnings, self._asked_track)
        return self._ffmpeg_source

    def _started(self, source: Source, stack: ExitStack, begin: int) -> Iterator[Piece]:
        """A source has proved itself when its first piece is out, and that knows the rate better than a header."""
        pieces = self._filled(stack.enter_context(closing(source.pieces(begin))))
        first = next(pieces, None)
        self._source, self.facts = source, source.facts
        if first is None:
            return pieces
        self.facts = replace(source.facts, rate=first.rate, channels=len(first.samples))
        return chain([first], pieces)

    def _filled(self, pieces: Iterable[Piece | Gap]) -> Iterator[Piece]:
        """With silence for each gap."""
        sound_seconds = silence_seconds = 0.0
        for piece in pieces:
            if isinstance(piece, Piece):
                sound_seconds += piece.samples.shape[1] / piece.rate
                yield piece
                continue
            length, rate = piece.length, piece.rate
            excess = seconds_to_leave_out(length / rate, sound_seconds, silence_seconds) if self._shorten_gaps else 0
            if cut := round(excess * rate):
                length -= cut
                self._cuts.append((round(sound_seconds + silence_seconds + length / rate / 2, 3), cut / rate))
                self.left_out_seconds += cut / rate
            silence_seconds += length / rate
            for done in range(0, length, PIECE_SAMPLES):
                yield Piece(np.zeros((piece.channels, min(length - done, PIECE_SAMPLES)), np.float32), rate)

    def _cleaned(self, piece: Piece) -> Piece:
        samples = piece.samples
        if samples.min() >= -_LARGEST_SAMPLE and samples.max() <= _LARGEST_SAMPLE:
            return piece
        if (warning := "some samples are not numbers, and count as silence") not in self.warnings:
            self.warnings.append(warning)
        return replace(piece, samples=np.where(np.abs(samples) <= _LARGEST_SAMPLE, samples, np.float32(0)))

    def _resampled(self, pieces: Iterable[Piece], mix: Callable[[Piece], Floats]) -> Iterator[Floats]:
        """Mixing comes first, so that one channel is resampled and not six."""
        for rate, run in groupby(pieces, lambda piece: piece.rate):
            target = self._rate or self.facts.rate
            if rate == target:
                yield from (np.array(mix(piece), order="C") for piece in run)
            else:
                yield from _resample(map(mix, run), rate, target)


def _not_read(kind: str) -> UnreadableError:
    return UnreadableError(f"it is {kind}, which earmark cannot decode; export it as FLAC or WAV")


def _open(name: str) -> BinaryIO:
    """A named pipe that nobody writes to is empty, and not a wait for ever."""
    if "\0" in name:
        raise UnreadableError("no file can have that name")
    if os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112
        raise UnreadableError("it is a folder. Name the files in it, as in FOLDER/*.wav")
    unblocked = getattr(os, "O_NONBLOCK", 0)
    file = open(os.path.expanduser(name), "rb", 0, opener=lambda path, flags: os.open(path, flags | unblocked))  # noqa: PTH111, SIM115
    if unblocked:
        os.set_blocking(file.fileno(), True)
    return file


def _resample(chunks: Iterator[Floats], rate: int, target: int) -> Iterator[Floats]:
    """With linear phase and no delay. The ends are held at their values, so that a DC offset does not ring there."""
    first = last = next(chunks)
    stream = soxr.ResampleStream(rate, target, first.shape[1] if first.ndim == 2 else 1, quality="HQ")
    step = rate // math.gcd(rate, target)  # the margin is a whole number of samples at both rates
    margin = math.ceil(_MARGIN_SAMPLES * max(rate / target, 1) / step) * step
    taken, given, unwanted = 0, 0, margin * target // rate
    for chunk in chain([np.repeat(first[:1], margin, axis=0), first], chunks):
        taken, last = taken + len(chunk), chunk
        resampled = stream.resample_chunk(np.ascontiguousarray(chunk))
        yield resampled[max(unwanted - given, 0) :]
        given += len(resampled)
    rest = stream.resample_chunk(np.repeat(last[-1:], margin, axis=0), last=True)
    yield rest[max(unwanted - given, 0) : max(round(taken * target / rate), unwanted + 1) - given]


def read(clip: Clip, *, start: float | None = None, end: float | None = None, rate: int = RATE) -> Floats:
    """All of `Decoder(clip, ...)` as one array."""
    return np.concatenate(list(Decoder(clip, start=start, end=end, rate=rate)))
