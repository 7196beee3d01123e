"""Reading through FFmpeg, which is given the bytes of one file and can open nothing else."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, Literal, cast

import av
import numpy as np
from av.audio.frame import format_dtypes
from av.stream import Discard, Disposition

from earmark.audio import Facts
from earmark.audio.feeds import Feed
from earmark.audio.headers import WaveKind, ogg_ends
from earmark.audio.sources import PIECE_SAMPLES, Piece, UnreadableError, as_floats, check_limits, tag
from earmark.audio.timeline import (
    BARE_FORMATS,
    RESETTING_FORMATS,
    Bookmark,
    ByteClock,
    Clock,
    Packet,
    bookmarks,
    holds_tag,
)

# A playlist names files and addresses. With no protocol allowed, FFmpeg can open none of them.
_OPTIONS = {"protocol_whitelist": "none", "max_probe_packets": "8", "fflags": "-genpts"}
_LIVE_OPTIONS = {"max_probe_packets": "1", "analyzeduration": "500000"}
_LIVE_PIECE_SECONDS = 0.1
_TAG_ERRORS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_RUN_UP_SECONDS = 1.0  # decoded before the wanted place, because a frame depends on those before it
_MOST_FAILED_READS = 100
_STATED_LENGTHS = frozenset({"aiff", "ape", "caf", "flac", "matroska", "mov", "w64", "wv"})
_SHORTFALL_SECONDS = 0.5
_BOOKMARK_SECONDS = 30
# Before the first frame; in step; after a bad packet; counting packets up to the wanted place; after a seek.
_State = Literal["starting", "steady", "broken", "passing", "landing"]


class FfmpegSource:
    """One of a file's `tracks` audio streams, counted from 1: by default the one that FFmpeg prefers.

    Its time 0 is the first sample, or in a video the first picture.
    """

    def __init__(self, feed: Feed, warnings: list[str], wave: WaveKind | None, track: int | None = None) -> None:
        self._feed, self._warnings = feed, warnings
        options = _OPTIONS | ({} if feed.seekable() else _LIVE_OPTIONS)
        options |= {"ignore_length": "1"} if wave == "overlong" else {}
        inner = "ogg" if wave == "ogg" else None
        try:
            self._container = av.open(cast(Any, feed), "r", format=inner, container_options=options, **_TAG_ERRORS)
        except (av.FFmpegError, ValueError) as error:
            feed.raise_any()
            raise UnreadableError(_cause(error)) from None
        streams = self._container.streams
        sounds = list(streams.audio)
        if not sounds:
            raise UnreadableError("it has no sound track")
        if track is None:
            best = streams.best("audio") or sounds[0]
            track = 1 + [sound.index for sound in sounds].index(best.index)
        if not 1 <= track <= len(sounds):
            raise UnreadableError(f"it has no sound track {track}")
        self.track, self.tracks, stream = track, len(sounds), sounds[track - 1]
        for other in streams:
            other.discard = Discard.default if other is stream else Discard.all
        self._stream, self._tick = stream, float(stream.time_base or 0)
        self._format = self._container.format.name.split(",")[0]
        self._size, self._ogg = self._container.size if feed.seekable() else 0, None
        if self._format == "ogg" and feed.seekable() and not inner:
            with feed.aside() as file:
                self._ogg = ogg_ends(file)
        self._clock = Clock(self._format, (self._container.duration or 0) / av.time_base)
        self._byte_clock = ByteClock(self._format, feed.peek if feed.seekable() else None)
        self._damage: list[tuple[float, float]] = []
        self._failure, self._frame_seconds = "it holds no sound", 0.0

    @cached_property
    def facts(self) -> Facts:
        container, codec = self._container, self._stream.codec_context
        if codec is None:
            raise UnreadableError("its codec is unknown")
        pictures = self._pictures()
        # Ogg keeps its tags on the track. In a video, the track's title is "Stereo" or "English".
        own = {} if pictures else self._stream.metadata
        tags = {key.lower(): text for key, text in chain(own.items(), container.metadata.items())}
        return Facts(
            format=self._format,
            codec=codec.codec.canonical_name,
            bit_rate=codec.bit_rate or (None if pictures else container.bit_rate) or None,
            rate=codec.sample_rate,
            channels=codec.channels,
            title=tag(tags.get("title")),
            artist=tag(tags.get("artist") or tags.get("album_artist") or tags.get("author")),
        )

    def share_read(self) -> float:
        return self._feed.tell() / self._size if self._size else 0.0

    def _pictures(self) -> list[av.VideoStream]:
        return [video for video in self._container.streams.video if not video.disposition & Disposition.attached_pic]

    def pieces(self, begin_seconds: int) -> Generator[Piece, None, None]:
        """Frames are gathered in FFmpeg's own queue, since a NumPy call for each would cost as much as decoding it."""
        queue, size = av.AudioFifo(), 0
        with self._container:
            for frame, gap_seconds in self._frames(begin_seconds):
                frame.pts = None
                if size and not gap_seconds:
                    try:
                        queue.write(frame)
                    except ValueError:  # the rate or the channels have changed
                        pass
                    else:
                        if queue.samples >= size:
                            yield from _drain(queue)
                        continue
                yield from _drain(queue)
                rate, channels = frame.sample_rate, frame.layout.nb_channels
                check_limits(rate, channels)
                queue, missing = av.AudioFifo(), round(gap_seconds * rate)
                size = PIECE_SAMPLES if self._feed.seekable() else round(_LIVE_PIECE_SECONDS * rate)
                for done in range(0, missing, PIECE_SAMPLES):
                    yield Piece(np.zeros((channels, min(missing - done, PIECE_SAMPLES)), np.float32), rate)
                queue.write(frame)
                if missing < 0:
                    queue.read(-missing)
            yield from _drain(queue)
            self._warn()

    def _frames(self, begin_seconds: int) -> Iterator[tuple[av.AudioFrame, float]]:
        """Each frame that reaches past `begin_seconds`, and the silence before it: negative if it starts too soon."""
        clock, tick, decode = self._clock, self._tick, self._stream.codec_context.decode
        bare = self._format in BARE_FORMATS
        lost_ticks, next_bookmark = self._byte_clock.lost_ticks, 0.0
        run_up, given_until = begin_seconds - _RUN_UP_SECONDS, float(begin_seconds)
        state: _State = "starting"
        for packet in self._packets():
            if state == "passing" and clock.now >= next_bookmark:
                next_bookmark = self._leave_bookmark(packet)
            if bare and (lost := lost_ticks(packet)):
                self._lose(lost * tick)
            if state == "passing" and clock.now < run_up and (seconds := self._seconds(packet)):
                clock.now += seconds + (0 if bare or packet.pts is None else clock.gap_before(packet.pts * tick))
                continue
            try:
                frames = decode(packet)
            except av.FFmpegError as error:
                state = self._fail(packet, error, state)
                continue
            for frame in frames:
                if not bare and (pts := frame.pts) is not None:
                    if state != "steady":
                        self._rejoin(pts * tick, state)
                    elif gap := clock.gap_before(pts * tick):
                        self._lose(gap)
                now = clock.now
                clock.now = end = now + frame.samples / frame.sample_rate
                if end > given_until:
                    yield frame, now - given_until
                    given_until = end
                if state == "starting":
                    self._frame_seconds = end - now
                    if run_up > end + _RUN_UP_SECONDS:
                        state = self._jump(run_up)
                        break
                state = "steady"
        if state == "starting":
            raise UnreadableError(self._failure)

    def _seconds(self, packet: Packet) -> float:
        seconds = (packet.duration or 0) * self._tick  # a time base may be too coarse to count frames in
        return self._frame_seconds if abs(seconds - self._frame_seconds) < self._tick else seconds

    def _fail(self, packet: Packet, error: av.FFmpegError, state: _State) -> _State:
        """A packet cannot be decoded. In a stamped format the next good frame tells how much was lost."""
        self._failure, is_tag = _cause(error), holds_tag(bytes(packet))
        takes_time = self._format in BARE_FORMATS and not (is_tag and state == "starting")
        seconds = self._seconds(packet) if takes_time else 0
        if is_tag or state in ("passing", "landing"):  # the first packets after a jump may well fail
            self._clock.now += seconds
        elif packet.size:
            self._lose(seconds)
        return "broken" if state == "steady" else state

    def _rejoin(self, stamp: float, state: _State) -> None:
        """Place the first frame of the file, or the first after a jump or a bad packet."""
        if state == "starting":
            self._clock.now = self._lead_seconds(stamp)
        elif state != "broken":
            self._clock.resume(stamp)
        if gap := self._clock.gap_before(stamp, exactly=True):
            self._lose(gap)

    def _packets(self) -> Iterator[Packet]:
        """Ending with the empty one that flushes the decoder."""
        for _ in range(_MOST_FAILED_READS):
            try:
                yield from self._container.demux(self._stream)
                break
            except av.FFmpegError as error:
                self._failure = _cause(error)
                self._lose(0)
        self._feed.raise_any()

    def _lead_seconds(self, stamp: float) -> float:
        """How long the pictures run before the first sound."""
        starts = [
            float(v.start_time * v.time_base) for v in self._pictures() if v.start_time is not None and v.time_base
        ]
        lead = stamp - starts[0] if starts else 0
        return lead if 0 < lead < 3600 else 0.0

    def _jump(self, seconds: float) -> _State:
        """Seek, if the container's times can be relied on. Otherwise packets are counted, from a bookmark if any."""
        steady = not self._ogg.chained if self._ogg else self._format not in BARE_FORMATS | RESETTING_FORMATS
        with suppress(av.FFmpegError, OverflowError):
            if steady and self._feed.seekable() and self._tick and (stamp := self._clock.stamp_at(seconds)) is not None:
                self._container.seek(int(stamp / self._tick), stream=self._stream)
                return "landing"
            if earlier := [mark for mark in self._bookmarks.copy().values() if mark.seconds < seconds - 1]:
                mark = max(earlier)
                self._container.seek(mark.position, stream=self._stream, unsupported_byte_offset=True)
                self._clock.now = mark.seconds
                self._byte_clock.restore(mark.totals)
        return "passing"

    @cached_property
    def _bookmarks(self) -> dict[int, Bookmark]:
        return bookmarks(self._feed.identity()) if self._format == "mp3" and self._feed.seekable() else {}

    def _leave_bookmark(self, packet: Packet) -> float:
        """Say when the next is due."""
        number = int(self._clock.now // _BOOKMARK_SECONDS)
        if packet.pos is not None and number:
            self._bookmarks.setdefault(number, Bookmark(packet.pos, self._clock.now, self._byte_clock.totals))
        return (number + 1) * _BOOKMARK_SECONDS

    def _lose(self, seconds: float) -> None:
        self._damage.append((self._clock.now, seconds))
        self._clock.now += seconds

    def _warn(self) -> None:
        end = self._clock.now
        inside = [(at, seconds) for at, seconds in self._damage if at + seconds < end]
        if inside:
            lost = sum(seconds for _, seconds in inside)
            self._warnings.append(f"it is damaged at {inside[0][0]:.1f} s ({lost:.2f} s of sound are lost in all)")
        stated = 0.0
        if self._format in _STATED_LENGTHS or self._format == "mp3":
            whole = 0 if self._pictures() else (self._container.duration or 0) / av.time_base
            stated = (self._stream.duration or 0) * self._tick or whole
        if self._format == "mp3":  # only a Xing header promises a length, and FFmpeg guesses one if the file is larger
            promised_bytes = stated * (self.facts.bit_rate or 0) / 8 if self._stream.start_time else 0
            stated = stated if promised_bytes > 1.01 * (self._size or math.inf) else 0
        if stated > end + _SHORTFALL_SECONDS:
            self._warnings.append(f"it ends at {end:.1f} s, though its header promises {stated:.1f} s")
        elif self._ogg and self._ogg.cut_short:
            self._warnings.append(f"it is cut short at {end:.1f} s")


def _drain(queue: av.AudioFifo) -> Iterator[Piece]:
    if (frame := queue.read()) is None:
        return
    kind, channels = format_dtypes.get(frame.format.name, "i8"), frame.layout.nb_channels
    planes: Any = frame.planes
    if frame.format.is_planar:
        samples = np.array([np.frombuffer(plane, kind, frame.samples) for plane in planes[:channels]])
    else:
        samples = np.frombuffer(planes[0], kind, frame.samples * channels).reshape(-1, channels).T
    speakers = tuple(channel.name for channel in frame.layout.channels) if channels > 2 else ()
    yield Piece(as_floats(samples), frame.sample_rate, speakers)


def _cause(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "no audio could be decoded (the file ends inside its header)"
    if isinstance(error, av.InvalidDataError):
        return "no audio could be decoded (it is not in a known format, or it is damaged)"
    return f"no audio could be decoded ({getattr(error, 'strerror', None) or error})"
