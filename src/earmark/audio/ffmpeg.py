"""Decoding one link of a file with FFmpeg, which is given those bytes and can open nothing else."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Literal, cast

import av
from av.stream import Discard, Disposition

from earmark.audio import Facts
from earmark.audio.feeds import Feed, identity
from earmark.audio.headers import is_ogg_cut_short, wave_kind
from earmark.audio.sources import UnreadableError, tag
from earmark.audio.timeline import (
    BARE_FORMATS,
    RESETTING_FORMATS,
    Bookmark,
    ByteClock,
    Clock,
    Packet,
    adts_seconds,
    bookmarks,
    holds_tag,
    restamped_page,
)

# A playlist names files and addresses. With no protocol allowed, FFmpeg can open none of them.
_OPTIONS = {"protocol_whitelist": "none", "max_probe_packets": "8", "fflags": "-genpts"}
_LIVE_OPTIONS = {"max_probe_packets": "1", "analyzeduration": "500000"}
_TAG_ERRORS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_RUN_UP_SECONDS = 1.0  # decoded before the wanted place, because a frame depends on those before it
_MOST_FAILED_READS = 100
_STATED_LENGTHS = frozenset({"aiff", "ape", "caf", "flac", "matroska", "mov", "w64", "wv"})
_SHORTFALL_SECONDS = 0.5
_LONGEST_LEAD_SECONDS = 3600
_UNREAD_SHARE, _UNREAD_BYTES = 0.1, 1 << 16  # less than either may be an index or padding
_UNREAD_FRAME_BYTES = 8192  # a bare stream has no index, and may end with part of a frame
_BOOKMARK_SECONDS = 30
# Before the first frame; in step; after a bad packet; counting packets up to the wanted place; after a seek.
_State = Literal["starting", "steady", "broken", "passing", "landing"]


@dataclass
class Position:
    """How far a sound track has come. Each link of a file goes on from where the one before it ended."""

    given_until: float
    """The end of the last frame that was given, or the first second that is wanted."""
    seconds: float = 0.0
    """The end of the last link."""
    stamp: float | None = None
    """The same on a transport stream's own clock, which may run on in the next link."""
    damage: list[tuple[float, float]] = field(default_factory=list)
    """Where sound was lost, and how many seconds."""


def open_container(feed: Feed, inner: str | None = None, **options: str) -> Any:
    """`inner` names the format, where FFmpeg would guess wrongly."""
    return av.open(cast(Any, feed), "r", format=inner, container_options=_OPTIONS | options, **_TAG_ERRORS)


