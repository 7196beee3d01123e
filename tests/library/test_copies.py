import io

import numpy as np
import pytest
import soundfile
from scipy import signal

import earmark
from earmark.analysis import analyse
from earmark.library.copies import CLIP, copies_of, stream_copies
from tests.sounds import RATE, cut, music, noise, write

SONG, BODY, JINGLE = music(30, seed=1), music(28, seed=2), music(5, seed=3)
EDITS = {"monday": np.concatenate([BODY, music(2, seed=4)]), "friday": np.concatenate([BODY, music(2, seed=5)])}
LATE = music(8, seed=6)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    write(folder / "song.flac", SONG)
    write(folder / "spots" / "jingle.wav", JINGLE)
    write(folder / "monday.flac", EDITS["monday"])
    write(folder / "friday.flac", np.pad(EDITS["friday"], (300, 0)))  # its frames fall elsewhere in the sound
    write(folder / "long.flac", np.pad(LATE, (401 * RATE, RATE)))
    write(folder / "disc.flac", music(12, seed=7, rate=44100), 44100)
    library = earmark.Library(tmp_path_factory.mktemp("library"))
    library.add(folder, jobs=1)
    return library


def same(library, sound, rate=RATE, **options):
    return library.search((sound, rate), same=True, **options)


def places(match):
    return match.start, match.end, match.query_start, match.query_end


def test_a_copy_has_all_its_fields(library):
    (match,) = same(library, signal.resample_poly(cut(SONG, 10, 20.5), 20, 21))
    assert (match.path.name, match.same) == ("song.flac", True)
    assert places(match) == pytest.approx((10, 20.5, 0, 10), abs=0.03)
    assert (match.tempo, match.pitch) == (pytest.approx(1.05, abs=0.001), pytest.approx(0.84, abs=0.02))
    assert 3.9 < match.score < 4


def test_a_time_past_six_minutes_does_not_wrap(library):
    (match,) = same(library, cut(LATE, 2, 6))
    assert places(match) == pytest.approx((403, 407, 0, 4), abs=0.02)


def test_a_48_khz_copy_of_a_44_khz_file(library):
    (match,) = same(library, cut(music(12, seed=7, rate=48000), 3, 11, rate=48000), 48000)
    assert (match.path.name, match.tempo, match.pitch) == ("disc.flac", pytest.approx(1, abs=2e-4), 0)
    assert places(match) == pytest.approx((3, 11, 0, 8), abs=0.01)


def test_the_score_does_not_depend_on_where_the_clip_was_cut(library):
    starts = [*np.arange(5, 5.04, 0.005), 0, 11.111, 25]
    scores = [same(library, cut(SONG, start, start + 5))[0].score for start in starts]
    assert np.ptp(scores) < 0.015


def test_the_score_falls_with_the_evidence(library):
    clip = cut(SONG, 5, 9)
    scores = [same(library, clip + level * noise(4))[0].score for level in (0, 1, 3)]
    assert 4 > scores[0] > scores[1] > scores[2] > 3.5


@pytest.mark.parametrize("lead_samples", [0, 300, 450])
@pytest.mark.parametrize("aired", EDITS)
def test_of_two_edits_the_right_one_is_first_and_the_other_shows_what_is_shared(library, aired, lead_samples):
    right, other = same(library, np.pad(EDITS[aired], (lead_samples, 0)))
    assert right.path.stem == aired
    assert (right.start, right.end) == pytest.approx((0, 30), abs=0.05)
    assert (other.start, other.end, other.query_end) == pytest.approx((0, 28, 28), abs=0.25)


def test_the_right_edit_is_first_within_a_programme(library):
    found = same(library, np.concatenate([music(20, seed=8), EDITS["friday"], music(20, seed=9)]))
    assert [match.path.stem for match in found] == ["friday", "monday"]


def test_an_unchanged_copy_scores_more_than_a_faster_one(library):
    clip = cut(SONG, 5.02, 15.42)
    assert same(library, clip)[0].score > same(library, signal.resample_poly(clip, 25, 26))[0].score + 0.01


def test_a_stream_finds_what_a_whole_clip_does(library):
    show = np.concatenate([music(27, seed=8), JINGLE, SONG, JINGLE, music(3, seed=9)])
    snapshot = library.store.snapshot()
    whole = copies_of(snapshot, analyse([show], (CLIP,)), name="show")
    streamed = list(stream_copies(snapshot, np.array_split(show, 77), name="show"))
    assert [match.path.stem for match in streamed] == ["jingle", "song", "jingle"]
    assert sorted(map(places, streamed)) == sorted(map(places, whole))


class Radio(io.RawIOBase):
    """A WAV stream that cannot seek, and that knows how many seconds of it were read."""

    def __init__(self, sound, on_read=lambda seconds: None):
        self.file, self.on_read = io.BytesIO(), on_read
        soundfile.write(self.file, sound, RATE, format="WAV")
        self.file.seek(0)

    def readable(self):
        return True

    def readinto(self, buffer):
        self.on_read(self.seconds)
        return self.file.readinto(memoryview(buffer)[:2048])

    @property
    def seconds(self):
        return self.file.tell() / 2 / RATE


def test_each_airing_is_told_within_five_seconds_of_its_end(library):
    pause = np.zeros(8 * RATE, np.float32)
    show = [
        music(9, seed=8),
        JINGLE,
        JINGLE,
        music(7, seed=9),
        cut(SONG, 4, 16),
        music(8, seed=10),
        cut(SONG, 0, 6),
        pause,
    ]
    radio = Radio(np.concatenate(show))
    told = [(match, radio.seconds) for match in library.follow(radio)]
    assert [match.path.stem for match, _ in told] == ["jingle", "jingle", "song", "song"]
    expected = [(0, 5, 9, 14), (0, 5, 14, 19), (4, 16, 26, 38), (0, 6, 46, 52)]
    assert [places(match) for match, _ in told] == [pytest.approx(edges, abs=0.3) for edges in expected]
    assert all(0 <= seconds - match.query_end < 5 for match, seconds in told)


def test_a_stream_is_searched_for_what_is_indexed_meanwhile(tmp_path):
    library, added = earmark.Library(), []
    library.add(write(tmp_path / "song.wav", cut(SONG, 0, 3)), jobs=1)

    def add_once(seconds):
        if seconds > 8 and not added:
            added.append(earmark.Library().add(write(tmp_path / "jingle.wav", JINGLE), jobs=1))

    (match,) = library.follow(Radio(np.concatenate([music(14, seed=8), JINGLE]), add_once))
    assert (match.path.name, match.query_start) == ("jingle.wav", pytest.approx(14, abs=0.05))
