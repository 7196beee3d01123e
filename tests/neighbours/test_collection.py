"""The engine alone, on made-up summaries: clouds around a few centres."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from earmark.neighbours import collection as ranking
from earmark.neighbours import index
from earmark.neighbours.collection import Collection, Summary, smallest
from earmark.neighbours.flat_map import flat_map
from earmark.neighbours.layout import CEPSTRAL_STATISTICS, CEPSTRAL_STEP, STATISTICS
from earmark.neighbours.space import START_FILE
from earmark.storage.parts import Part, Table

START = dict(np.load(START_FILE))


def clouds(count, kinds=5, spread=0.5, seed=0):
    """Sound `i` is of kind `i % kinds`."""
    random, between = np.random.default_rng(seed), START["between"].astype(float)
    mix = random.normal(size=(kinds, len(between)))[np.arange(count) % kinds]
    summaries = START["centre"] + (mix + random.normal(0, spread, mix.shape)) @ between * START["scale"]
    return [
        {
            "summary": summary[None].astype(np.float16),
            "drift": (random.normal(0, 0.1, (1, STATISTICS)) * START["scale"]).astype(np.float16),
            "wmfcc_summary": random.integers(-30000, 30000, (1, CEPSTRAL_STATISTICS), np.int16),
        }
        for summary in summaries
    ]


def nearest(collection, *like, unlike=(), top=10, method="default"):
    return collection.nearest(like, unlike, method=method, top=top, wanted=collection.present)


def tables_of(sounds):
    return {name: Table(np.vstack([s[name] for s in sounds]), np.arange(len(sounds) + 1)) for name in sounds[0]}


def precision(sounds, kinds):
    collection = Collection.of(sounds)
    return np.mean([nearest(collection, Summary(sounds[i], i))[0] % kinds == i % kinds for i in range(60)])


def test_wmfcc_distance_is_euclidean():
    sounds = clouds(1100)
    rows = np.vstack([sound["wmfcc_summary"] for sound in sounds]) * CEPSTRAL_STEP
    distances = Collection.of(sounds).distances(Summary(sounds[7]), "wmfcc")
    np.testing.assert_allclose(distances, cdist(rows[7:8], rows)[0], rtol=1e-5)


def test_company_finds_kinds_that_noise_hides(monkeypatch):
    sounds = clouds(400, kinds=20, spread=1.2)
    with_company = precision(sounds, 20)
    monkeypatch.setattr(ranking, "EXPANSION_WEIGHT", 0)
    assert with_company > precision(sounds, 20) + 0.05


def test_a_short_list_is_the_start_of_a_long_one():
    sounds = clouds(500)
    collection = Collection.of(sounds)
    ids, distances = nearest(collection, Summary(sounds[3], 3), top=1000)
    assert sorted(ids) == [i for i in range(500) if i != 3]
    assert (np.diff(distances) >= 0).all()
    assert nearest(collection, Summary(sounds[3], 3), top=7)[0].tolist() == ids[:7].tolist()


def test_a_copy_from_outside_finds_its_original_first():
    sounds = clouds(500)
    ids, distances = nearest(Collection.of(sounds), Summary(sounds[42]))
    assert ids[0] == 42
    assert distances[0] < 1e-4 < distances[1]


def test_a_heap_of_duplicates_has_finite_distances_and_a_fixed_order():
    sounds = clouds(1) * 400 + clouds(5, seed=1)
    collection = Collection.of(sounds)
    ids, distances = nearest(collection, Summary(sounds[0], 0), top=404)
    assert sorted(ids[-5:]) == list(range(400, 405))
    assert distances[-6] < 1e-3 < distances[-5] <= distances[-1] < np.inf
    assert smallest(np.array([2, 1, np.inf, 1, 1], np.float32), 2).tolist() == [1, 3]


@pytest.mark.parametrize("method", ["default", "wmfcc"])
def test_parts_and_removed_recordings_make_no_difference(method):
    sounds = clouds(90)
    whole = Collection.of(sounds[:80])
    parts = []
    for ids in (np.arange(30), np.arange(30, 90)):
        tables = tables_of([sounds[i] for i in ids])
        parts.append(Part(ids, ids < 80, tables, {index.NAME: index.build(tables, whole.space, {})}))
    expected, found = (
        nearest(c, Summary(sounds[1], 1), method=method) for c in (whole, Collection(parts, whole.space))
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_kind_that_came_after_the_fit_is_still_told_apart():
    space, later = Collection.of(clouds(300, kinds=2)).space, clouds(100, seed=1)
    tables = tables_of(later)
    part = Part(np.arange(100), np.ones(100, bool), tables, {index.NAME: index.build(tables, space, {})})
    assert all((nearest(Collection([part], space), Summary(later[i], i))[0] % 5 == i).all() for i in range(5))


def test_a_large_library_is_fitted_to_a_sample_of_all_its_parts():
    parts = [tables_of(clouds(20, kinds=1, seed=seed) * 200) for seed in (0, 1)]
    space = index.fit(parts)
    assert len(space["anchors"]) == index.SAMPLE
    first = index.build(parts[0], space, {})["vectors"][0]
    assert np.mean(space["anchors"] @ first > 0) == pytest.approx(0.5, abs=0.05)


def test_several_examples_find_both_kinds_and_unlike_drops_one():
    sounds = clouds(100)
    collection, examples = Collection.of(sounds), [Summary(sounds[i], i) for i in (0, 1, 6)]
    ids = nearest(collection, *examples[:2], top=38)[0]
    assert set(ids) == {i for i in range(2, 100) if i % 5 < 2}
    ids = nearest(collection, *examples[:2], unlike=examples[2:], top=100)[0]
    assert set(ids[:19] % 5) == {0}
    assert sorted(set(range(100)) - set(ids)) == [0, 1, 6]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 12, 300])
def test_the_map_is_fixed_and_fits_the_square(count):
    places = Collection.of(clouds(300)).places(np.arange(count))
    xy = flat_map(places)
    assert xy.shape == (count, 2)
    assert ((xy >= 0) & (xy <= 1)).all()
    assert len(np.unique(xy, axis=0)) == count
    np.testing.assert_array_equal(xy, flat_map(places))


def test_on_the_map_kinds_lie_together():
    xy = flat_map(Collection.of(clouds(300, kinds=15)).places(np.arange(300)))
    closest = np.argsort(cdist(xy, xy), axis=1)[:, 1:6]
    assert np.mean(closest % 15 == np.arange(300)[:, None] % 15) > 0.95


def test_duplicates_come_apart_on_the_map():
    xy = flat_map(Collection.of(clouds(1) * 30).places(np.arange(30)))
    assert len(np.unique(xy.round(2), axis=0)) > 25
