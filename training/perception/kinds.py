"""The general model, which asks whether two sounds are of one kind, and the paper's own model."""

from dataclasses import replace

import numpy as np

from earmark.perception.examples import Examples
from earmark.perception.model import Lookup, Model, load_model
from earmark.perception.recipes import MISS_RATE, fit_thresholds, gaps
from earmark.perception.scale import SIMILAR, Scale
from earmark.perception.selection import NAMED
from earmark.perception.svm import fit_classifier
from training.listeners import rated
from training.perception import anchors, material

# Ratings of single notes cannot show what tells a bark from a sneeze, so these two shares are set, not fitted. With
# more embedding, agreement with listeners falls; with less, kinds are found less well. The second restores part of what
# the embedding ignores and listeners do not: the vowel.
SHARES = {"embedding": 0.5, "mean_lsp": 0.12}
# Of random pairs of effects, the shares that score 2.5 and 1.5 or more. A game's effects are of some dozens of kinds.
SIMILAR_SHARE, LITTLE_SIMILAR_SHARE = 0.04, 0.25
_STRANGERS = 4000
_NEAR = 1.7  # a gap of two thirds of the midpoint, as is usual within a kind, scores 3
PAPER_LOOKUP = Lookup(share=2 / 64, shift=1)


def with_embedding(weights: dict[str, float]) -> dict[str, float]:
    """`weights`, scaled down to make room for `SHARES`."""
    rest = 1 - sum(SHARES.values())
    return {name: rest * weights.get(name, 0) + SHARES.get(name, 0) for name in weights | SHARES}


def general() -> Model:
    """The `frames` model's weights beside the embedding, on a scale that is set by sounds the network never heard."""
    frames, effects = load_model("frames"), material.unheard_effects()
    weights = with_embedding(frames.weights)
    clips = [anchors.features(sound) for sound in effects]
    order = np.random.default_rng(0).integers(len(clips), size=(_STRANGERS, 2))
    strangers = gaps(anchors.constructed(((clips[a], clips[b]) for a, b in order if a != b), 1), weights)
    damaged = (anchors.features(material.damaged(sound, number)) for number, sound in enumerate(effects))
    copies = gaps(anchors.constructed(zip(clips, damaged, strict=True), 4), weights)
    middle, limit = np.quantile(strangers, [SIMILAR_SHARE, LITTLE_SIMILAR_SHARE]).tolist()
    print(f"2.5 at {middle:.3f}, 1.5 at {limit:.3f}; 9 in 10 copies lie within {np.quantile(copies, 0.9):.3f}")
    return replace(frames, weights=weights, scale=Scale([1], [middle], [limit], _NEAR))


def paper() -> Model:
    """S1 and its SVM: a pair scores 2.5 on the classifier's boundary, whatever its length."""
    examples: Examples = rated()[0]
    svm = fit_classifier(examples.columns(NAMED["S1"]), examples.similar)
    total = svm.weights.sum()
    weights = {name: float(weight / total) for name, weight in zip(NAMED["S1"], svm.weights, strict=True)}
    scale = Scale([1], [svm.limit / total], [2 * svm.limit / total], near=2)
    passed = scale.score(gaps(examples, weights), examples.column("seconds")) >= SIMILAR
    thresholds = fit_thresholds(examples[examples.similar | passed], "mfcc", MISS_RATE)
    return Model(weights, scale, "mfcc", thresholds, lookup=PAPER_LOOKUP)
