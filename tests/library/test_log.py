import time
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

import earmark
from earmark.errors import AudioError
from earmark.library import copy_workers
from earmark.library.clocks import NamePattern, WallClock, later
from earmark.library.log import totals
from tests.library.test_copies import Radio
from tests.sounds import RATE, cut, music, words, write

BED, SCRIPT = 0.5 * music(12, seed=1), words(12, seed=2)
MONDAY = BED + SCRIPT
SPOTS = {
    "monday": MONDAY,
    "friday": BED + np.r_[cut(SCRIPT, 0, 5), words(2, seed=3), cut(SCRIPT, 7, 12)],
    "other": BED + words(12, seed=4),
    "short": np.r_[cut(MONDAY, 0, 4), cut(MONDAY, 8, 12)],
}
TALK = words(5, seed=5)
SHOW = np.concatenate(
    [TALK, SPOTS["friday"], MONDAY, SPOTS["short"], BED, cut(SPOTS["other"], 0, 7), TALK, BED + words(12, 6), MONDAY]
)
LOG = [
    ("friday", 5, 17, True),
    ("monday", 17, 29, True),
    ("short", 29, 37, True),
    ("other", 49, 56, False),
    ("monday", 73, 85, True),
]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder, library = tmp_path_factory.mktemp("spots"), earmark.Library(tmp_path_factory.mktemp("library"))
    library.add(*(write(folder / f"{name}.wav", sound) for name, sound in SPOTS.items()), jobs=1)
    return library


def rows(airings):
    return [(one.path.stem, round(one.query_start), round(one.query_end), one.complete) for one in airings]


def test_each_airing_is_one_row_of_the_right_version_and_the_bed_is_none(library):
    assert rows(library.log((SHOW, RATE))) == LOG


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_long_programme_is_swept_in_workers_unless_they_see_another_library(library, monkeypatch, is_changed):
    expected, swept_here, sweep_here = list(library.log((SHOW, RATE))), [], copy_workers.sweep_window

    def counted(window, parts, deep):
        swept_here.append(window.start)
        return sweep_here(window, parts, deep=deep)

    monkeypatch.setattr(copy_workers, "_LEAST_PROGRAMME_SECONDS", 5)
    monkeypatch.setattr(copy_workers, "core_count", lambda: 2)
    monkeypatch.setattr(copy_workers, "sweep_window", counted)
    if is_changed:
        monkeypatch.setattr(copy_workers, "_identity", lambda part: (0, 0))
    assert list(library.log((SHOW, RATE))) == expected
    assert len(swept_here) == (9 if is_changed else 1)


def test_a_stream_gives_the_same_rows_soon_after_each_ends_with_the_wall_clock(library):
    radio, began = Radio(np.r_[SHOW, words(20, seed=7)]), datetime.now(UTC)
    told = [(airing, radio.seconds) for airing in library.log(radio)]
    assert rows(airing for airing, _ in told) == LOG
    assert all(seconds - airing.query_end < 16 for airing, seconds in told)
    assert told[0][0].clock_start >= began


def test_the_bed_scores_clearly_under_the_advert_in_a_search(library):
    aired, bare = (library.search((sound, RATE), same=True)[0] for sound in (MONDAY, BED))
    assert aired.score - bare.score > 0.15
    assert bare.heard < 0.75 < 0.98 < aired.heard


def test_an_airing_with_a_dropout_is_not_complete(library):
    aired = SPOTS["other"].copy()
    cut(aired, 5, 7)[:] = 0
    assert rows(library.log((aired, RATE))) == [("other", 0, 12, False)]


