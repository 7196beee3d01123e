"""`search` and `similar` in libraries that have an encoder."""

import json

import numpy as np
import pytest

from earmark import Cascade, EarmarkError, Example, Library
from tests.kinds import KINDS, hiss, plucks, thump, write_kinds
from tests.sounds import RATE, noise, tone, write

PILOTS = {"low": 22_500, "high": 23_000}
OFF = Cascade(encoder=0)


def piloted(seed, pilot):
    """Hiss at 48 kHz, which only its faint tone tells from other hiss."""
    return hiss(seed, 6) / 2 + tone(PILOTS[pilot], 2, 48_000) / 50


def pilots(results):
    return [result.path.stem.partition("-")[0] for result in results]


@pytest.fixture
def hisses(tmp_path, analysed):
    for seed in range(24):
        pilot = list(PILOTS)[seed % 2]
        write(tmp_path / "audio" / ("here", "drive")[seed >= 16] / f"{pilot}-{seed}.wav", piloted(seed, pilot), 48_000)
    Library().add(tmp_path / "audio" / "here", tmp_path / "audio" / "drive")
    return Library()


@pytest.fixture
def programme(tmp_path, analysed):
    """Two kinds in turns, each in a slot of 5 s that it enters at 1 s."""
    sound = np.zeros(20 * RATE)
    for slot, make in enumerate([hiss, thump] * 2):
        event = make(slot)
        sound[(5 * slot + 1) * RATE :][: len(event)] += event
    Library().add(write(tmp_path / "programme.wav", sound), encoder="bands")
    return Library()


def test_what_only_the_encoder_hears_decides_among_equals(hisses, tmp_path):
    clip = piloted(50, "high"), 48_000
    before = hisses.search(clip, top=8)
    assert set(pilots(before)) == set(pilots(hisses.similar(clip, top=8))) == set(PILOTS)
    hisses.add(encoder="pilot")
    found, stored = hisses.search(clip, top=8), tmp_path / "audio/here/high-1.wav"
    assert pilots(found) == pilots(hisses.similar(clip, top=8)) == ["high"] * 8
    assert found[0].score == pytest.approx(before[0].score, abs=0.2)
    assert (
        pilots(hisses.search(clip, (piloted(51, "high"), 48_000), unlike=[(piloted(52, "low"), 48_000)], top=6))
        == ["high"] * 6
    )
    assert (
        pilots(hisses.search(Example(stored, 0.4, 1.8), top=8)) == pilots(hisses.similar(stored, top=8)) == ["high"] * 8
    )
    assert hisses.search(clip, top=8, cascade=OFF) == before


def test_an_unrelated_clip_finds_nothing_though_the_encoder_takes_it_for_the_same(hisses):
    hisses.add(encoder="pilot")
    clip = np.repeat(plucks(3), 3) + tone(PILOTS["high"], 2, 48_000) / 200, 48_000
    assert hisses.search(clip) == []
    assert len(hisses.search((piloted(50, "low"), 48_000), top=30)) >= 12


def test_recordings_that_lack_the_vectors_are_found_as_before(hisses, tmp_path):
    clip, drive = (piloted(50, "high"), 48_000), tmp_path / "audio" / "drive"
    alone = hisses.search(clip, under=drive, min_score=1)
    drive.rename(tmp_path / "drawer")
    assert hisses.add(encoder="pilot").incomplete.recordings == 8
    again = hisses.search(clip, under=drive, min_score=1)
    assert [(one.path, pytest.approx(one.score, abs=0.01)) for one in again] == [(one.path, one.score) for one in alone]
    for found in (hisses.search(clip, top=30), hisses.similar(clip, top=30)):
        assert len({one.path for one in found}) == 24
        assert pilots(one for one in found if one.path.parent != drive)[:6] == ["high"] * 6


def test_a_description_finds_its_events_and_no_others(programme, run):
    result = run("search", "--describe", "thump", "--describe", "hiss", "--describe", "a giraffe", "--json")
    found = sorted((one["query"], round(one["start"])) for one in map(json.loads, result.stdout.splitlines()))
    assert found == [("hiss", 1), ("hiss", 11), ("thump", 6), ("thump", 16)]
    assert "a giraffe: nothing scores 2.5" in result.stderr
    assert "describe" in programme.text_searches()


def test_marked_results_steer_a_description(programme):
    first, second = programme.search(describe="thump")
    assert [round(one.start) for one in programme.search(first, describe="thump")] == [round(second.start)]
    assert programme.search(describe="thump", unlike=[first]) == []


def test_similar_takes_a_description(tmp_path, analysed, run):
    Library().add(write_kinds(tmp_path / "kinds"), encoder="bands")
    for kind in ("thump", "tick"):
        found = [
            json.loads(line) for line in run("similar", "--describe", kind, "--top", 5, "--json").stdout.splitlines()
        ]
        assert [(one["query"], one["path"].split("/")[-2]) for one in found] == [(kind, kind)] * 5
    both = Library().similar(tmp_path / "kinds/thump/0.wav", describe="thump", top=4)
    assert sorted(one.path.name for one in both if one.path.parent.name == "thump") == [f"{n}.wav" for n in range(1, 5)]
    assert len(Library().similar(describe="thump", top=100)) == 5 * len(KINDS)
    with pytest.raises(EarmarkError, match="no words"):
        Library().similar(describe=" ?")


@pytest.mark.parametrize("command", ["search", "similar"])
def test_without_a_text_side_the_message_says_which_command_to_run(tmp_path, analysed, run, command):
    for encoder, cause in [(None, "has no encoder"), ("pilot", "encoder, pilot, has none")]:
        Library().add(write(tmp_path / "one.wav", hiss(1)), encoder=encoder)
        result = run(command, "--describe", "glass breaking")
        assert (result.exit_code, cause in result.stderr) == (2, True)
        assert "`earmark index --encoder laion/clap-htsat-unfused`" in result.stderr
    assert "--describe 'glass breaking'" in run(command, "glass breaking").stderr


def test_tiny_and_silent_libraries_can_be_searched(tmp_path, analysed):
    library, clip = Library(), (hiss(2), RATE)
    library.add(write(tmp_path / "silence.wav", np.zeros(RATE)), encoder="bands")
    assert library.search(clip) == library.search(describe="hiss") == library.similar(describe="hiss") == []
    library.add(write(tmp_path / "one.wav", hiss(1)), write(tmp_path / "blip.wav", noise(0.01)))
    for found in (library.search(clip), library.search(describe="hiss"), library.similar(clip)):
        assert found[0].path.name == "one.wav"
