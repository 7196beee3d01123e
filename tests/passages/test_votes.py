"""The inverted index against formulas 1 to 4, worked out for every pair of units."""

import functools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.analysis import FRAMES, VOICE, analyse
from earmark.features.stretches import Stretches
from earmark.passages import index
from earmark.passages import votes as voting
from earmark.passages.isodata import nearest
from earmark.passages.settings import Cascade
from earmark.storage.parts import Table
from tests.sounds import cut, music

RECORDINGS = [music(seconds, seed) for seed, seconds in enumerate([2.5, 0.1, 4, 1.31])]


@functools.cache
def material():
    analyses = [analyse([sound], [FRAMES, VOICE]).tables for sound in RECORDINGS]
    tables = {
        name: Table(np.concatenate([a[name] for a in analyses]), np.cumsum([0] + [len(a[name]) for a in analyses]))
        for name in analyses[0]
    }
    clip = Stretches.whole(analyse([cut(RECORDINGS[2], 1.6, 2.4)], [FRAMES, VOICE]).tables)
    return tables, voting.Voters.of(clip, "mfcc")


def by_formula(tables, built, voters, nbest, cascade):
    rows, steps = {name: table.rows for name, table in tables.items()}, tables["voice"].offsets
    firsts, offsets, audible = index.audible_units(rows["frames"], steps, 70)
    units = index.unit_vectors(rows, firsts, np.repeat(steps[1:] - 1, np.diff(offsets)), "mfcc")
    theirs, their_radii = nearest(units, built["mfcc_centres"], nbest)
    own, own_radii = nearest(voters.vectors, built["mfcc_centres"], cascade.nbest)
    shared = own[:, None, :, None] == theirs[None, :, None, :]
    gaps = index.radius_codes(own_radii)[:, None, :, None] - index.radius_codes(their_radii)[None, :, None, :]
    shared &= (np.abs(gaps) * index.RADIUS_STEP <= cascade.radial) & audible[None, :, None, None]
    ranks = np.outer(1 - np.arange(own.shape[1]) / (own.shape[1] + 1), 0.6 * 0.7 ** np.arange(theirs.shape[1]))
    pairs = shared.any(axis=(2, 3)) if cascade.score == "s1" else np.minimum((shared * ranks).sum(axis=(2, 3)), 1)
    totals = np.zeros(len(units) + voters.span + 1)
    for place in range(len(totals)):
        for voter, number in enumerate(voters.numbers):
            shifts = {i: place - voters.span + number + i for i in range(-cascade.shift, cascade.shift + 1)}
            scores = [
                (1 - abs(i) / max(cascade.shift, 1) / 4) * pairs[voter, unit]
                for i, unit in shifts.items()
                if 0 <= unit < len(units)
            ]
            totals[place] += max(scores, default=0)
    return totals


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    classes=st.sampled_from([1, 5, 20]),
    nbest=st.integers(1, 4),
    cascade=st.builds(
        Cascade,
        nbest=st.integers(1, 6),
        shift=st.integers(0, 3),
        radial=st.sampled_from([0, 0.125, 2]),
        score=st.sampled_from(["s1", "s2"]),
    ),
)
def test_the_index_gives_the_votes_of_brute_force(classes, nbest, cascade):
    tables, voters = material()
    built = index.build(tables, {}, {"classes": classes, "nbest": nbest})
    expected = by_formula(tables, built, voters, nbest, cascade)
    found = voting.votes(built, voters, cascade) / voting.FULL_VOTE
    np.testing.assert_allclose(found, expected, atol=0.02 * len(voters.numbers))


def test_votes_do_not_depend_on_where_a_long_part_is_cut_into_runs():
    tables, voters = material()
    built = index.build(tables, {}, {})
    units, later = int(built["units"][-1]), (1 << 16) - 60
    moved = built | {"units": built["units"] + later, "mfcc_postings": built["mfcc_postings"] + (later << 8)}
    found, expected = (voting.votes(one, voters, Cascade(shift=3)) for one in (moved, built))
    assert units > 60
    np.testing.assert_array_equal(found[later:], expected)


def test_the_best_proposal_is_the_true_place_and_only_wanted_recordings_are_proposed():
    tables, voters = material()
    built = index.build(tables, {}, {})
    best = voting.propose(built, np.ones(4, bool), voters, Cascade(), 1)
    assert (best.slots.tolist(), best.steps.tolist()) == ([2], [40])
    assert set(voting.propose(built, np.array([True, True, False, True]), voters, Cascade(), 99).slots) == {0, 1, 3}
    assert len(voting.propose(built, np.ones(4, bool), voters, Cascade(min_votes=1), 99).slots) == 0
