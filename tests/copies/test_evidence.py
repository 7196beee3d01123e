"""The verification kernels against plain twins, which search by brute force and state each formula once."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest

from earmark.copies import evidence, stored
from earmark.copies.chance import likelihood_ratios
from earmark.copies.evidence import EVIDENCE, FIRST, LAST, SHARE, SUPPORT, PeakGrid
from earmark.storage.parts import Table
from tests.copies.synthetic import random_peaks, seen_through

SCALES = np.array([0.014, 1.7])
HARMONIC_RATIOS = {Fraction(upper, lower) for upper in range(1, 17) for lower in range(1, 9)}


class Model(NamedTuple):
    survival: float
    error: float
    same_moment: float


DAMAGED, CLEAN = Model(0.2, 1.0, 0.06), Model(0.6, 0.3, 0.04)


def weights_of(clip):
    return 1 / (1 + clip[:, 2] / 60)


def mapped(peaks, line):
    """The time and frequency in the clip of each stored peak."""
    return np.column_stack([(peaks[:, 0] - line[0]) / line[1], peaks[:, 1] * line[2]])


def plain_reach(clip, peaks, line):
    """Whether each peak of the clip is within reach of each stored peak: (stored, clip)."""
    seconds, hertz = mapped(peaks, line).T[:, :, None]
    return (np.abs(clip[:, 0] - seconds) < 0.05) & (np.abs(clip[:, 1] - hertz) < 5 + 0.002 * hertz)


def plain_fit(ours, theirs, line, stiffness):
    """Ridge regression on pairs of a clip's peak and a stored one, reweighted three times."""
    offset, tempo, pitch = line
    for sharpness in (0.2, 0.6, 1.4):
        errors = np.column_stack([theirs[:, 0] - offset - tempo * ours[:, 0], ours[:, 1] - pitch * theirs[:, 1]])
        weights = weights_of(ours) * (1 + sharpness * np.square(errors / SCALES).sum(axis=1)) ** -1.5
        design = np.column_stack([np.ones(len(ours)), ours[:, 0]])
        normal = (design.T * weights) @ design + np.diag([0, 0.5 * stiffness])
        offset, tempo = np.array([offset, tempo]) + np.linalg.solve(normal, (design.T * weights) @ errors[:, 0])
        pitch += weights @ (theirs[:, 1] * errors[:, 1]) / (weights @ theirs[:, 1] ** 2 + 1e5 * stiffness)
    return np.array([offset, tempo, pitch])


def plain_harmonic(ratio):
    return any(abs(ratio - exact) < 0.0007 * ratio for exact in HARMONIC_RATIOS)


def plain_gains(clip, peaks, reach, line, model):
    """The log-likelihood ratio and the agreement of each stored peak."""
    places, ratios, scales = mapped(peaks, line), likelihood_ratios(clip), SCALES * model.error
    errors = clip[:, :2] - places[:, None]
    densities = (1 + np.square(errors / scales).sum(axis=2)) ** -2 / (np.pi * scales.prod())
    raw = (reach * densities) @ ratios
    agreement = (reach / (1 + np.square(errors / SCALES).sum(axis=2) ** 2 / 9)) @ weights_of(clip)
    bands, gains, note = peaks[:, 1] // 2, [], None
    for row, seconds in enumerate(places[:, 0]):
        at_frequency = agreement[:row] @ (np.abs(bands[:row] - bands[row]) <= 2)
        repeats = agreement[:row] @ np.exp((places[:row, 0] - seconds) / 0.08)
        if note is not None and seconds - places[note, 0] < 0.04:
            repeats += 25 * plain_harmonic(peaks[row, 1] / peaks[note, 1])
        elif agreement[row] > 0.2:
            note = row
        ratio = raw[row] / (1 + 0.6 * at_frequency + raw[row] * model.same_moment * repeats)
        gains.append(math.log(1 - model.survival + model.survival * ratio))
    return np.array(gains), agreement


def plain_segment(clip, peaks, reach, line):
    """`FIRST` to `EVIDENCE`, from trying every run of stored peaks."""
    (damaged, agreement), (clean, _) = (plain_gains(clip, peaks, reach, line, model) for model in (DAMAGED, CLEAN))
    whole, rows, seconds = max(damaged.sum(), clean.sum()), np.flatnonzero(damaged > 0), mapped(peaks, line)[:, 0]
    if len(rows) == 0:
        return [0, 0, 0, 0, max(whole, 0)]
    runs = [slice(first, last + 1) for first in rows for last in rows[rows >= first]]
    run = max(runs, key=lambda run: damaged[run].sum())
    support, penalty = (
        max(damaged[run].sum(), clean[run].sum()),
        math.log((run.start + 1) * (len(peaks) - run.stop + 1)),
    )
    return [*seconds[run][[0, -1]], support, np.mean(agreement[run] > 0.2), max(whole, support - penalty)]


def plain_verify(clip, recording, line, span, stiffness):
    """A line's segment, and the number of passes that it took."""
    segment = np.array([*line, 0, 0, 0, 0, 0], float)
    for passes in (1, 2, 3):
        before, seconds = segment, mapped(recording, segment)[:, 0]
        peaks = recording[(seconds >= span[0]) & (seconds < span[1])]
        reach = plain_reach(clip, peaks, segment)
        if reach.any():
            theirs, ours = np.nonzero(reach)
            line = plain_fit(clip[ours], peaks[theirs], segment[:FIRST], stiffness)
            segment = np.array([*line, *plain_segment(clip, peaks, reach, line)])
        if segment[SUPPORT] < before[SUPPORT] + 10 or np.abs(segment - before)[1:FIRST].sum() < 1e-3:
            return segment, passes
    return segment, 3