@pytest.mark.parametrize("lost_seconds", [0, 0.1, -0.5])
def test_an_airing_across_two_files_is_one_row(library, tmp_path, lost_seconds):
    files = write(tmp_path / "a.wav", cut(SHOW, 0, 11)), write(tmp_path / "b.wav", cut(SHOW, 11 + lost_seconds, 29))
    first, second = library.log(*files, started=datetime(2026, 3, 1, 23, 59, 50))
    assert [(one.query, one.path.stem, one.complete) for one in (first, second)] == [
        (str(files[0]), "friday", True),
        (str(files[1]), "monday", True),
    ]
    assert (first.query_end, second.query_start) == pytest.approx((17 - lost_seconds, 6 - lost_seconds), abs=0.1)
    assert abs(first.clock_start - datetime(2026, 3, 1, 23, 59, 55)) < timedelta(seconds=0.1)
    assert [(total.day, total.airings) for total in totals([first, second, second])] == [
        (date(2026, 3, 1), 1),
        (date(2026, 3, 2), 2),
    ]


def test_names_order_the_files_and_part_those_that_do_not_follow_on(library, tmp_path):
    early = write(tmp_path / "fm4_20260301-060000.wav", cut(SPOTS["other"], 0, 6))
    for name, complete in (("am_20260301-060006", [True]), ("am_20260301-090000", [False, False])):
        late = write(tmp_path / f"{name}.wav", cut(SPOTS["other"], 6, 12))
        airings = list(library.log(late, early, name_pattern="%Y%m%d-%H%M%S"))
        assert [airing.complete for airing in airings] == complete
        assert abs(airings[0].clock_start - datetime(2026, 3, 1, 6)) < timedelta(seconds=0.1)


def test_a_programme_that_is_in_the_library_does_not_hide_its_spots(tmp_path):
    library, show = earmark.Library(), write(tmp_path / "show.wav", np.r_[TALK, MONDAY])
    library.add(show, write(tmp_path / "monday.wav", MONDAY), jobs=1)
    assert rows(library.log(show)) == [("monday", 5, 17, True)]


def test_an_unreadable_file_is_skipped_unless_the_clock_needs_its_length(library, tmp_path):
    spot, errors = write(tmp_path / "spot.wav", SPOTS["short"]), []
    assert len(list(library.log(spot, tmp_path / "gone.wav", spot, skipped=errors.append))) == 2
    assert [error.name for error in errors] == [str(tmp_path / "gone.wav")]
    airings = library.log(spot, tmp_path / "gone.wav", spot, skipped=errors.append, started=datetime(2026, 3, 1))
    assert next(airings).path.stem == "short"
    with pytest.raises(AudioError, match="clock times"):
        next(airings)


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("%Y-%m-%d_%H%M", "radio 1 2026-03-01_0630 (2).mp3"), ("%Y/%b/%d/%H.%M", "2025/2026/Mar/1/06.30.ts")],
)
def test_a_time_is_found_anywhere_in_a_path(pattern, name):
    assert NamePattern(pattern).time_of(name) == datetime(2026, 3, 1, 6, 30)


@pytest.mark.parametrize(
    ("pattern", "cause"), [("%H%M", "needs a year"), ("%Y%M%d%H%M", "twice"), ("%Q", "%Q"), ("%Y%m%d", "no time")]
)
def test_a_pattern_that_cannot_work_is_refused(library, pattern, cause):
    with pytest.raises(earmark.EarmarkError, match=cause):
        library.log("/20261399.wav", name_pattern=pattern)


def test_a_time_keeps_its_zone():
    assert later(datetime.fromisoformat("2026-03-01T23:00+05:30"), 3600.5).isoformat() == (
        "2026-03-02T00:00:00.500000+05:30"
    )


def test_the_wall_clock_allows_for_a_stall_and_not_for_a_backlog(monkeypatch):
    clock = WallClock()
    for seconds, now in [(0, 1000), (10, 1019), (20, 1020), (30, 1130), (40, 1140)]:
        monkeypatch.setattr(time, "time", lambda now=now: now)
        clock.arrived(seconds)
    assert [clock.time_of(seconds).timestamp() for seconds in (5, 35)] == [1005, 1135]
