"""One sound track through all the links of a file, as pieces on one timeline."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import av
import numpy as np
from av.audio.frame import format_dtypes

from earmark.audio import Facts
from earmark.audio.ffmpeg import LinkReader, Position
from earmark.audio.links import Links
from earmark.audio.sources import PIECE_SAMPLES, Gap, Piece, UnreadableError, as_floats, check_limits

_LIVE_PIECE_SECONDS = 0.1
_PAST_THE_END_SECONDS = 1e9


class FfmpegSource:
    """One of a file's `tracks` audio streams, counted from 1: by default the one that FFmpeg prefers in the first link.

    Its time 0 is the first sample, or in a video the first picture. A link that lacks the track is a gap in it.
    `tracks` grows if a later link has more.
    """

    facts: Facts
    stated_seconds = 0.0

    def __init__(self, links: Links, warnings: list[str], track: int | None = None) -> None:
        self._links, self._warnings = links, warnings
        self.track, self.tracks = track, 1

    def share_read(self) -> float:
        return self._links.share_read

    def pieces(self, begin_seconds: int) -> Generator[Piece | Gap, None, None]:
        """Frames are gathered in FFmpeg's own queue, since a NumPy call for each would cost as much as decoding it."""
        queue, size = av.AudioFifo(), 0
        with closing(self._frames(begin_seconds)) as frames:
            for frame, gap_seconds in frames:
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
                size = round(_LIVE_PIECE_SECONDS * rate) if self._links.live else PIECE_SAMPLES
                if missing > 0:
                    yield Gap(missing, rate, channels)
                queue.write(frame)
                if missing < 0:
                    queue.read(-missing)
        yield from _drain(queue)

    def _frames(self, begin_seconds: int) -> Generator[tuple[av.AudioFrame, float], None, None]:
        """As `LinkReader.frames`. A link that cannot be decoded costs only itself."""
        position, links, found = Position(given_until=begin_seconds), self._links, False
        failures: list[tuple[float, UnreadableError]] = []
        shortfall = None
        while True:
            try:
                for may_jump in (True, False):
                    with closing(LinkReader(links.feed, position, self.track, live=links.live)) as link:
                        self.track = link.track if self.track is None else self.track
                        self.tracks, is_ours = max(self.tracks, link.tracks), link.track == self.track
                        if is_ours and not found:
                            self.facts, self.stated_seconds = link.facts, link.stated_seconds
                        # In a link that lacks the track, another track tells how long the link is.
                        yield from link.frames(position.given_until if is_ours else _PAST_THE_END_SECONDS, may_jump)
                        found |= is_ours
                        if not link.has_overshot:
                            length = links.measure(link.reached)
                            shortfall = shortfall or link.shortfall(length)
                            break
                    links.feed.seek(0)
            except UnreadableError as error:
                failures.append((position.seconds, error))
            if not links.advance():
                break
        if not found:
            raise failures[0][1] if failures else UnreadableError(f"it has no sound track {self.track}")
        self._warn(position, failures)
        self._warnings += filter(None, [shortfall])

    def _warn(self, position: Position, failures: list[tuple[float, UnreadableError]]) -> None:
        if damage := position.damage:
            lost = sum(seconds for _, seconds in damage)
            self._warnings.append(f"it is damaged at {damage[0][0]:.1f} s ({lost:.2f} s of sound are lost in all)")
        if failures:
            at, error = failures[0]
            others = f", as are {len(failures) - 1} more" if len(failures) > 1 else ""
            self._warnings.append(f"the stream that is joined on at {at:.1f} s is left out{others}: {error}")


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
