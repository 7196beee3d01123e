"""Which version leads a group of duplicates, and what is safe to delete."""

import numpy as np
import pytest
import soundfile
import soxr

import earmark
from earmark.library.duplicates import are_current
from tests.sounds import RATE, cut, music, noise, words, write

MONO = music(8, seed=1)
STEREO = np.column_stack([MONO, 0.7 * MONO + 0.3 * music(8, seed=2)])
DENSE = sum(music(8, seed) for seed in range(8)) / 4 + noise(8) / 5


def group_in(folder):
    (library := earmark.Library()).add(folder, jobs=1)
    (group,) = library.duplicates()
    return group


def told(group):
    return [(member.path.name, member.relation, member.safe_to_delete) for member in group.members]


def with_dropout(sound):
    cut(sound := sound.copy(), 4, 4.1)[:] = 0
    return sound


@pytest.mark.parametrize(
    ("worse", "reason"),
    [
        (with_dropout(STEREO), "drops out"),
        (STEREO + noise(8)[:, None] / 20, "has more noise"),
        (STEREO.mean(axis=1), "is mono"),
        (np.column_stack([STEREO.mean(axis=1)] * 2), "has less stereo"),
        (soxr.resample(soxr.resample(STEREO, RATE, 5000), 5000, RATE), "lacks treble"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_sound_decides_and_not_the_size_or_the_age(tmp_path, worse, reason):
    write(tmp_path / "audio/a.wav", worse, subtype="FLOAT")
    write(tmp_path / "audio/b.flac", STEREO)
    group = group_in(tmp_path / "audio")
    assert told(group) == [("b.flac", "first", False), ("a.wav", "copy", True)]
    assert group.certain
    assert group.members[1].reason.startswith(reason)


def test_a_wav_made_from_an_mp3_wins_nothing(tmp_path):
    source = write(tmp_path / "audio/source.mp3", STEREO)
    write(tmp_path / "audio/decoded.wav", soundfile.read(source)[0])
    assert told(group_in(tmp_path / "audio")) == [("source.mp3", "first", False), ("decoded.wav", "copy", True)]


def test_a_copy_that_is_better_in_one_way_is_not_safe(tmp_path):
    write(tmp_path / "audio/stereo.wav", with_dropout(STEREO))
    write(tmp_path / "audio/mono.wav", STEREO.mean(axis=1))
    group = group_in(tmp_path / "audio")
    assert told(group) == [("mono.wav", "first", False), ("stereo.wav", "copy", False)]
    assert group.members[1].reason.endswith("but has wider stereo")


def test_it_says_when_the_sound_does_not_tell(tmp_path):
    write(tmp_path / "audio/one.wav", MONO)
    write(tmp_path / "audio/other.wav", MONO + 0.1 * np.roll(MONO, 1))
    group = group_in(tmp_path / "audio")
    assert (group.certain, group.members[1].relation, group.members[1].safe_to_delete) == (False, "copy", False)


def test_tags_that_only_the_worse_file_has_keep_it(tmp_path):
    write(tmp_path / "audio/bare.wav", STEREO)
    with soundfile.SoundFile(tmp_path / "audio/tagged.flac", "w", RATE, 1) as file:
        file.title = "A title"
        file.write(STEREO.mean(axis=1))
    assert told(group_in(tmp_path / "audio")) == [("bare.wav", "first", False), ("tagged.flac", "copy", False)]


def test_any_tag_about_the_music_counts_and_the_encoder_s_name_does_not(tmp_path):
    for name, tags in {"first": {}, "album": {"album": "An album"}, "technical": {"software": "A ripper"}}.items():
        sound = STEREO if name == "first" else STEREO.mean(axis=1)
        with soundfile.SoundFile(tmp_path / f"{name}.flac", "w", RATE, sound.ndim) as file:
            for tag, value in {"title": "A title", **tags}.items():
                setattr(file, tag, value)
            file.write(sound)
    group = group_in(tmp_path)
    assert told(group)[1:] == [("album.flac", "copy", False), ("technical.flac", "copy", True)]
    assert group.members[1].reason.endswith("has tags that the first lacks (album)")


def with_faint_words(sound, under_db):
    voice, part = words(2), cut(sound := sound.copy(), 3, 5)
    part += voice * np.std(part) / np.std(voice) * 10 ** (-under_db / 20)
    return sound


@pytest.mark.parametrize("suffix", ["mp3", "flac"])
def test_a_voice_far_under_dense_music_is_not_deleted_and_does_not_lead(tmp_path, suffix):
    quality = {"compression_level": 0.0, "bitrate_mode": "CONSTANT"} if suffix == "mp3" else {}
    write(tmp_path / f"audio/a-voiced.{suffix}", with_faint_words(DENSE, 33), **quality)
    write(tmp_path / "audio/b-bare.flac", DENSE)
    write(tmp_path / f"audio/c-bare.{suffix}", DENSE, **quality)
    safe = {member.path.stem: member.safe_to_delete for member in group_in(tmp_path / "audio").members}
    assert next(iter(safe)) == "b-bare"
    assert safe == {"a-voiced": False, "b-bare": False, "c-bare": True}


def test_the_distortion_of_a_clipped_version_is_not_taken_for_treble(tmp_path):
    dense = soxr.resample(DENSE, RATE, 2 * RATE)
    write(tmp_path / "audio/clipped.wav", (1.5 * dense / np.abs(dense).max()).clip(-1, 1), 2 * RATE)
    write(tmp_path / "audio/original.wav", dense, 2 * RATE)
    assert [(name, safe) for name, _, safe in told(group_in(tmp_path / "audio"))] == [
        ("original.wav", False),
        ("clipped.wav", False),
    ]


@pytest.mark.parametrize("mix_rate", [RATE, 5000])
def test_a_song_that_sounds_better_than_the_mix_that_contains_it_is_to_be_kept(tmp_path, mix_rate):
    mix = np.r_[music(6, seed=3), MONO, music(6, seed=4)]
    write(tmp_path / "audio/mix.flac", soxr.resample(mix, RATE, mix_rate), mix_rate)
    write(tmp_path / "audio/song.flac", MONO)
    first, song = group_in(tmp_path / "audio").members
    assert (song.path.name, song.safe_to_delete) == ("song.flac", False)
    assert song.reason.startswith("is worth keeping too, because the first lacks treble") == (mix_rate < RATE)
    assert ("sounds better in another file" in first.reason) == (mix_rate < RATE)


@pytest.mark.parametrize("fate", ["is missing", "has changed since it was indexed"])
def test_a_file_that_is_gone_or_changed_never_leads_and_is_never_safe(tmp_path, fate, caplog):
    best, other = write(tmp_path / "audio/best.wav", MONO), write(tmp_path / "audio/other.ogg", MONO)
    before, library = group_in(best.parent), earmark.Library()
    assert before.members[0].path == best
    assert are_current(library.store.snapshot(), [before])
    best.unlink() if fate == "is missing" else write(best, music(3, seed=9))
    assert not are_current(library.store.snapshot(), [before])
    (group,) = library.duplicates()
    assert [(one.path, one.safe_to_delete) for one in group.members] == [(other, False), (best, False)]
    assert group.members[1].reason == fate
    other.unlink()
    assert library.duplicates() == []
    assert "missing, changed or unreadable: 1" in caplog.text


def test_progress_reaches_the_end_of_each_step(tmp_path):
    library, shares = earmark.Library(), {}
    library.add(*(write(tmp_path / name, MONO) for name in ("a.wav", "b.wav")), jobs=1)
    library.duplicates(progress=shares.__setitem__)
    assert shares == {"Finding candidates": 1, "Comparing versions": 1}
