"""Sounds of one kind are found by default, whole and once, whatever noise they lie in."""

import numpy as np
import pytest

import earmark
from earmark import cores
from earmark.errors import InaudibleClipError
from earmark.features import PAPER_FEATURES
from earmark.passages import proposals
from earmark.storage import compaction
from tests.animals import ambience, patter, placed, trill, yaps
from tests.sounds import RATE, music, tone, write

YAPS = {4: yaps(1), 21: yaps(2, count=7), 47: yaps(3, count=2)}
TRILLS = {12: trill(1), 33: trill(2, seconds=4)}
PATTER = {53: patter(1, 5)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    write(folder / "field.wav", placed(ambience(64), YAPS | TRILLS | PATTER))
    write(folder / "empty.wav", ambience(20, seed=1))
    write(folder / "song.wav", music(20))
    write(folder / "storm.wav", patter(2, 40))
    return folder


@pytest.fixture(scope="module")
def library(folder, tmp_path_factory):
    library = earmark.Library(tmp_path_factory.mktemp("library"))
    library.add(folder)
    return library


def spans(matches, name="field.wav"):
    return np.array(sorted((match.start, match.end) for match in matches if match.path.name == name))


def truth(events):
    return pytest.approx(np.array([(at, at + len(sound) / RATE) for at, sound in events.items()]), abs=0.2)


@pytest.mark.parametrize("count", [1, 3, 12])
def test_each_bout_is_one_result_however_long_the_clip(library, count):
    matches = library.search((yaps(9, count), RATE))
    assert len(matches) == len(YAPS)
    assert spans(matches) == truth(YAPS)


def test_the_noise_of_a_clip_neither_matches_nor_parts(library):
    for corner_hertz in (400, 4000):
        noisy = placed(ambience(3, seed=5, corner_hertz=corner_hertz), {1: trill(9)})
        matches = library.search((noisy, RATE))
        assert len(matches) == len(TRILLS)
        assert spans(matches) == truth(TRILLS)


def test_a_texture_is_found_as_an_event_and_as_a_whole_recording(library):
    matches = library.search((patter(9), RATE))
    assert len(matches) == 2
    assert spans(matches) == truth(PATTER)
    assert spans(matches, "storm.wav") == truth({0: patter(2, 40)})


def test_a_narrow_band_clip_finds_the_same(library):
    assert spans(library.search((yaps(9, rate=8000), 8000))) == truth(YAPS)


def test_the_index_proposes_what_a_full_scan_does(library, monkeypatch):
    monkeypatch.setattr(proposals, "_UNITS", 60)
    assert spans(library.search((yaps(9), RATE))) == truth(YAPS)


@pytest.fixture(scope="module")
def two_parts(folder, tmp_path_factory):
    library = earmark.Library(tmp_path_factory.mktemp("parts"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compaction, "_SMALL_SECONDS", 0)
        library.add(*(path for path in folder.iterdir() if path.name != "field.wav"), jobs=1)
        library.add(folder / "field.wav", jobs=1)
    assert len(library.store.snapshot().parts()) == 2
    return library


@pytest.mark.parametrize("units", [60, proposals._UNITS])
def test_a_part_that_holds_every_event_gets_every_candidate(two_parts, monkeypatch, units):
    monkeypatch.setattr(proposals, "_UNITS", units)
    assert spans(two_parts.search((yaps(9), RATE), cascade=earmark.Cascade(candidates=3))) == truth(YAPS)


@pytest.mark.parametrize("model", ["general", "speech"])
def test_threads_change_no_result(two_parts, monkeypatch, model):
    alone = two_parts.search((yaps(9), RATE), model=model, min_score=1, top=40)
    monkeypatch.setattr(cores, "_THREADED_HOURS", 0)
    assert two_parts.search((yaps(9), RATE), model=model, min_score=1, top=40) == alone
    assert len({match.path for match in alone}) > 1


def test_the_rest_of_the_clips_own_event_is_no_result(library, folder):
    assert [match.path.name for match in library.search(folder / "field.wav", start=54, end=56)] == ["storm.wav"]


def test_a_sound_in_a_piece_of_music_scores_under_the_same_sound_in_a_programme(tmp_path):
    library, drops = earmark.Library(), patter(1)
    library.add(
        write(tmp_path / "piece.wav", np.concatenate([music(30), drops, music(30, seed=1)])),
        write(tmp_path / "programme.wav", np.concatenate([music(30), drops, ambience(30)])),
    )
    programme, piece = library.search((patter(9), RATE), min_score=1, top=2)
    assert (programme.path.name, piece.path.name) == ("programme.wav", "piece.wav")
    assert programme.score > piece.score + 0.7


def test_the_papers_model_weighs_its_seven_features():
    distances = earmark.compare((yaps(1), RATE), (yaps(2), RATE), model="paper").distances
    assert [PAPER_FEATURES.index(name) + 1 for name in distances] == [5, 9, 10, 12, 16, 21, 23]


def test_a_cut_list_and_an_empty_one_say_so(library):
    cut, whole = (library.search((yaps(9), RATE), top=top) for top in (2, 3))
    assert (cut.more, whole.more, whole.weak) == (True, False, ())
    strict = library.search((yaps(9), RATE), min_score=3.99)
    assert (strict, [match.start for match in strict.weak]) == ([], [match.start for match in whole])


def test_examples_of_two_calls_find_both(library):
    matches = library.search((yaps(9), RATE), (trill(9), RATE), (trill(8), RATE), name="wildlife")
    assert spans(matches) == truth(dict(sorted((YAPS | TRILLS).items())))
    assert {match.query for match in matches} == {"wildlife"}


def test_a_counter_example_takes_away_its_own_kind(tmp_path):
    calls = {2: trill(1, 3600), 6: trill(2, 4700), 10: trill(3, 3600), 14: trill(4, 4700)}
    library, clip = earmark.Library(), (trill(9, 3600), RATE)
    library.add(write(tmp_path / "field.wav", placed(ambience(18), calls)))
    before = sorted(library.search(clip, min_score=2), key=lambda match: match.start)
    assert [round(match.start) for match in before] == list(calls)
    assert sorted(round(match.start) for match in library.search(clip, unlike=before[1], min_score=2)) == [2, 10]


def test_results_serve_as_examples_with_their_audio_away(tmp_path):
    library, path = earmark.Library(), write(tmp_path / "field.wav", placed(ambience(64), TRILLS | {50: trill(3)}))
    library.add(path)
    path.unlink()
    matches = library.search(earmark.Example(path, 12, 13), earmark.Example(path, 50, 51))
    assert spans(matches) == truth({33: TRILLS[33]})


def test_a_call_above_8_khz_is_heard(tmp_path):
    rate, library = 48_000, earmark.Library()
    calls = {2: trill(1, 11_000, rate=rate), 6: trill(2, 3000, rate=rate), 10: trill(3, 11_000, rate=rate)}
    library.add(write(tmp_path / "night.wav", placed(ambience(14, rate=rate), calls, rate), rate))
    assert sorted(round(match.start) for match in library.search((trill(9, 11_000, rate=rate), rate))) == [2, 10]


@pytest.mark.parametrize(("hertz", "rate", "said"), [(50_000, 192_000, "above 21 kHz"), (8, RATE, "below 20 Hz")])
def test_a_clip_that_stands_out_beyond_hearing_is_refused(library, hertz, rate, said):
    call = 0.3 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate) * np.hanning(rate)
    clip = placed(ambience(3, level=0.003, rate=rate), {1: call}, rate)
    with pytest.raises(InaudibleClipError, match=said):
        library.search((clip, rate))


@pytest.mark.parametrize("hertz", [30, 440])
def test_a_held_tone_is_heard_whatever_faint_ultrasound_goes_with_it(hertz):
    rate = 96_000
    clip = placed(tone(hertz, 2, rate), {1: tone(30_000, 0.1, rate) / 100}, rate), rate
    assert earmark.compare(clip, clip).score == pytest.approx(4)


def test_a_high_rate_alone_is_no_reason_to_refuse(library):
    rate = 192_000
    hiss = np.random.default_rng(0).normal(0, 0.01, 3 * rate).astype(np.float32)
    assert spans(library.search((placed(hiss, {1: yaps(9, rate=rate)}, rate), rate))) == truth(YAPS)


def test_vectors_are_the_same_from_the_library_and_from_the_audio(library, folder):
    stored = {one.path.name: one for one in library.vectors()}
    assert list(stored) == ["empty.wav", "field.wav", "song.wav", "storm.wav"]
    with (folder / "field.wav").open("rb") as file:
        (decoded,) = library.vectors(file)
    field = stored["field.wav"]
    assert field.vectors == pytest.approx(decoded.vectors, abs=0.02)
    assert (len(field.times), field.times[0], field.times[1]) == pytest.approx((267, 0.12, 0.36))

    def embedding(start, end):
        inside = (start < field.times) & (field.times < end)
        return (total := field.weights[inside] @ field.vectors[inside]) / np.linalg.norm(total)

    assert embedding(12, 13) @ embedding(33, 37) > 0.8 > 0.5 > embedding(12, 13) @ embedding(21, 24)
