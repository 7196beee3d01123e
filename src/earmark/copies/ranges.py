"""A copy as results report it: the range that two sounds share."""

from dataclasses import dataclass

from earmark.copies.scanner import Copy


@dataclass(frozen=True, kw_only=True)
class SharedRange:
    """Seconds of two sounds, A and B, that are the same recorded sound."""

    a_start: float
    a_end: float
    b_start: float
    b_end: float
    offset: float
    """How much later the range starts in B."""
    tempo: float
    """Seconds of B for each second of A."""
    pitch: float
    """The semitones by which A is higher."""


def shared_range(copy: Copy) -> SharedRange:
    """A copy with its clip as A and its recording as B. Times are rounded to the millisecond of the stored peaks."""
    return SharedRange(
        a_start=round(copy.clip_start, 3),
        a_end=round(copy.clip_end, 3),
        b_start=round(copy.start, 3),
        b_end=round(copy.end, 3),
        offset=round(copy.start - copy.clip_start, 3) + 0.0,  # adding zero turns -0.0 into 0.0
        tempo=round(copy.tempo, 4),
        pitch=round(copy.pitch, 2) + 0.0,
    )