class LinkReader:
    """One of a link's `tracks` audio streams, counted from 1: `track` if it has that, else the one FFmpeg prefers."""

    def __init__(self, feed: Feed, position: Position, track: int | None, *, live: bool) -> None:
        self._feed, self._position, self._offset = feed, position, position.seconds
        wave = None
        if feed.seekable():
            with feed.aside() as file:
                wave = wave_kind(file)
        options = (_LIVE_OPTIONS if live else {}) | ({"ignore_length": "1"} if wave == "overlong" else {})
        inner = "ogg" if wave == "ogg" else None
        try:
            self._container = open_container(feed, inner, **options)
        except (av.FFmpegError, ValueError) as error:
            feed.raise_any()
            raise UnreadableError(_cause(error)) from None
        feed.raise_any()
        streams = self._container.streams
        sounds = list(streams.audio)
        if not sounds:
            raise UnreadableError("it has no sound track")
        if track is None or not 1 <= track <= len(sounds):
            best = streams.best("audio") or sounds[0]
            track = 1 + [sound.index for sound in sounds].index(best.index)
        self.track, self.tracks, stream = track, len(sounds), sounds[track - 1]
        for other in streams:
            other.discard = Discard.default if other is stream else Discard.all
        self._stream, self._tick = stream, float(stream.time_base or 0)
        self._format = self._container.format.name.split(",")[0]
        self._is_ogg_file = self._format == "ogg" and feed.seekable() and not inner
        # Matroska states no length for a stream. If one has a length, FFmpeg has guessed them all from the bit rate.
        is_guessed = self._format == "matroska" and stream.duration is not None
        self.stated_seconds = 0 if is_guessed else max(self._container.duration or 0, 0) / av.time_base
        self._clock = Clock(self._format, self.stated_seconds, live=live)
        self._clock.now = self._offset
        self._byte_clock = ByteClock(self._format, feed.peek if feed.seekable() else None)
        self._has_landed_in_ogg = False
        self._damage: list[tuple[float, float]] = []
        self._failure, self._frame_seconds = "it holds no sound", 0.0
        self.reached: int | None = None
        """How far into the link's bytes there was sound."""
        self.has_overshot = False
        """Whether packets were counted on into bytes of another kind, so that only decoding can tell where it ends."""

    def close(self) -> None:
        self._container.close()

    @property
    def _codec(self) -> av.AudioCodecContext:
        if self._stream.codec_context is None:
            raise UnreadableError("its codec is unknown to the FFmpeg inside PyAV")
        return cast(av.AudioCodecContext, self._stream.codec_context)

    @cached_property
    def facts(self) -> Facts:
        container, codec = self._container, self._codec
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

    def _pictures(self) -> list[av.VideoStream]:
        return [video for video in self._container.streams.video if not video.disposition & Disposition.attached_pic]

    def frames(self, begin_seconds: float, may_jump: bool) -> Iterator[tuple[av.AudioFrame, float]]:
        """Each frame that reaches past `begin_seconds`, and the silence before it: negative if it starts too soon."""
        clock, tick, decode, position = self._clock, self._tick, self._codec.decode, self._position
        bare = self._format in BARE_FORMATS
        lost_ticks, next_bookmark = self._byte_clock.lost_ticks, 0.0
        run_up, wanted_from = begin_seconds - _RUN_UP_SECONDS, begin_seconds
        state: _State = "starting"
        stamped_end, end, has_failed = None, 0.0, False
        for packet in self._packets():
            if state == "passing" and clock.now >= next_bookmark:
                next_bookmark = self._leave_bookmark(packet)
            if bare and (lost := lost_ticks(packet)):
                self._lose(lost * tick)
            if state == "passing" and clock.now < run_up and (seconds := self._seconds(packet)):
                clock.now += seconds + (0 if bare or packet.pts is None else clock.gap_before(packet.pts * tick))
                self._reach(packet)
                continue
            try:
                frames = decode(packet)
            except av.FFmpegError as error:
                state, has_failed = self._fail(packet, error, state), True
                continue
            for frame in frames:
                self._reach(packet)
                seconds, stamped_end = frame.samples / frame.sample_rate, None
                if not bare and (pts := frame.pts) is not None:
                    stamped_end = pts * tick + seconds
                    if state != "steady":
                        self._rejoin(pts * tick, state)
                    elif gap := clock.gap_before(pts * tick):
                        self._lose(gap)
                now = clock.now
                clock.now = end = now + seconds
                if end > wanted_from:
                    yield frame, now - position.given_until
                    wanted_from = position.given_until = end
                if state == "starting":
                    self._frame_seconds = seconds
                    if may_jump and run_up > end + _RUN_UP_SECONDS and (jumped := self._jump(run_up)):
                        state, stamped_end = jumped, None
                        break
                state = "steady"
        if state == "starting":
            raise UnreadableError(self._failure)
        if bare and state != "passing":
            clock.now = end  # what follows the last frame is not this link's sound
        elif bare and self._feed.seekable() and (has_failed or self._damage):
            self.has_overshot = True
            return
        position.damage += [(at, lost) for at, lost in self._damage if at + lost < clock.now]
        # A link ends where its last timestamp says, so that the next begins at the same time after a seek as without.
        clock.resume(stamped_end)
        if state == "landing":
            clock.now = self._offset + self.stated_seconds
        position.seconds = clock.now
        position.stamp = clock.stamp_at(clock.now) if self._format == "mpegts" else None

    def _reach(self, packet: Packet) -> None:
        if (at := packet.pos) is not None:
            at += self._byte_clock.dropped_bytes
            self.reached = at + (1 if self._format == "flac" else packet.size)  # FLAC's last packet may take in junk

    def _seconds(self, packet: Packet) -> float:
        if self._format == "aac" and (stated := adts_seconds(packet)):
            return stated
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
        runs_on = state == "starting" and self._position.stamp is not None
        if runs_on:
            self._clock.gap_before(self._position.stamp)  # the first stamp that a clock sees sets its origin
        elif state == "starting":
            self._clock.now = self._offset + self._lead_seconds(stamp)
        elif state != "broken":
            self._clock.resume(stamp)
        if gap := self._clock.gap_before(stamp, exactly=not runs_on):
            self._lose(gap)

    def _packets(self) -> Iterator[Packet]:
        """Ending with the empty one that flushes the decoder."""
        for _ in range(_MOST_FAILED_READS):
            try:
                packets = self._container.demux(self._stream)
                for packet in packets:
                    if self._has_landed_in_ogg:
                        self._has_landed_in_ogg = False
                        yield from restamped_page(packet, packets)
                    else:
                        yield packet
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
        return lead if 0 < lead < max(self.stated_seconds, _LONGEST_LEAD_SECONDS) else 0.0

    def _jump(self, seconds: float) -> _State | None:
        """Seek, if the container's times can be relied on. Otherwise packets are counted, from a bookmark if any.

        None if it is as quick to decode on. A seek stops short of the last frames, since they tell where the link ends.
        """
        if self._format == "loas":  # its rate may change, and only decoding shows that
            return None
        steady = self._feed.seekable() and self._tick and self._format not in BARE_FORMATS | RESETTING_FORMATS
        if steady and self.stated_seconds:
            seconds = min(seconds, self._offset + self.stated_seconds - 2 * _RUN_UP_SECONDS)
            if seconds < self._clock.now + _RUN_UP_SECONDS:
                return None
        with suppress(av.FFmpegError, OverflowError):
            if steady and (stamp := self._clock.stamp_at(seconds)) is not None:
                self._container.seek(int(stamp / self._tick), stream=self._stream)
                self._has_landed_in_ogg = self._format == "ogg"
                return "landing"
            if earlier := [mark for mark in self._bookmarks.copy().values() if mark.seconds < seconds - 1]:
                mark = max(earlier)
                self._container.seek(mark.position, stream=self._stream, unsupported_byte_offset=True)
                self._clock.now = mark.seconds
                self._byte_clock.restore(mark.totals)
        return "passing"

    @cached_property
    def _bookmarks(self) -> dict[int, Bookmark]:
        return bookmarks(identity(self._feed.file)) if self._format == "mp3" and self._feed.seekable() else {}

    def _leave_bookmark(self, packet: Packet) -> float:
        """Say when the next is due."""
        number = int(self._clock.now // _BOOKMARK_SECONDS)
        if packet.pos is not None and number:
            self._bookmarks.setdefault(number, Bookmark(packet.pos, self._clock.now, self._byte_clock.totals))
        return (number + 1) * _BOOKMARK_SECONDS

    def _lose(self, seconds: float) -> None:
        self._damage.append((self._clock.now, seconds))
        self._clock.now += seconds

    def shortfall(self, length: int) -> str | None:
        """After the last frame: a warning if the link, of `length` bytes, gave less sound than it should."""
        end = self._clock.now
        stated = 0.0
        if self._format in _STATED_LENGTHS or self._format == "mp3":
            whole = 0 if self._pictures() else (self._container.duration or 0) / av.time_base
            stated = (self._stream.duration or 0) * self._tick or whole
        if self._format == "mp3":  # only a Xing header promises a length, and FFmpeg guesses one if the file is larger
            promised_bytes = stated * (self.facts.bit_rate or 0) / 8 if self._stream.start_time else 0
            stated = stated if self._feed.seekable() and promised_bytes > 1.01 * (self._container.size or 0) else 0
        if (stated := self._offset + stated) > end + _SHORTFALL_SECONDS:
            return f"it ends at {end:.1f} s, though its header promises {stated:.1f} s"
        if self._is_ogg_file and is_ogg_cut_short(self._feed.file, length):
            return f"it is cut short at {end:.1f} s"
        return self._unread(length)

    def _unread(self, length: int) -> str | None:
        """A warning if the sound ended well before the bytes did."""
        interleaved = self._format in RESETTING_FORMATS and self.tracks == 1
        if self.reached is None or not (interleaved or len(self._container.streams) == 1):
            return None  # the rest may belong to other streams
        unread = length - self.reached
        if unread < (
            _UNREAD_FRAME_BYTES if self._format in BARE_FORMATS else max(_UNREAD_BYTES, _UNREAD_SHARE * length)
        ):
            return None
        if self._feed.seekable():
            rest = self._feed.peek(self.reached, min(unread, _UNREAD_BYTES))
            if holds_tag(rest) or (unread < _UNREAD_BYTES and not any(rest)):
                return None
        return f"no sound could be decoded from the {unread // 1000:,} kB after {self._clock.now:.1f} s"


def _cause(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "no audio could be decoded (the file ends inside its header)"
    if isinstance(error, av.InvalidDataError):
        return "no audio could be decoded (it is not in a known format, or it is damaged)"
    return f"no audio could be decoded ({getattr(error, 'strerror', None) or error})"
