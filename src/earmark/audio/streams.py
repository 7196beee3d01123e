"""What a file holds besides its sound, and the bit rate of the sound alone."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
from av.stream import Disposition

from earmark.audio import SoundTrack
from earmark.audio.feeds import Feed
from earmark.audio.ffmpeg import open_container

_MOST_PACKETS = 10_000  # about four minutes, over which a variable bit rate has settled


class Streams(NamedTuple):
    bit_rate: float
    """Of the sound's packets, so that tags and pictures do not count. 0 if it is not known."""
    has_video: bool
    has_cover: bool
    tags: dict[str, str]
    """Those of the file and of the sound track, under FFmpeg's names."""


def streams(sound: SoundTrack) -> Streams:
    """A file that FFmpeg does not know is taken to hold sound alone."""
    with Path(sound).open("rb") as file:
        feed, size, seconds = Feed(file, file.name, seekable=True), 0, 0.0
        covers: list[bool] = []
        tags: dict[str, str] = {}
        try:
            with open_container(feed) as container:
                covers = [bool(video.disposition & Disposition.attached_pic) for video in container.streams.video]
                tracks = container.streams.audio[(sound.track or 1) - 1 :][:1]
                tags = container.metadata | (tracks[0].metadata if tracks else {})
                for packet in islice(container.demux(*tracks), _MOST_PACKETS if tracks else 0):
                    if packet.duration and packet.time_base:
                        size, seconds = size + packet.size, seconds + packet.duration * float(packet.time_base)
        except (av.FFmpegError, ValueError):
            pass  # the packets so far still tell the rate
        feed.raise_any()
    return Streams(8 * size / seconds if seconds > 0 else 0.0, not all(covers), any(covers), tags)
