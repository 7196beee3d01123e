from itertools import count

import numpy as np
import pytest
import soxr

import earmark
from earmark.copies.repeats import quads
from tests.audio.files import with_gaps
from tests.library.shelves import analyse_here, revise
from tests.notes import note
from tests.sounds import RATE, cut, music, noise, tone, write

THEME, ADVERT, STING = music(6, seed=1), music(8, seed=2), music(3, seed=3)
SEEDS = count(100)


def other(seconds):
    """Sound that is used nowhere else."""
    return music(seconds, next(SEEDS))


@pytest.fixture
def indexed(tmp_path, monkeypatch):
    """Join the pieces of each named recording, where a number is that many seconds of other sound, and index them."""
    analyse_here(monkeypatch)

    def index(recordings):
        for name, pieces in recordings.items():
            sounds = [other(piece) if np.isscalar(piece) else piece for piece in pieces]
            write(tmp_path / "audio" / (name if "." in name else f"{name}.wav"), np.concatenate(sounds))
        (library := earmark.Library()).add(tmp_path / "audio")
        return library

    return index


def places(repeats):
    return [[(place.path.stem, place.start, place.end) for place in repeat.places] for repeat in repeats]


def at(seconds, *starts):
    """The places of one repeat, from the name and start of each."""
    return [(name, pytest.approx(start, abs=0.5), pytest.approx(start + seconds, abs=0.5)) for name, start in starts]


def test_repeats_across_and_within_recordings_come_by_airtime(indexed):
    library = indexed(
        {
            "a.mp3": [THEME, 4.01, STING, 5, STING / 2, 2],
            "b.ogg": [1.13, THEME / 3, 5, ADVERT, 1],
            "c": [2.5, ADVERT, 7, THEME],
            "d": [9],
        }
    )
    repeats = library.repeats()
    assert places(repeats) == [
        at(6, ("a", 0), ("b", 1.13), ("c", 17.5)),
        at(8, ("b", 12.13), ("c", 2.5)),
        at(3, ("a", 10.01), ("a", 18.01)),
    ]
    assert [(one.seconds, one.airtime) for one in repeats] == [
        pytest.approx(n, abs=1) for n in [(6, 18), (8, 16), (3, 6)]
    ]
    assert all(place.complete for repeat in repeats for place in repeat.places)
    assert library.repeats(min_seconds=5) == repeats[:2]


def test_a_theme_in_sixty_episodes_has_sixty_places_however_the_join_is_cut(indexed, monkeypatch):
    episodes = {f"{number:02}": [noise(0.5 + number / 97, number), STING] for number in range(60)}
    indexed(dict(list(episodes.items())[:30]))
    library = indexed(dict(list(episodes.items())[30:]))
    expected = [at(3, *((f"{number:02}", 0.5 + number / 97) for number in range(60)))]
    assert places(library.repeats()) == expected
    monkeypatch.setattr(quads, "_PASS_KEYS", 9000)
    monkeypatch.setattr(quads, "_CHUNK_KEYS", 2000)
    shares = []
    assert places(library.repeats(progress=shares.append)) == expected
    assert len(shares) > 10
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] <= 1


def test_items_that_often_adjoin_are_apart(indexed):
    library = indexed(
        {"a": [THEME, ADVERT, 2], "b": [1, THEME, ADVERT], "c": [2, THEME, 5], "d": [3, ADVERT, 6.5, ADVERT, ADVERT]}
    )
    assert places(library.repeats()) == [
        at(8, ("a", 6), ("b", 7), ("d", 3), ("d", 17.5), ("d", 25.5)),
        at(6, ("a", 0), ("b", 1), ("c", 2)),
    ]


def test_an_airing_that_is_cut_short_does_not_cut_the_others(indexed):
    library = indexed({"a": [1, ADVERT, 1], "b": [2, ADVERT], "c": [ADVERT, 3], "d": [1, cut(ADVERT, 0, 5), 4]})
    (repeat,) = library.repeats()
    assert places([repeat]) == [at(8, ("a", 1), ("b", 2), ("c", 0)) + at(5, ("d", 1))]
    assert [place.complete for place in repeat.places] == [True, True, True, False]


def test_a_theme_that_is_talked_over_is_one_repeat_and_the_clearest_place_is_not(indexed):
    episodes = {str(number): [1, THEME + np.r_[np.zeros(3 * RATE), other(3)], 2] for number in range(4)}
    (repeat,) = indexed(episodes | {"x": [2, THEME, 1], "y": [THEME, 1]}).repeats()
    assert places([repeat]) == [at(6, *((str(number), 1) for number in range(4)), ("x", 2), ("y", 0))]
    assert repeat.places[repeat.clearest].path.stem in "xy"


def test_versions_on_one_bed_are_apart(indexed):
    monday, friday = ADVERT * 0.7 + other(8), ADVERT * 0.7 + other(8)
    library = indexed({"a": [monday, 4, friday], "b": [1, friday, 7, monday], "c": [2, monday, 1]})
    assert places(library.repeats()) == [at(8, ("a", 0), ("b", 16), ("c", 2)), at(8, ("a", 12), ("b", 1))]


