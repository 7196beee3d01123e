"""Rebuild the shipped models, src/earmark/perception/models/*.json.

    python -m training.perception [probes] [frames] [general] [speech] [paper]

It needs the public ratings in $EARMARK_DATA and the `flite` command, and fetches Debian packages.
"""

import sys
from dataclasses import replace

import numpy as np

from earmark.passages.candidates import hours_of
from earmark.passages.chance import MIDPOINTS_AN_HOUR
from earmark.perception.examples import Examples
from earmark.perception.model import SHIPPED, Model, Thresholds
from earmark.perception.recipes import MISS_RATE, fit_thresholds, gaps
from earmark.perception.report import run_training
from earmark.perception.scale import SIMILAR, Scale
from earmark.perception.selection import NAMED
from earmark.perception.stages import Rough
from training.listeners import rated
from training.perception import anchors, material, probes
from training.perception.anchors import constructed, features
from training.perception.kinds import general, paper

FALSE_RATE = 0.025  # for `frames`: under the 1 in 20 that is promised, to leave room for larger libraries
# A little of the spectrum puts a voice's own takes first. With more, its other words would outrank other voices.
SPEECH_WEIGHTS = {"mfcc_liftered": 0.1, "words": 0.9}
# The same words in another voice are seldom further apart than this. Chance would allow a long clip more, but a phrase
# of which only half is right must not pass.
MOST_SPEECH_MIDPOINT = 0.72
# Long, steady sounds such as engines and drones resemble each other, and the clips here hold too few of them.
TEXTURE_MARGIN = 0.88


def anchored(
    weights: dict[str, float], rough: Rough, sound: material.Corpus, alike: list[Examples], rank: int, share: float
) -> Model:
    """Give `weights` a scale, and thresholds that keep whatever passes it.

    For `share` of unrelated clips, `rank` passages of the library reach 2.5.
    """
    mined = anchors.chance(sound, Model(weights, Scale([1], [1], [2], 1), rough, Thresholds(np.inf, np.inf)), rank)
    copies = anchors.copies(sound)
    scale = anchors.fit_scale(weights, mined, copies, anchors.strangers(sound), share)
    groups = [*mined, copies, *alike]
    scores = [scale.score(gaps(group, weights), group.column("seconds")) for group in groups]
    for group, found in zip(groups, scores, strict=True):
        print(f"{len(group):5} pairs of {np.median(group.column('seconds')):5.2f} s, made for", end=" ")
        print(f"{group.scores.mean():.1f}: median {np.median(found):.2f}, {np.mean(found >= SIMILAR):.0%} pass")
    wanted = anchors.joined(groups)[np.concatenate(scores) >= SIMILAR]
    return Model(weights, scale, rough, fit_thresholds(wanted, rough, MISS_RATE / 2))


def _with_narrow_band(pairs: list[list[np.ndarray]], score: float) -> Examples:
    """Each pair as it is, and with one side at 8 kHz."""
    both = [(a, other) for a, b in pairs for other in (b, material.narrowed(b))]
    return constructed(((features(a), features(b)) for a, b in both), score)


def frames() -> Model:
    """Weights from the listeners' ratings, drawn towards being equal, for the distances that need only frames."""
    examples = rated()[0]
    model = run_training(examples, features=NAMED["frames"], miss_rate=MISS_RATE).model
    alike = [examples[examples.similar], _with_narrow_band(list(material.second_hits()), 3.5)]
    model = anchored(model.weights, "mfcc", material.music(), alike, 1, FALSE_RATE)
    midpoints = np.where(np.array(model.scale.seconds) > 2, TEXTURE_MARGIN, 1) * model.scale.midpoints
    return replace(model, scale=replace(model.scale, midpoints=np.maximum.accumulate(midpoints).tolist()))


def speech() -> Model:
    """Its scale is generous, as a search holds chance down by itself: see `earmark.passages.chance`."""
    sound = material.speech()
    takes = [[material.narrowed(take) for take in pair] for pair in material.retakes()]
    again = constructed((anchors.spoken_again(*pair, seconds) for pair in takes for seconds in (0.4, 0.6, 9)), 3.5)
    others = _with_narrow_band(list(material.other_voices()), 3)
    rank = round(MIDPOINTS_AN_HOUR * hours_of(sound.library.store.snapshot().parts()))
    model = anchored(SPEECH_WEIGHTS, "voice", sound, [again, others], rank, 0.5)
    midpoints = np.minimum(model.scale.midpoints, MOST_SPEECH_MIDPOINT)
    return replace(model, scale=replace(model.scale, midpoints=midpoints.tolist()))


if __name__ == "__main__":
    if "probes" in (sys.argv[1:] or ["probes"]):
        probes.rebuild()
    for build in (frames, general, speech, paper):
        if build.__name__ in (sys.argv[1:] or SHIPPED):
            build().save(SHIPPED[build.__name__])
