import numpy as np
import pytest
import soxr

import earmark
from earmark.library.duplicates import groups
from tests.copies.parts import strike
from tests.sounds import RATE, cut, music, noise, tone, write

SONG = music(24, seed=1) + noise(24) / 100


def groups_of(folder, sounds, **options):
    """Index sounds by file name, and give each group as its relations by name."""
    for name, sound in sounds.items():
        write(folder / name, sound)
    library = earmark.Library()
    library.add(folder, jobs=1)
    return [{member.path.name: member.relation for member in group.members} for group in library.duplicates(**options)]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "audio"


def test_copies_across_formats_gains_and_trims_are_one_group(folder):
    sounds = {
        "a.mp3": np.pad(SONG / 3, (1234, RATE)),
        "b.ogg": SONG,
        "c.wav": SONG,
        "verse.flac": cut(SONG, 5.013, 12.013),
        "medley.flac": np.concatenate([cut(SONG, 16, 24), music(9, seed=2)]),
        "other.wav": music(24, seed=3),
    }
    relations = {
        "c.wav": "first",
        "a.mp3": "copy",
        "b.ogg": "copy",
        "verse.flac": "contained",
        "medley.flac": "overlaps",
    }
    assert groups_of(folder, sounds) == [relations]
    members = {member.path.name: member for member in earmark.Library().duplicates()[0].members}
    shared = {name: [tuple(vars(span).values()) for span in member.shared] for name, member in members.items()}
    assert shared["c.wav"] == []
    assert shared["a.mp3"] == [pytest.approx((0.08, 24.08, 0, 24), abs=0.05)]
    assert shared["verse.flac"] == [pytest.approx((0, 7, 5.01, 12.01), abs=0.03)]
    assert shared["medley.flac"] == [pytest.approx((0, 8, 16, 24), abs=0.1)]
    assert (members["c.wav"].format, members["c.wav"].bit_rate, members["c.wav"].seconds) == ("wav", 256_000, 24)
    assert sorted(path.name for path in folder.iterdir()) == sorted(sounds)


@pytest.mark.parametrize(("start", "end"), [(22, 24), (11, 12), (0, 1.5)])
def test_an_edit_is_not_a_whole_copy(folder, start, end):
    edit = SONG.copy()
    cut(edit, start, end)[:] = music(end - start, seed=4)
    (group,) = groups_of(folder, {"one.wav": SONG, "edit.wav": edit})
    assert sorted(group.values()) == ["first", "overlaps"]


def test_a_version_with_another_part_over_it_is_not_a_whole_copy(folder):
    version = SONG.copy()
    cut(version, 8, 14)[:] += music(6, seed=5) * 1.5
    (group,) = groups_of(folder, {"backing.wav": SONG, "full.wav": version})
    assert sorted(group.values()) == ["first", "overlaps"]


def test_a_recording_with_its_middle_cut_out_is_contained_in_two_ranges(folder):
    sounds = {"whole.wav": SONG, "short.wav": np.concatenate([cut(SONG, 0, 8), cut(SONG, 15, 24)])}
    assert groups_of(folder, sounds) == [{"whole.wav": "first", "short.wav": "contained"}]
    shared = earmark.Library().duplicates()[0].members[1].shared
    assert [(span.first_start, span.first_end) for span in shared] == [
        pytest.approx(span, abs=0.3) for span in [(0, 8), (15, 24)]
    ]


def test_an_album_holds_its_tracks_and_their_copies_are_groups_too(folder):
    tracks = [music(10, seed) for seed in (6, 7)]
    sounds = {"album.wav": np.concatenate(tracks), "one.wav": tracks[0], "one.ogg": tracks[0], "two.wav": tracks[1]}
    assert groups_of(folder, sounds) == [
        {"album.wav": "first", "one.wav": "contained", "one.ogg": "contained", "two.wav": "contained"},
        {"one.wav": "first", "one.ogg": "copy"},
    ]


def test_looped_music_is_a_whole_copy_of_itself(folder):
    looped = np.tile(cut(SONG, 3, 4.337), 20)
    assert groups_of(folder, {"a.wav": looped, "b.ogg": np.pad(looped, (500, 0))}) == [
        {"a.wav": "first", "b.ogg": "copy"}
    ]


