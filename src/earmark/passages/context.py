"""Handicaps for where an event lies, which a listener takes into account: a drone in a piece is no helicopter.

Hours of music hold a moment like nearly any sound, and hours of talk a voice like any cry. So for a clip that is not
music, an event in a recording that is music throughout gets a handicap. So does a voice in one that is talk throughout.
A programme that mixes music, talk and other sound has none, and nor has a short sample.
"""

from typing import NamedTuple

import numpy as np

from earmark.arrays import Array, Arrays, Floats, Integers, unit
from earmark.features.blocks import STEP_SECONDS
from earmark.features.voice import speech_share, speech_shares
from earmark.features.windows.inputs import WINDOW_STEPS
from earmark.features.windows.stored import DIMENSIONS, FULL_SCALE, loudness_of
from earmark.passages.events import ALIKE
from earmark.perception.probes import log_odds
from earmark.storage.parts import Table, Tables

_HANDICAP = 0.8  # of `embedding` distance: a "similar" event falls to under "a little similar"
# Each pair is where a handicap begins, and where it is whole.
_SECONDS = (10, 30)  # of the recording
_MAY_BE_MUSIC = -2.5  # log odds: low enough for nearly every window of a piece, its quiet drones too
_MUSIC_SHARE = (0.75, 0.9)  # of its windows that may be music; a programme that is half music comes to about 0.65
_TALK_SHARE = (0.55, 0.75)  # of its sound that the voice network takes for speech
_VOICE_SHARE = (0.0, 0.25)  # the same for the event: a door or a bell in a talk is no part of the talk
_CLIP_ODDS = (1.0, -1.0)  # the clip's own log odds of being music, or speech
_SMALL_HANDICAP = 0.5  # a close match still passes
_SURROUNDING_WINDOWS = 60  # 15 s to either side
_ALIKE_SHARE = (0.05, 0.2)  # of the windows there that sound like the event
_UNDER_PEAK = (1.5, 2.5)  # the loudness of the loudest other sound, over theirs: 6 to 13 dB
_CLICK_SECONDS = (0.3, 0.15)  # for a clip that is ten times as long
_SAMPLED_ROWS = 1000  # of a recording, which put a share within a few hundredths


def kinds_of_recordings(tables: Tables) -> Arrays:
    """For the index: how far each slot is `music` throughout, and how far `talk`, from 0 to 255."""
    windows, voice = tables["windows"], tables["voice"]
    seconds = np.diff(windows.offsets) * WINDOW_STEPS * STEP_SECONDS
    shares = np.zeros((2, len(windows)))
    for slot in np.flatnonzero(seconds > _SECONDS[0]).tolist():
        odds = log_odds("music", unit(_sampled(windows[slot])[:, :DIMENSIONS].astype(np.float32)))
        shares[:, slot] = np.mean(odds > _MAY_BE_MUSIC), speech_share(_sampled(voice[slot]))
    music, talk = _ramp(shares[0], _MUSIC_SHARE), _ramp(shares[1], _TALK_SHARE)
    return {
        name: np.rint(255 * degree * _ramp(seconds, _SECONDS)).astype(np.uint8)
        for name, degree in (("music", music), ("talk", talk))
    }


class Handicaps(NamedTuple):
    """For each slot of a part, what is added to the `embedding` distance of an event in it."""

    music: Array
    talk: Array

    @classmethod
    def of(cls, index: Arrays, clip: Floats) -> "Handicaps":
        """From what `kinds_of_recordings` put in the index, and the clip's embedding."""
        music, talk = (_HANDICAP / 255 * _ramp(log_odds(kind, clip), _CLIP_ODDS) for kind in ("music", "speech"))
        return cls(music * index["music"], talk * index["talk"])

    def for_events(self, slots: Integers, voice: Array, starts: Integers) -> Array:
        """`voice` has the rows of all the events, of which each begins at its entry in `starts`."""
        return np.asarray(self.music[slots] + self.talk[slots] * _ramp(speech_shares(voice, starts), _VOICE_SHARE))


def background_handicaps(windows: Table, slots: Integers, spans: Integers, embeddings: Floats) -> Array:
    """For the events in those (first, stop) windows: a small handicap if one is only the backdrop of other sounds.

    A backdrop goes on around the event, and sounds of another kind stand out of it. A field recording is mostly such
    ambience, which would otherwise come near to every texture somewhere. A recording of nothing but rain has none.
    """
    reach = np.arange(1, _SURROUNDING_WINDOWS, 2)
    around = np.hstack([spans[:, :1] - reach, spans[:, 1:] - 1 + reach])
    inside = (around >= windows.offsets[slots, None]) & (around < windows.offsets[slots + 1, None])
    rows = windows.rows.take(around.ravel(), axis=0, mode="clip")
    directions = rows[:, :DIMENSIONS].astype(np.float32).reshape(*around.shape, DIMENSIONS)
    alike = inside & ((directions @ embeddings[:, :, None])[..., 0] > ALIKE * FULL_SCALE)
    loudness = loudness_of(rows).reshape(around.shape) * inside
    own = (loudness * alike).sum(axis=1) / np.maximum(alike.sum(axis=1), 1) + 1e-12
    goes_on = _ramp(alike.sum(axis=1) / np.maximum(inside.sum(axis=1), 1), _ALIKE_SHARE)
    return np.asarray(_SMALL_HANDICAP * goes_on * _ramp((loudness * ~alike).max(axis=1) / own, _UNDER_PEAK))


def brevity_handicaps(steps: Integers, clip_steps: int) -> Array:
    """For events of so many steps. A lone click, of which any recording has some, is not like seconds of crackling."""
    return np.asarray(_SMALL_HANDICAP * _ramp(steps * STEP_SECONDS, _CLICK_SECONDS) * (clip_steps > 10 * steps))


def _sampled(rows: Array) -> Array:
    return rows[:: len(rows) // _SAMPLED_ROWS + 1]


def _ramp(values: Array, ends: tuple[float, float]) -> Array:
    return np.asarray(np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1))