def with_notes(peaks):
    """Adds what the discounts are for: a harmonic just after some peaks, and a repeat of others."""
    peaks = np.vstack([peaks, peaks[::5] * [1, 2, 1] + [0.01, 0, 0], np.add(peaks[::7], [0.3, 0, 0])])
    return stored.decoded(stored.encoded(peaks[np.argsort(peaks[:, 0])]))


RECORDINGS = [with_notes(random_peaks(30, seed, rate=20)) for seed in (1, 2)] + [np.empty((0, 3))]
TABLE = Table(stored.encoded(np.vstack(RECORDINGS)), np.cumsum([0, *map(len, RECORDINGS)]))


def verified(clip, slots, lines, spans, free=False):
    arrays = np.array(slots), np.array(lines, float), np.array(spans, float)
    return PeakGrid(clip, 0, 10).verify(TABLE, *arrays, free=free)


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize(
    ("line", "heard", "damage"),
    [
        ((12, 1, 1), (0, 10), {"error": 0.05}),
        ((3, 1, 1), (0, 10), {"survival": 0.3, "error": 1, "clutter": 200}),
        ((15, 1.08, 0.93), (3, 6), {"survival": 0.6, "error": 0.5, "clutter": 100}),
        ((-4, 1, 1), (0, 10), {"clutter": 50}),
        ((26, 0.9, 1.1), (0, 10), {"error": 0.3, "clutter": 50}),
    ],
    ids=["clean", "damaged", "partial", "over the start", "over the end"],
)
def test_segments_equal_the_plain_ones(line, heard, damage, free):
    """The lines of one call share scratch arrays, so true, false and empty ones are mixed."""
    clip, rough = seen_through(RECORDINGS[1], line, *heard, **damage), np.add(line, [0.01, 0.001, 0.0004])
    cases = [
        (1, rough, (0, 10)),
        (0, rough, (0, 10)),
        (2, rough, (0, 10)),
        (1, rough, (4.5, 8)),
        (1, (99, 1, 1), (0, 10)),
    ]
    segments = verified(clip, *zip(*cases, strict=True), free)
    for segment, (slot, start, span) in zip(segments, cases, strict=True):
        expected, _ = plain_verify(clip, RECORDINGS[slot], start, span, 1 if free else 100)
        np.testing.assert_allclose(segment, expected, rtol=1e-7, atol=1e-7)
    assert segments[0, EVIDENCE] > 30 > 10 > segments[1, EVIDENCE]


def test_a_rough_line_is_refitted_until_it_reaches_the_whole_copy():
    clip, rough = seen_through(RECORDINGS[0], (5, 1.05, 1), 0, 10, error=0.2), (5.15, 1.02, 1)
    (segment,) = verified(clip, [0], [rough], [(0, 10)], free=True)
    expected, passes = plain_verify(clip, RECORDINGS[0], rough, (0, 10), 1)
    np.testing.assert_allclose(segment, expected, rtol=1e-7)
    assert passes > 1
    assert segment[:FIRST] == pytest.approx([5, 1.05, 1], abs=0.003)
    assert segment[[FIRST, LAST, SHARE]] == pytest.approx([0, 10, 1], abs=0.2)


def test_the_grid_lists_every_peak_within_reach_of_a_place():
    random = np.random.default_rng(0)
    peaks = np.column_stack([np.sort(random.uniform(0, 2, 500)), random.uniform(31, 7500, 500)])
    cells, links = np.full((20, 512), -1, np.int32), np.empty(len(peaks) * 8, np.int32)
    evidence._fill_grid(peaks, -0.128, cells, links)
    for number, (seconds, hertz) in enumerate(peaks):
        for later, higher in [(0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]:
            place = seconds + 0.0499 * later + 0.128, hertz + 0.999 * higher * (5 + 0.002 * hertz)
            link, listed = cells[int(place[0] / 0.128), int(place[1] / 16)], []
            while link >= 0:
                listed.append(link // 8)
                link = links[link]
            assert listed.count(number) == 1


def test_harmonics_are_the_simple_ratios():
    ratios = [float(exact) * error for exact in HARMONIC_RATIOS for error in (0.999, 0.9995, 1, 1.0005, 1.001)]
    ratios += [17, 1 / 9, 17 / 8, *np.random.default_rng(0).uniform(0.1, 18, 200)]
    assert [evidence._harmonic(float(ratio)) for ratio in ratios] == [plain_harmonic(ratio) for ratio in ratios]


def test_unrelated_lines_keep_to_the_bound_that_the_threshold_rests_on():
    count = 4000
    lines = np.column_stack([np.linspace(0, 20, count), np.ones(count), np.linspace(0.9, 1.1, count)])
    found = verified(random_peaks(10, 7, rate=250), [0] * count, lines, [(0, 10)] * count)[:, EVIDENCE]
    for nats in (2, 4, 6, 10):
        assert np.mean(found > nats) <= math.exp(-nats)