def test_samples_are_copies_only_of_the_same_strike(folder):
    sounds = {f"{seed}.wav": strike(seed, modes=(183, 291, 412, 655, 1020)) for seed in range(20)}
    assert groups_of(folder, sounds | {"x.flac": sounds["7.wav"] / 4}) == [{"7.wav": "first", "x.flac": "copy"}]


def test_steady_sounds_and_a_shared_signature_tune_make_no_duplicates(folder):
    episodes = {f"episode-{n}.wav": np.concatenate([cut(SONG, 0, 3), music(40, seed=10 + n)]) for n in range(2)}
    steady = {
        "tone-1.wav": tone(1000, 5),
        "tone-2.wav": tone(1000, 9),
        "hiss-1.wav": noise(5, 1),
        "hiss-2.wav": noise(5, 2),
    }
    assert groups_of(folder, episodes | steady | {"pause-1.wav": np.zeros(RATE), "pause-2.wav": np.zeros(RATE)}) == []


def test_a_crowd_of_copies_is_one_group_and_takes_linear_time(folder, monkeypatch):
    compared, judge = [], groups.judge
    monkeypatch.setattr(groups, "judge", lambda version, reference: compared.append(1) or judge(version, reference))
    (group,) = groups_of(folder, {f"{n}.wav": cut(SONG, 0, 2) * (1 - n / 100) for n in range(60)})
    assert sorted(group.values()) == ["copy"] * 59 + ["first"]
    assert len(compared) <= 3 * 59


@pytest.mark.parametrize("speed", [1.002, 0.975, 1.042])
def test_a_transfer_at_another_speed_is_a_copy_but_is_not_safe_if_out_of_tune(folder, speed):
    sounds = {"right.wav": SONG, "transfer.ogg": soxr.resample(SONG, RATE * speed, RATE)}
    assert groups_of(folder, sounds) == [{"right.wav": "first", "transfer.ogg": "copy"}]
    transfer = earmark.Library().duplicates()[0].members[1]
    assert (transfer.tempo, 2 ** (transfer.pitch / 12)) == pytest.approx((speed, speed), abs=0.001)
    assert speed == 1.002 or not transfer.safe_to_delete


def test_quiet_sound_after_a_loud_jingle_counts(folder):
    jingle, talks = cut(SONG, 0, 6), [music(8, seed) / 400 for seed in (20, 21)]
    (group,) = groups_of(folder, {f"{n}.wav": np.r_[jingle, talk] for n, talk in enumerate(talks)})
    assert sorted(group.values()) == ["first", "overlaps"]


def test_a_quiet_ending_makes_the_longer_file_the_first(folder):
    sounds = {"cut.wav": cut(SONG, 0, 6), "whole.wav": np.r_[cut(SONG, 0, 6), music(2, seed=20) / 400]}
    assert groups_of(folder, sounds) == [{"whole.wav": "first", "cut.wav": "contained"}]


def test_only_wanted_recordings_are_grouped(folder):
    sounds = {f"{name}.wav": cut(SONG, 0, 4) for name in ("in/a", "in/b", "in/c", "out/d")}
    assert groups_of(folder, sounds, under=folder / "in") == [{"a.wav": "first", "b.wav": "copy", "c.wav": "copy"}]
    library = earmark.Library()
    library.remove(folder / "in" / "b.wav")
    assert [member.path.name for member in library.duplicates()[0].members] == ["a.wav", "c.wav", "d.wav"]
    library.remove(folder)
    assert library.duplicates() == []


def test_a_theme_in_many_episodes_is_one_group(tmp_path, monkeypatch):
    """Among many, each episode is linked to only some of the others. Here that is the next and the one before."""
    chain = {number: [other for other in (number - 1, number + 1) if 1 <= other <= 6] for number in range(1, 7)}
    monkeypatch.setattr("earmark.library.duplicates.partners", lambda parts, report: chain)
    for number in range(6):
        write(tmp_path / f"shows/{number}.wav", np.r_[music(6, seed=999), music(8, seed=number)])
    library = earmark.Library()
    library.add(tmp_path / "shows", jobs=1)
    assert [len(group.members) for group in library.duplicates()] == [6]