def test_a_theme_keeps_its_places_in_an_episode_that_is_there_twice(indexed):
    episode = [THEME, other(12)]
    library = indexed({"a": episode, "a-again.ogg": episode, "b": [1, THEME, 2], "c": [2, THEME, 1]})
    assert sorted(places(library.repeats()), key=len) == [
        at(12, ("a-again", 6), ("a", 6)),
        at(6, ("a-again", 0), ("a", 0), ("b", 1), ("c", 2)),
    ]


def test_a_long_episode_that_is_there_twice_is_left_to_duplicates(indexed):
    episode = [THEME, other(56)]
    library = indexed({"a": episode, "a-again": episode, "b": [1, THEME, 2], "c": [2, THEME, 1]})
    assert places(library.repeats()) == [at(6, ("a-again", 0), ("a", 0), ("b", 1), ("c", 2))]


def test_an_advert_that_airs_only_twice_in_a_row_is_listed(indexed):
    assert places(indexed({"a": [7, ADVERT, ADVERT, 5]}).repeats()) == [at(8, ("a", 7), ("a", 15))]


def test_a_loop_is_not_listed_against_itself_but_two_plays_of_it_are(indexed):
    piece = np.concatenate([other(2), *[other(2.5)] * 6, other(2)])
    assert indexed({"a": [2, piece, 1]}).repeats() == []
    assert places(indexed({"b": [5, piece, 2]}).repeats()) == [at(19, ("a", 2), ("b", 5))]


def test_a_chorus_is_no_repeat_in_its_song_but_is_one_amid_other_sound(indexed, tmp_path):
    def verse(seed):
        random = np.random.default_rng(seed)
        steps = random.choice([0, 2, 4, 5, 7, 9, 11, 12], 40)
        return np.concatenate([note(220 * 2 ** (n / 12), seconds=random.uniform(0.1, 0.25)) for n in steps])

    chorus = verse(0)
    library = indexed({"song": [verse(1), chorus, verse(2), chorus], "show": [2, chorus, 7, chorus]})
    assert library.repeats(under=tmp_path / "audio/song.wav") == []
    assert [len(repeat.places) for repeat in library.repeats(under=tmp_path / "audio/show.wav")] == [2]


def test_a_sting_between_short_items_is_not_taken_for_a_chorus(indexed):
    library = indexed({"a": [STING, 4, STING, 5, STING, 4.5, STING]})
    assert places(library.repeats()) == [at(3, ("a", 0), ("a", 7), ("a", 15), ("a", 22.5))]


def test_a_short_sting_is_found_when_it_is_asked_for_and_a_shared_note_never(indexed):
    sting, hit = cut(STING, 0, 1.5), cut(THEME, 0, 0.4)
    library = indexed({"a": [2, sting, 4, hit, 2], "b": [1, hit, 5, sting, 1]})
    assert library.repeats() == []
    assert places(library.repeats(min_seconds=1)) == [at(1.5, ("a", 2), ("b", 6.4))]


def test_a_drifting_clock_is_followed(indexed):
    programme = other(60)
    library = indexed({"a": [programme], "b": [2, soxr.resample(programme, RATE, RATE * 1.0005)]})
    assert places(library.repeats()) == [at(60, ("a", 0), ("b", 2))]


def test_silence_tones_and_unrelated_sound_do_not_recur(indexed):
    steady = [np.zeros(3 * RATE), tone(440, 4), noise(2, 1)]
    assert indexed({"a": [3, *steady], "b": [4, *steady[:2], noise(2, 2)], "silent": [np.zeros(RATE)]}).repeats() == []


def test_only_wanted_recordings_count(indexed, tmp_path, monkeypatch):
    library = indexed({"x/a": [THEME, 1], "x/b": [1, THEME], "y/c": [2, THEME]})
    assert places(library.repeats(under=tmp_path / "audio/x")) == [at(6, ("a", 0), ("b", 1))]
    library.remove(tmp_path / "audio/x/a.wav")
    assert places(library.repeats()) == [at(6, ("b", 1), ("c", 2))]
    revise(monkeypatch, "peaks")
    assert earmark.Library().repeats() == []


@pytest.mark.parametrize("seconds", [0.5, -1, float("nan"), float("inf")])
def test_an_impossible_length_is_refused(indexed, seconds):
    with pytest.raises(earmark.EarmarkError, match="1 second or more"):
        indexed({"a": [1]}).repeats(min_seconds=seconds)


def test_places_after_a_long_gap_have_a_players_times(indexed, tmp_path):
    (tmp_path / "audio").mkdir()
    (tmp_path / "audio/gaps.mka").write_bytes(with_gaps({0: np.r_[THEME, other(2)], 3000: np.r_[other(1), THEME]}))
    assert places(indexed({"z": [1, THEME]}).repeats()) == [at(6, ("gaps", 0), ("gaps", 3001), ("z", 1))]
