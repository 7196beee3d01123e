"""What a search finds, and what it does not, in parts made in memory."""

import threading
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import signal

from earmark import cores
from earmark.analysis import analyse
from earmark.copies import sweeps
from earmark.copies.chains import Chain
from earmark.copies.scanner import LIVE, Scanner, find_copies
from earmark.copies.sweeps import INDEPENDENT, RESAMPLED, UNCHANGED, threshold
from earmark.library.copies import CLIP
from tests.copies.parts import as_mp3, copies_in, part_of, strike, tables_of
from tests.sounds import RATE, cut, music, noise, tone

SONGS = [music(40, seed) for seed in range(4)]
JINGLE = music(6, seed=10)
MODES = (183, 291, 412, 655, 1020)


@pytest.fixture(scope="module")
def songs():
    return part_of(*SONGS)


def near(*seconds, within=0.1):
    return pytest.approx(seconds, abs=within)


def edges(copy):
    return copy.start, copy.end, copy.clip_start, copy.clip_end


def under(sound, other, decibels):
    return sound + other[: len(sound)] * sound.std() / other.std() * 10 ** (decibels / 20)


def faster(sound, factor):
    return signal.resample(sound, round(len(sound) / factor))


def in_a_room(sound):
    tail = noise(0.5, 7) * 10 ** (-6 * np.arange(RATE // 2) / RATE)
    return under(signal.fftconvolve(sound, np.r_[1, tail / np.linalg.norm(tail)])[: len(sound)], noise(20, 8), -5)


def notes(*, tempo=1.0, pitch=1.0, seed=0, seconds=12):
    """One score, with its times divided by `tempo` and its frequencies multiplied by `pitch`."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds / tempo * RATE)) / RATE
    sound = np.zeros(len(time))
    for at, hertz in random.uniform((0, 200), (seconds, 3000), (25 * seconds, 2)):
        span = slice(max(round((at / tempo - 0.15) * RATE), 0), round((at / tempo + 0.15) * RATE))
        sound[span] += np.sin(2 * np.pi * hertz * pitch * time[span]) * np.exp(
            -(((time[span] - at / tempo) / 0.04) ** 2)
        )
    return (sound / 10).astype(np.float32)


DAMAGE = {
    "none": lambda sound: sound,
    "quiet": lambda sound: sound / 1000,
    "inaudible": lambda sound: sound / 1e6,
    "mp3": as_mp3,
    "telephone": lambda sound: signal.sosfilt(signal.butter(4, (300, 3400), "band", fs=RATE, output="sos"), sound),
    "clipped": lambda sound: np.tanh(20 * sound),
    "noise": lambda sound: under(sound, noise(20, 5), 6),
    "room": in_a_room,
    "other music": lambda sound: under(sound, music(20, seed=99), 3),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_excerpt_is_found_at_its_place(songs, damage):
    (copy,) = copies_in(songs, DAMAGE[damage](cut(SONGS[2], 13.337, 18.337)))
    assert copy.recording == 2
    assert edges(copy) == near(13.337, 18.337, 0, 5)
    assert (copy.tempo, copy.pitch) == (pytest.approx(1, abs=0.003), pytest.approx(0, abs=0.02))


@pytest.mark.parametrize("factor", [0.75, 0.9, 0.96, 0.997, 1.001, 1.005, 1.04, 1.1, 1.33])
def test_a_change_of_speed_is_measured_over_a_long_clip(songs, factor):
    (copy,) = copies_in(songs, faster(cut(SONGS[1], 4, 37), factor))
    assert edges(copy) == near(4, 37, 0, 33 / factor)
    assert copy.tempo == pytest.approx(factor, abs=0.001)
    assert copy.pitch == pytest.approx(12 * np.log2(factor), abs=0.02)


@pytest.mark.parametrize(
    ("tempo", "pitch"),
    [
        (0.9, 1),
        (1.1, 1),
        (1, 0.9),
        (1, 1.1),
        (0.92, 1.08),
        (1.1, 0.9),
        (0.75, 1),
        (1.33, 1),
        (1, 0.794),
        (1, 1.26),
        (0.8, 1.2),
    ],
)
def test_tempo_and_pitch_change_each_on_its_own(tempo, pitch):
    (copy,) = copies_in(part_of(SONGS[0], notes()), cut(notes(tempo=tempo, pitch=pitch), 2, 9))
    assert edges(copy) == near(2 * tempo, 9 * tempo, 0, 7)
    assert (copy.tempo, copy.pitch) == (pytest.approx(tempo, abs=0.003), pytest.approx(12 * np.log2(pitch), abs=0.02))


def test_a_far_slower_version_is_found_beside_the_original():
    original = cut(SONGS[0], 0, 10)
    found = copies_in(part_of(original, faster(original, 0.8).astype(np.float32)), original)
    assert [copy.tempo for copy in found] == pytest.approx([1, 1.25], abs=0.002)


def test_a_faint_faster_airing_is_found_beside_many_unchanged_ones():
    faint = under(faster(JINGLE, 1.03), noise(6), 6).astype(np.float32)
    found = copies_in(part_of(*[tables_of(JINGLE)] * 100, faint), JINGLE)
    assert [copy.recording for copy in found] == list(range(101))


def test_a_drifting_tape_is_one_copy(songs):
    time = np.arange(38 * RATE)
    (copy,) = copies_in(songs, np.interp(time * (1 + 0.001 * time / len(time)), np.arange(40 * RATE), SONGS[3]))
    assert edges(copy) == near(0, 38.04, 0, 38)


def test_other_music_is_no_copy(songs):
    assert [copy for seed in range(20, 32) for copy in copies_in(songs, music(10, seed))] == []


def test_the_same_tune_at_another_players_timing_and_tuning_is_no_copy():
    def performance(seed):
        score, player = np.random.default_rng(0), np.random.default_rng(seed)
        sound, time = np.zeros(14 * RATE), np.arange(RATE) / RATE
        beats, tuning = np.cumsum(player.normal(0.48, 0.04, 24)), player.normal(220, 0.5)
        for at, key in zip(beats, score.choice([0, 2, 4, 5, 7, 9, 11, 12], 24), strict=True):
            hertz = tuning * 2 ** (key / 12) * player.normal(1, 0.005)
            note = sum(np.sin(2 * np.pi * k * hertz * time) / k for k in range(1, 9)) * np.exp(-5 * time)
            sound[round(at * RATE) :][:RATE] += 0.1 * note
        return (sound + noise(14, seed) / 100).astype(np.float32)

    part = part_of(performance(1))
    assert [copy for seed in range(2, 8) for copy in copies_in(part, performance(seed))] == []
    assert len(copies_in(part, performance(1))) == 1


def test_other_tunes_in_one_key_and_tempo_on_one_instrument_are_no_copies():
    def tune(seed):
        random, sound, time = np.random.default_rng(seed), np.zeros(12 * RATE), np.arange(RATE) / RATE
        for beat, key in enumerate(random.choice([0, 2, 4, 5, 7, 9, 11, 12, 14, 16], 40)):
            note = sum(np.sin(2 * np.pi * k * 220 * 2 ** (key / 12) * time) / k for k in range(1, 7)) * np.exp(
                -7 * time
            )
            sound[round((0.2 + beat / 4 + random.normal(0, 0.015)) * RATE) :][:RATE] += 0.1 * note
        return sound.astype(np.float32)

    tunes = [tune(seed) for seed in range(8)]
    part = part_of(*tunes)
    assert [[copy.recording for copy in copies_in(part, sound)] for sound in tunes] == [[n] for n in range(8)]


def test_the_threshold_rises_with_the_library_and_the_hypotheses():
    unchanged, speed, free = (threshold(sweep, 1e5, 5) for sweep in (UNCHANGED, RESAMPLED, INDEPENDENT))
    assert unchanged < speed < free < unchanged + 5
    assert threshold(UNCHANGED, 1e7, 5) == pytest.approx(unchanged + np.log(100))


def test_times_past_ten_hours_do_not_wrap():
    later, recording = 37 * 3600, tables_of(np.concatenate([cut(SONGS[0], 0, 4), JINGLE]))
    recording["peaks"]["time"] += later * 1000
    recording["frames"] = np.zeros((later * 50 + len(recording["frames"]), 0), np.uint8)
    clip = analyse([JINGLE], (CLIP,)).tables
    clip["clip_peaks"][:, 0] += 11 * 3600
    (copy,) = find_copies([part_of(recording)], clip, 11 * 3600 + 6)
    assert edges(copy) == near(later + 4, later + 10, 11 * 3600, 11 * 3600 + 6, within=0.2)


def test_plays_back_to_back_stay_apart_both_ways_round():
    show = np.concatenate([cut(SONGS[0], 0, 7.7), JINGLE, JINGLE, JINGLE, cut(SONGS[1], 0, 9)])
    starts = [7.7, 13.7, 19.7]
    assert [edges(copy) for copy in copies_in(part_of(show), JINGLE)] == [near(at, at + 6, 0, 6) for at in starts]
    found = sorted(copies_in(part_of(JINGLE), show), key=lambda copy: copy.clip_start)
    assert [edges(copy) for copy in found] == [near(0, 6, at, at + 6) for at in starts]


def test_looped_music_gives_no_heap_of_offsets():
    looped = np.tile(music(1.337, seed=11), 30)
    found = copies_in(part_of(looped), cut(looped, 3, 9))
    assert 3 <= len(found) <= 8
    assert all(0 <= copy.start < copy.end <= 40.2 and 0 <= copy.clip_start < copy.clip_end <= 6 for copy in found)
    assert all(later.start > earlier.end - 0.6 for earlier, later in pairwise(found))
    assert [edges(copy) for copy in copies_in(part_of(looped), looped)] == [near(0, 40.11, 0, 40.11)]


def test_a_brief_poor_match_at_another_speed_strays_from_the_true_line(songs):
    def chain(tempo, first, last, evidence):
        return Chain(songs, 0, [0, tempo, tempo, first, last, evidence, 0.5, evidence], 0)

    true = chain(1, 0, 60, 3000)
    assert chain(1.01, 50, 54, 5).strays_from(true)
    others = chain(1, 50, 54, 5), chain(1.01, 0, 60, 75), chain(1.01, 50, 54, 200), chain(1.01, 60, 64, 5)
    assert not any(other.strays_from(true) for other in others)


def test_a_live_airing_of_a_song_with_a_chorus_is_one_copy():
    song = np.concatenate([cut(SONGS[0], 0, 4), JINGLE, cut(SONGS[0], 4, 12), JINGLE])
    part, clip = part_of(song), analyse([np.r_[cut(SONGS[1], 0, 3), cut(song, 0, 15)]], (CLIP,))
    assert len(find_copies([part], clip.tables, clip.seconds)) == 2
    (copy,) = Scanner([part], LIVE).feed(clip.tables, clip.seconds, last=True)
    assert edges(copy) == near(0, 15, 3, 18, within=0.3)


def test_a_jingle_that_fills_the_budget_is_found_in_every_recording(monkeypatch):
    monkeypatch.setattr(sweeps, "UNCHANGED", replace(UNCHANGED, votes=100))
    for name in ("INDEPENDENT", "RESAMPLED"):
        monkeypatch.setattr(sweeps, name, replace(RESAMPLED, landmarks=0))
    jingles = [tables_of(np.r_[cut(SONGS[0], 0, 0.5 + n / 190), cut(JINGLE, 0, 2)]) for n in range(8)]
    assert len(copies_in(part_of(*jingles * 40), cut(JINGLE, 0, 2))) == 320


def test_a_repeated_phrase_within_an_airing_is_not_another_airing():
    phrase = music(2.5, seed=12)
    spot = np.concatenate([phrase, music(9, seed=13), phrase])
    (copy,) = copies_in(part_of(spot), np.concatenate([cut(SONGS[0], 0, 6), spot, cut(SONGS[1], 0, 12)]))
    assert edges(copy) == near(0, 14, 6, 20)


def hum(hertz, seconds, seed):
    time = np.arange(round(seconds * RATE)) / RATE + seed / 7
    return sum(0.2 / k * np.sin(2 * np.pi * hertz * k * time + k * k) for k in range(1, 30)).astype(np.float32)


STEADY = {
    "silence": lambda seconds, seed: np.zeros(round(seconds * RATE), np.float32),
    "hum at 50 Hz": lambda seconds, seed: hum(50, seconds, seed),
    "hum at 60 Hz": lambda seconds, seed: hum(60, seconds, seed),
    "hum and hiss": lambda seconds, seed: hum(50, seconds, seed) + noise(seconds, seed) / 30,
    "test tone": lambda seconds, seed: tone(1000, seconds),
    "dial tone": lambda seconds, seed: (tone(350, seconds) + tone(440, seconds)) / 2,
    "noise": noise,
}


@pytest.mark.parametrize("coding", [np.asarray, as_mp3])
def test_steady_sounds_do_not_match_one_another(coding):
    part = part_of(*(coding(make(12, 1)) for make in STEADY.values()))
    found = {
        (name, seconds): copies_in(part, coding(make(seconds, 2)))
        for name, make in STEADY.items()
        for seconds in (1, 7)
    }
    assert {case for case, copies in found.items() if copies} == set()


@pytest.mark.parametrize("modes", [(), MODES])
@pytest.mark.parametrize("coding", [np.asarray, as_mp3])
def test_a_drum_sample_matches_itself_and_no_other_strike(modes, coding):
    part = part_of(*(strike(seed, modes=modes) for seed in range(30)))
    for seed in (3, 17):
        (copy,) = copies_in(part, coding(strike(seed, modes=modes)) / 2)
        assert copy.recording == seed
        assert edges(copy) == near(0, 0.2, 0, 0.2, within=0.02)
    assert copies_in(part, strike(99, modes=modes)) == []


def test_a_drum_sample_is_found_wherever_a_pattern_plays_it():
    pattern, places = np.zeros(6 * RATE, np.float32), (0.503, 1.777, 4.2109)
    for seed, at in [*((0, at) for at in places), (1, 1.1), (2, 3.0), (3, 5.0)]:
        pattern[round(at * RATE) :][: RATE // 5] = strike(seed, modes=MODES)
    found = copies_in(part_of(pattern), strike(0, modes=MODES))
    assert [copy.start for copy in found] == near(*places, within=0.01)


def test_a_drum_sample_padded_with_silence_is_still_short():
    (copy,) = copies_in(part_of(strike(1), strike(2)), np.pad(strike(2), (777, 3 * RATE)))
    assert (copy.recording, copy.clip_start - copy.start) == (1, pytest.approx(777 / RATE, abs=0.005))


def test_half_a_second_is_enough(songs):
    for start in np.arange(1, 39, 1.2345):
        (copy,) = copies_in(songs, cut(SONGS[1], start, start + 0.5))
        assert (copy.recording, copy.start) == (1, pytest.approx(start, abs=0.02))


def test_one_shared_hit_does_not_make_two_songs_copies():
    one, other = SONGS[0].copy(), SONGS[1].copy()
    cut(one, 5, 5.8)[:] = cut(other, 9, 9.8)[:] = cut(JINGLE, 1, 1.8)
    assert copies_in(part_of(one), other) == []


def test_a_flood_of_one_sound_hides_neither_another_nor_its_own_airings():
    sting = tables_of(cut(JINGLE, 0, 2))
    part = part_of(*[sting] * 1500, SONGS[0])
    found = copies_in(part, np.concatenate([cut(JINGLE, 0, 2), cut(SONGS[0], 20, 23)]))
    assert [copy.recording for copy in found] == list(range(1501))
    assert edges(found[-1]) == near(20, 23, 2, 5, within=0.2)


@pytest.mark.parametrize("threaded_hours", [0, 1e9])
def test_every_part_is_searched_and_unwanted_slots_are_not(monkeypatch, threaded_hours):
    monkeypatch.setattr(cores, "_THREADED_HOURS", threaded_hours)
    parts = [part_of(music(8, seed=40 + n), JINGLE, first_id=2 * n) for n in range(7)]
    parts[3] = replace(parts[3], wanted=np.array([True, False]))
    parts[5] = replace(parts[5], wanted=np.array([False, False]))
    assert [copy.recording for copy in copies_in(parts, JINGLE)] == [1, 3, 5, 9, 13]
    assert copies_in([], JINGLE) == []


def test_a_copy_is_followed_through_a_pause_and_through_a_burst_of_noise():
    recording = np.concatenate([cut(SONGS[0], 0, 8), np.zeros(25 * RATE, np.float32), SONGS[1]])
    clip = recording.copy()
    cut(clip, 45, 49)[:] = noise(4)
    assert [edges(copy) for copy in copies_in(part_of(recording), clip)] == [near(0, 73, 0, 73)]


def test_a_cut_gives_a_range_on_each_side_of_it(songs):
    found = copies_in(songs, np.concatenate([cut(SONGS[0], 2, 14), cut(SONGS[0], 19, 30)]))
    assert [edges(copy) for copy in found] == [near(2, 14, 0, 12, within=0.25), near(19, 30, 12, 23, within=0.25)]


def test_a_long_clip_is_searched_on_other_threads_with_the_same_result(songs):
    show, threads = np.concatenate([music(25, seed=20), SONGS[1], faster(SONGS[2], 1.2), music(25, seed=21)]), set()

    def sweep_window(*given, **options):
        threads.add(threading.current_thread())
        return sweeps.sweep_window(*given, **options)

    def scanned(**options):
        threads.clear()
        scanner = Scanner([songs], sweeper=sweep_window)
        return [copy for found, _ in scanner.scan([show.astype(np.float32)], **options) for copy in found]

    in_turn = scanned(live=True)
    assert threads == {threading.current_thread()}
    assert [copy.recording for copy in in_turn] == [1, 2]
    assert scanned() == in_turn
    assert threading.current_thread() not in threads


def test_a_live_scanner_holds_no_more_as_time_goes_on():
    scanner, found, held = Scanner([part_of(JINGLE)], LIVE), 0, []
    rows = analyse([np.concatenate([cut(SONGS[0], 0, 4), JINGLE])], (CLIP,)).tables
    tracemalloc.start()
    for turn in range(16):
        peaks = rows["clip_peaks"] + [10 * turn, 0, 0]
        found += len(list(scanner.feed(rows | {"clip_peaks": peaks}, 10 * (turn + 1), last=turn == 15)))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert found == 16
    assert held[-2] < 1.05 * held[5]
