"""Which of two versions of a recording to keep, and why.

The tests go from what matters most to what matters least, and the first that tells the two apart decides. Each looks at
the sound. What a file says of itself counts only at the end, and only as an upper bound on its quality.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from earmark.copies.duplicates.differences import LEAST_CELLS, Differences, Surplus
from earmark.copies.duplicates.relations import SLACK_SECONDS
from earmark.copies.duplicates.waveforms import Agreement
from earmark.features.blocks import HOP_SECONDS

SAME_SPEED = 0.005
"""Turntables differ by less. Beyond it one of two versions is out of tune, and no file says which."""

_LOSSLESS = ("pcm_s", "pcm_u", "pcm_f", "dsd", "flac", "alac", "ape", "wavpack", "tta", "tak", "mlp", "truehd", "wmalo")
# These fill empty bands with noise of their own, so a starved encode can seem a third wider than its source.
_FILLING_CODECS, _FILLED_CELLS = ("opus", "aac"), 13
# The bit rate at which MP3 sounds about as good, for each bit of these codecs.
_EFFICIENCY = {"opus": 1.6, "aac": 1.3, "vorbis": 1.3, "mp2": 0.75, "ac3": 0.75}
_CLEARLY = 1.15  # times the other's bit rate
# Under this for each channel, and of the other's rate, encoders leave holes.
_STARVED_BITS, _STARVED_SHARE = 72_000, 0.75
_POOR_BITS = 50_000  # for each channel. Under this, an encoder's losses can be heard in nearly any music.
# Where two differ, the one that is louder so much more often has another part over it. Less may be an encoder's slip.
_ADDED_RATIO, _LEAST_ADDED_DB = 3.0, 2.0
# An encoder or clipping may take this much from a version, in all and for each frame that differs. The intact version
# would then seem to have a part added.
_LOST_DB, _LOST_DB_A_FRAME = 40.0, 1.0
_LEAST_CLIPPED_SHARE, _CLIPPED_RATIO = 0.005, 4.0  # of the frames. One in 250 holds a block's peak in any sound.
# Fainter noise may be the recording's own, which a filter took from the other.
_LEAST_NOISE_DB, _NOISIER_DB = -50.0, 6.0
_DROPPED_NOISE_DB = -28.0  # a starved encoder may drop a recording's own hiss, if it is fainter than this
_MUFFLED_HERTZ = 7000.0  # one that ends the spectrum under this may drop any steady sound
_STEREO_SHARE = 0.25  # of the frames must be wider
_LEAST_HOLES, _HOLES_RATIO = 0.002, 4.0
_SAME_SAMPLES_DB, _ROUNDING_DB = -55.0, -68.0  # only the highest bit rates reach the first, and no codec the second
# Times a file's bit rate. The estimate of shared bits counts a pure tone in several bins, which has given up to 1.35.
_MORE_THAN_TONES, _SURELY_MORE = 1.5, 1.9
# An encode shares 0.45 to 1 times its bit rate with its source, unless it had bits to spare and left almost no error.
_DIRECT_SHARE, _SPARE_DB = 0.33, -40.0


@dataclass(frozen=True)
class Encoding:
    """How a version is stored."""

    codec: str
    bit_rate: float
    """Of its sound alone."""
    rate: int
    channels: int
    bits: int
    """The resolution that its samples use."""

    @property
    def is_lossless(self) -> bool:
        return self.codec.startswith(_LOSSLESS)

    @property
    def capacity(self) -> float:
        return math.inf if self.is_lossless else self.bit_rate


class Verdict(NamedTuple):
    """`worse` is 0 or 1 for the recording or the reference, and None if they are as good."""

    worse: int | None
    reason: str
    """What is wrong with the worse one, in a few words."""
    is_sure: bool = True


def coarser(encodings: tuple[Encoding, Encoding]) -> int | None:
    """Which of two is coded with so few bits that it must lack detail, if one is."""
    low = int(encodings[1].capacity < encodings[0].capacity)
    limit = min(_STARVED_BITS * encodings[low].channels, _STARVED_SHARE * encodings[1 - low].capacity)
    return low if encodings[low].capacity < limit else None


def verdict(
    comparison: Differences, encodings: tuple[Encoding, Encoding], waveforms: Callable[[], Agreement | None]
) -> Verdict:
    """`waveforms` decodes both files again, and is called only if all else is equal."""
    for test in (_shorter, _voiced_over, _dropouts, _noisier, _narrower_stereo, _narrower_band):
        for worse in (0, 1):
            if reason := test(_Rivals.of(comparison, encodings, worse)):
                return Verdict(worse, reason)
    for test in (_stretched, _clipped, _faintly_voiced_over):
        for worse in (0, 1):
            if reason := test(_Rivals.of(comparison, encodings, worse)):
                return Verdict(worse, reason, is_sure=False)
    return _by_coding((comparison.own, comparison.reference), encodings, waveforms())


def advantage(comparison: Differences, own: Encoding, reference: Encoding) -> str | None:
    """In what a whole copy is better than its reference, if in anything. It is then not safe to delete."""
    reverse, rivals = (_Rivals.of(comparison, (own, reference), side) for side in (0, 1))
    if own.channels > max(reference.channels, 2):
        return "has more channels"
    if comparison.own.stereo_seconds and not _noisier(reverse):
        return "has wider stereo"
    cells = comparison.own.spectrum_cells + (0 if _noisier(reverse) else comparison.own.steady_cells)
    if cells > 1 and not _is_filled(rivals):
        return "has frequencies that the first lacks"
    if comparison.own.has_finer_detail:
        return "has detail that the first's coding has lost"
    if _clipped(rivals):
        return "is not clipped"
    return "has less noise" if _has_more_noise(rivals) else None


def shortcoming(comparison: Differences, own: Encoding, reference: Encoding) -> str | None:
    """How the reference sounds worse than a recording that is only a part of it, if it does.

    Their long-term spectra are of different music, so a narrower band counts only if the reference has fewer bits.
    """
    rivals = _Rivals.of(comparison, (own, reference), 1)
    if reference.capacity * _CLEARLY < own.capacity or reference.rate < own.rate:
        if lack := _narrower_band(rivals):
            return lack
        if comparison.own.has_finer_detail:
            return "has lost detail in coding"
    if coarser((own, reference)) == 1 and reference.capacity < _POOR_BITS * reference.channels:
        return "has a much lower bit rate"
    return _narrower_stereo(rivals)


class _Rivals(NamedTuple):
    """A version that may be the worse one, the other, and the seconds that they share."""

    own: Surplus
    other: Surplus
    encoding: Encoding
    other_encoding: Encoding
    seconds: float
    differing_frames: int
    is_stretched: bool
    """Whether tempo and pitch were changed apart, which smears the sound of one of the two."""

    @classmethod
    def of(cls, comparison: Differences, encodings: tuple[Encoding, Encoding], side: int) -> Self:
        sides, line = (comparison.own, comparison.reference), comparison.alignment
        seconds, is_stretched = line.matched_frames * HOP_SECONDS, abs(line.tempo - line.pitch) > SAME_SPEED
        differing = int(comparison.differing.sum())
        return cls(sides[side], sides[1 - side], encodings[side], encodings[1 - side], seconds, differing, is_stretched)

    @property
    def swapped(self) -> Self:
        return self._replace(own=self.other, other=self.own, encoding=self.other_encoding, other_encoding=self.encoding)


def _shorter(rivals: _Rivals) -> str | None:
    lacking = rivals.other.absent_seconds - rivals.own.absent_seconds
    return f"lacks {lacking:.1f} s" if lacking > SLACK_SECONDS else None


def _dropouts(rivals: _Rivals) -> str | None:
    lacking = rivals.other.dropout_seconds
    return f"drops out for {lacking:.2f} s" if lacking > 2 * rivals.own.dropout_seconds else None


def _voiced_over(rivals: _Rivals) -> str | None:
    own, other = rivals.own, rivals.other
    is_poorer = rivals.other_encoding.capacity * _CLEARLY < rivals.encoding.capacity or _clipped(rivals.swapped)
    if rivals.is_stretched or (is_poorer and own.added_db < _LOST_DB + _LOST_DB_A_FRAME * rivals.differing_frames):
        return None
    is_added = _is_louder(own, other) or own.added_seconds > _ADDED_RATIO * other.added_seconds
    return "has other sound over it" if is_added else None


def _faintly_voiced_over(rivals: _Rivals) -> str | None:
    """Only between similar bit rates, since otherwise the faint sound may come from the coarser encoder."""
    low, high = sorted((rivals.encoding.capacity, rivals.other_encoding.capacity))
    is_added = rivals.own.faint_seconds > _ADDED_RATIO * rivals.other.faint_seconds
    return "seems to have faint sound over it" if is_added and high <= _CLEARLY * low else None


def _clipped(rivals: _Rivals) -> str | None:
    """Only between lossless files, since coding rounds off the flat tops without restoring the peaks."""
    is_clipped = rivals.own.clipped_share > _CLIPPED_RATIO * rivals.other.clipped_share + _LEAST_CLIPPED_SHARE
    is_lossless = rivals.encoding.is_lossless and rivals.other_encoding.is_lossless
    return (
        "seems to be clipped"
        if is_clipped and is_lossless and rivals.encoding.rate <= rivals.other_encoding.rate
        else None
    )


def _stretched(rivals: _Rivals) -> str | None:
    """Time stretching blunts attacks and cancels partials, so where the two differ, the original is the louder."""
    return "seems to be time-stretched" if rivals.is_stretched and _is_louder(rivals.other, rivals.own) else None


def _is_louder(own: Surplus, other: Surplus) -> bool:
    return own.added_db > _ADDED_RATIO * other.added_db + _LEAST_ADDED_DB


def _noisier(rivals: _Rivals) -> str | None:
    is_droppable = rivals.own.noise_db < _DROPPED_NOISE_DB or 0 < rivals.own.other_reaches_hertz < _MUFFLED_HERTZ
    may_be_dropped = coarser((rivals.encoding, rivals.other_encoding)) == 1 and is_droppable
    return "has more noise" if _has_more_noise(rivals) and not may_be_dropped else None


def _has_more_noise(rivals: _Rivals) -> bool:
    return rivals.own.noise_db > max(rivals.other.noise_db + _NOISIER_DB, _LEAST_NOISE_DB)


def _narrower_stereo(rivals: _Rivals) -> str | None:
    if rivals.other_encoding.channels > max(rivals.encoding.channels, 2):
        return "has fewer channels"
    if rivals.other.stereo_seconds - rivals.own.stereo_seconds > _STEREO_SHARE * rivals.seconds:
        return "is mono" if rivals.encoding.channels == 1 else "has less stereo"
    return None


def _narrower_band(rivals: _Rivals) -> str | None:
    if rivals.other.spectrum_cells - rivals.own.spectrum_cells < LEAST_CELLS or _is_filled(rivals):
        return None
    reach = rivals.other.other_reaches_hertz
    return f"lacks treble above {reach / 1000:.0f} kHz" if reach else "lacks bass"


def _is_filled(rivals: _Rivals) -> bool:
    """Whether the other's wider band can be the noise of an encoder that had fewer bits."""
    is_starved = rivals.other_encoding.capacity * _CLEARLY < rivals.encoding.capacity
    return (
        rivals.other_encoding.codec in _FILLING_CODECS and is_starved and rivals.other.spectrum_cells <= _FILLED_CELLS
    )


