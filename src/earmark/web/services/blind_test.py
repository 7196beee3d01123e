"""Pairs for a blind listening test.

Two passages taken at random are nearly always unlike, and would teach a model nothing. So one is taken at random, and
its partner mostly from what a search finds for it: the pairs then cover the whole scale.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from earmark.audio import PathName
from earmark.errors import AudioError, EarmarkError
from earmark.features.blocks import HOP_SECONDS
from earmark.features.measured import decibels
from earmark.features.stretches import is_silent
from earmark.library import Library
from earmark.storage.ratings import RatingStore, StoredRating
from earmark.storage.snapshot import Snapshot
from earmark.storage.user_stores import Side
from earmark.web.services.passages import recordings_now, side_of
from earmark.web.services.queries import matches
from earmark.web.services.sources import Playable, recording_source
from earmark.web.services.waveforms import frame_power

_WHOLE_SECONDS = 4  # a sample or a word is heard whole
_PASSAGE_SECONDS = 2  # of anything longer, as much as one can hold in mind while the other plays
_SEARCHED = 20
_LEAST_SHARE = 0.25  # a match of less of the passage is a blip
_SHARE_AT_RANDOM = 0.2
_SHARE_FROM_OTHERS = 0.5  # a pair's mean opinion score needs several listeners
_ATTEMPTS = 20
_AUDIBLE_SHARE = 0.01  # frames within 20 dB of the loudest, so that pauses and tails do not count


@dataclass(frozen=True)
class Stimulus:
    """A passage, with nothing that a listener could judge it by but its sound."""

    recording: int
    start: float
    end: float
    volume: float
    """The gain, 1 or less, at which it is as loud as its partner."""


@dataclass(frozen=True)
class BlindPair:
    """Two passages, in no telling order."""

    a: Stimulus
    b: Stimulus


_Cut = tuple[Playable, float, float]


def next_pair(library: Library, listener: str, *, model: PathName | None, random: np.random.Generator) -> BlindPair:
    """A pair that `listener` has not rated, from two different recordings."""
    snapshot = library.store.snapshot()
    if len(snapshot) < 2:
        raise EarmarkError("A pair needs two recordings. Add more with `earmark index FOLDER`.")
    blind = [rating for rating in RatingStore(library.path).all() if rating.set == "blind"]
    done = {_key(rating.a, rating.b) for rating in blind if rating.listener == listener}
    others = [rating for rating in blind if _key(rating.a, rating.b) not in done]
    for _ in range(_ATTEMPTS):
        with suppress(AudioError):  # a file that has gone
            again = others and random.random() < _SHARE_FROM_OTHERS
            pairs = _rated(snapshot, others, random) if again else _fresh(library, snapshot, model, random)
            for a, b in pairs:
                key = _key(side_of(*a), side_of(*b))
                if a[0].digest != b[0].digest and key not in done and _can_be_heard(a) and _can_be_heard(b):
                    return _levelled(a, b) if random.random() < 0.5 else _levelled(b, a)
    raise EarmarkError(
        "No pair is left that you have not rated and that can be heard. Index more recordings, or plug their drive in."
    )


def _key(*sides: Side) -> frozenset[tuple[bytes, float, float]]:
    return frozenset((side.digest, side.start, side.end) for side in sides)


def _rated(snapshot: Snapshot, ratings: list[StoredRating], random: np.random.Generator) -> Iterator[tuple[_Cut, _Cut]]:
    rating = ratings[random.integers(len(ratings))]
    now = recordings_now(snapshot, [rating.a, rating.b])
    if rating.a in now and rating.b in now:
        a, b = ((recording_source(snapshot, now[side].id), side.start, side.end) for side in (rating.a, rating.b))
        yield a, b


def _fresh(
    library: Library, snapshot: Snapshot, model: PathName | None, random: np.random.Generator
) -> Iterator[tuple[_Cut, _Cut]]:
    source, start, end = first = _any_passage(snapshot, random)
    if random.random() >= _SHARE_AT_RANDOM:
        every = matches(library, source, start=start, end=end, top=_SEARCHED, min_score=1, model=model)
        found = [match for match in every if match.query_end - match.query_start >= _LEAST_SHARE * (end - start)]
        # Each doubling of the rank is as likely as the last: the first few hold most of what is alike.
        for match in found[int(len(found) ** random.random()) - 1 :]:
            partner = recording_source(library.store.snapshot(), match.recording)
            yield (source, match.query_start, match.query_end), (partner, match.start, match.end)
    yield first, _any_passage(snapshot, random)


def _any_passage(snapshot: Snapshot, random: np.random.Generator) -> _Cut:
    """Of any recording: all of a short one, else the seconds around a moment that is not quiet."""
    source = recording_source(snapshot, snapshot.listing("", 1, int(random.integers(len(snapshot))))[0].id)
    if source.seconds <= _WHOLE_SECONDS:
        return source, 0, source.seconds
    power = frame_power(source, 0, source.seconds)
    moment = float(random.choice(np.flatnonzero(power >= power.mean()))) * HOP_SECONDS
    start = round(min(max(moment - _PASSAGE_SECONDS / 2, 0), source.seconds - _PASSAGE_SECONDS), 2)
    return source, start, round(start + _PASSAGE_SECONDS, 2)


def _can_be_heard(cut: _Cut) -> bool:
    with cut[0].opened():
        return not is_silent(decibels(frame_power(*cut)))


def _levelled(a: _Cut, b: _Cut) -> BlindPair:
    """The louder of two sounds draws the ear, so it is turned down."""
    powers = [frame_power(*cut) for cut in (a, b)]
    levels = [float(np.sqrt(power[power >= _AUDIBLE_SHARE * power.max()].mean())) for power in powers]
    sides = [side_of(*cut) for cut in (a, b)]
    return BlindPair(
        *(Stimulus(s.recording or 0, s.start, s.end, min(levels) / x) for s, x in zip(sides, levels, strict=True))
    )
