import io
import itertools

import numpy as np
import pytest
import soundfile

import earmark
from earmark.errors import AudioError, SilentClipError
from earmark.library import heard_examples
from tests.sounds import RATE, cut, music, noise, write

PLACES = (5.0, 20.0, 22.0, 41.3)  # the middle two are back to back
SONG = music(40, seed=1)


def sweep(seed, seconds=2.0):
    """Noise through a moving resonance: each take has other samples and the same sound."""
    frames = np.fft.rfft(noise(seconds, seed).reshape(-1, 160))
    centres = 1500 + 1100 * np.sin(np.linspace(0, 9, len(frames)))[:, None]
    frames /= 1 + ((np.fft.rfftfreq(160, 1 / RATE) - centres) / 150) ** 2
    return np.fft.irfft(frames).ravel().astype(np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    show = music(50, seed=2)
    for seed, at in enumerate(PLACES):
        cut(show, at, at + 2)[:] = sweep(seed)
    write(folder / "show.flac", show)
    write(folder / "music" / "song.flac", SONG)
    write(folder / "music" / "blip.wav", music(0.06, seed=4))
    write(folder / "pause.wav", np.zeros(RATE))
    return folder


@pytest.fixture(scope="module")
def library(folder, tmp_path_factory):
    library = earmark.Library(tmp_path_factory.mktemp("library"))
    library.add(folder)
    return library


def test_every_other_take_is_found_and_nothing_else(library):
    matches = library.search((sweep(99), RATE))
    assert sorted(match.start for match in matches) == pytest.approx(PLACES, abs=0.1)
    assert {(match.path.name, match.same) for match in matches} == {("show.flac", False)}
    assert [match.end - match.start for match in matches] == pytest.approx([2] * 4, abs=0.15)


@pytest.mark.parametrize(
    ("rate", "gain", "kind"), [(16_000, 1, "WAV"), (8000, 1, "WAV"), (48_000, 0.003, "FLAC"), (44_100, 1, "MP3")]
)
def test_an_excerpt_comes_first_whatever_its_rate_gain_and_codec(library, rate, gain, kind):
    clip = io.BytesIO()
    soundfile.write(clip, gain * cut(music(40, seed=1, rate=rate), 12.345, 15, rate), rate, format=kind)
    clip.seek(0)
    best = library.search(clip)[0]
    assert (best.path.name, best.same) == ("song.flac", True)
    assert best.start - best.query_start == pytest.approx(12.345, abs=0.1)
    assert best.score >= 3.5


@pytest.mark.parametrize(("model", "least"), [("frames", 25), ("paper", 25), ("general", 7)])
def test_with_no_threshold_results_are_many_in_order_and_apart(library, model, least):
    """The general model lists a whole piece of music once."""
    matches = library.search((sweep(99), RATE), top=25, min_score=1, model=model)
    assert len(matches) >= least
    assert all(a.score > b.score for a, b in itertools.pairwise(matches))
    for a, b in itertools.combinations(matches, 2):
        assert a.path != b.path or a.end <= b.start or b.end <= a.start


def test_a_clip_of_a_twentieth_of_a_second_is_found(library):
    best = library.search((music(0.06, seed=4)[:800], RATE), min_score=1)[0]
    assert best.path.name == "blip.wav"


def test_a_recording_much_shorter_than_the_clip_is_placed_in_the_clip(tmp_path):
    library = earmark.Library()
    library.add(write(tmp_path / "take.wav", sweep(1)))
    (match,) = library.search((np.concatenate([music(7, seed=8), sweep(2), music(5, seed=9)]), RATE), min_score=1)
    assert (match.start, match.end, match.query_start, match.query_end) == pytest.approx((0, 2, 7, 9), abs=0.1)


def test_a_clip_from_the_library_does_not_match_itself(library, folder):
    matches = library.search(folder / "show.flac", start=20, end=22)
    assert sorted(match.start for match in matches) == pytest.approx([5, 22, 41.3], abs=0.1)
    assert (matches[0].query_start, matches[0].query_end) == pytest.approx((20, 22), abs=0.1)
    assert folder / "show.flac" not in {match.path for match in library.search(folder / "show.flac", min_score=1)}


def test_silence_around_a_clip_is_left_out(library):
    best = library.search((np.pad(sweep(99), (3 * RATE, RATE)), RATE))[0]
    assert (best.query_start, best.query_end) == pytest.approx((3, 5), abs=0.1)


@pytest.mark.parametrize("same", [False, True])
def test_a_silent_clip_is_refused(library, same):
    with pytest.raises(SilentClipError, match="silent"):
        library.search((np.zeros(RATE), RATE), same=same)


def test_under_keeps_to_a_folder(library, folder):
    matches = library.search((sweep(99), RATE), under=folder / "music", min_score=1)
    assert {match.path.parent for match in matches} == {folder / "music"}


def test_each_stage_takes_what_the_one_before_gave(library, folder):
    stages = []
    cascade = earmark.Cascade(candidates=12, finalists=3)
    library.search((sweep(99), RATE), under=folder / "show.flac", explain=stages.append, cascade=cascade)
    analysis, copies, index, means, warp, events, model = stages
    assert [stage.name for stage in (analysis, copies, events, model)] == ["analysis", "copies", "events", "3 model"]
    assert [stage.name for stage in (index, means, warp)] == ["0 index", "1 means", "2 DTW"]
    assert (means.candidates_in, warp.candidates_in) == (index.candidates_out, means.candidates_out)
    assert (index.candidates_out, warp.candidates_out, events.candidates_out) == (12, 3, 3)
    assert model.candidates_in == warp.candidates_out + events.candidates_out


@pytest.mark.parametrize("name", ["max_means", "max_rough"])
def test_a_threshold_of_zero_stops_everything(library, name):
    assert library.search((sweep(99), RATE), cascade=earmark.Cascade(**{name: 0})) == []


def test_the_papers_setting_finds_them_too(folder):
    library = earmark.Library()
    library.add(folder, settings={"passages": {"classes": 64, "nbest": 3}})
    matches = library.search((sweep(99), RATE), cascade=earmark.Cascade(nbest=2, shift=1, score="s1"))
    assert sorted(match.start for match in matches) == pytest.approx(PLACES, abs=0.1)


def test_a_clip_over_the_limit_is_refused_with_the_way_out(library, monkeypatch):
    monkeypatch.setattr(heard_examples, "LONGEST_CLIP_SECONDS", 5)
    with pytest.raises(AudioError, match="--same"):
        library.search((SONG, RATE))
    assert library.search((SONG, RATE), same=True)[0].path.name == "song.flac"


@pytest.mark.parametrize("options", [{"top": 0}, {"min_score": 5}, {"min_score": float("nan")}])
def test_options_out_of_range_are_refused(library, options):
    with pytest.raises(earmark.EarmarkError, match="must"):
        library.search((SONG, RATE), **options)