def _by_coding(sides: tuple[Surplus, Surplus], encodings: tuple[Encoding, Encoding], same: Agreement | None) -> Verdict:
    low = int(encodings[1].capacity < encodings[0].capacity)
    small, large = encodings[low], encodings[1 - low]
    is_same = same is not None and same.residual_db < _SAME_SAMPLES_DB
    if is_same and small.is_lossless and small.bits != large.bits:
        return Verdict(low if small.bits < large.bits else 1 - low, "has fewer bits in a sample")
    if same and large.capacity > _CLEARLY * small.capacity:
        shared, made = same.bits_a_second / max(small.capacity, 1), "decoded" if large.is_lossless else "encoded"
        if shared > _SURELY_MORE or same.residual_db < _ROUNDING_DB:
            return Verdict(1 - low, f"was {made} from the first")
        if shared > (_MORE_THAN_TONES if large.is_lossless else _CLEARLY):
            return Verdict(1 - low, f"seems to be {made} from the first", is_sure=False)
    if is_same and (small.is_lossless or large.capacity < _CLEARLY * small.capacity):
        return Verdict(None, "has the same samples")
    is_distant = same and same.residual_db > _SPARE_DB and 0 < same.bits_a_second < _DIRECT_SHARE * small.capacity
    if coarser(encodings) is None:
        for side in (0, 1):  # noise in one looks like holes in the other, so this is never sure
            if sides[side].holes > max(_LEAST_HOLES, _HOLES_RATIO * sides[1 - side].holes):
                return Verdict(1 - side, "seems to have more holes from coding", is_sure=False)
        if is_distant and not small.is_lossless:
            return Verdict(1 - low, "seems to come from a coarser encode", is_sure=False)
    if small.is_lossless:
        return Verdict(None, "cannot be told from the first by its sound", is_sure=False)
    worth = [encoding.bit_rate * _EFFICIENCY.get(encoding.codec, 1) for encoding in (small, large)]
    if large.is_lossless or worth[1] > _CLEARLY * worth[0]:
        reason = "is lossy" if large.is_lossless else "has a lower bit rate"
        if not same or is_distant:  # the other file has more bits, but they may be those of a poorer transfer
            return Verdict(low, f"{reason}, but may come from a better source", is_sure=False)
        return Verdict(low, reason)
    is_equal = small.bit_rate == large.bit_rate
    return Verdict(None if is_equal else low, "cannot be told from the first by its sound", is_sure=False)
