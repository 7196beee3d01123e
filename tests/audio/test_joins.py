"""Chained Ogg, transport streams that change their programs, and files that were appended to each other."""

import io
import zlib

import numpy as np
import pytest
import soundfile

from earmark.audio import RATE, SoundTrack, links
from earmark.audio.decoder import Decoder, read
from earmark.audio.excerpts import write_excerpt
from earmark.audio.headers import shows_a_join
from earmark.audio.joins import ProgramFinder
from earmark.errors import AudioError
from earmark.features.blocks import blocks
from tests.audio.files import encoded, in_channel, mp3, piece, place_of, plain, repaged, transport_stream
from tests.sounds import cut, tone

SECONDS = 5


def song(seed, rate=RATE):
    return piece(seed, rate, SECONDS)


def vorbis(seed, rate=44100, channels=1):
    return plain(in_channel(song(seed, rate), 0, channels), rate, "OGG")


def opus(seed, **options):
    return encoded(song(seed, 48000), 48000, "ogg", "libopus", **options)


def broadcast(seed, codec="mp2", **options):
    return transport_stream([song(seed, 48000)], codec, **options)


SAME_SERIAL, M2TS = {"fflags": "+bitexact"}, {"mpegts_m2ts_mode": "1"}
# Each maker takes a seed. A file is the first, the second and the first again. The number is how many seconds the third
# may be out of place, since some encoders pad their sound.
JOINED = {
    "rate.ogg": (vorbis, lambda n: vorbis(n, 48000), 0.001),
    "channels.ogg": (vorbis, lambda n: vorbis(n, channels=2), 0.001),
    "codec.ogg": (vorbis, opus, 0.001),
    "flac.ogg": (opus, lambda n: encoded(song(n), RATE, "ogg", "flac"), 0.001),
    "one-serial.ogg": (lambda n: opus(n, muxing=SAME_SERIAL),) * 2 + (0.001,),
    "pid.ts": (broadcast, lambda n: broadcast(n, mpegts_start_pid="300"), 0.06),
    "codec.ts": (broadcast, lambda n: broadcast(n, "ac3"), 0.06),
    "program.ts": (broadcast, lambda n: broadcast(n, "aac", mpegts_service_id="7", mpegts_start_pid="300"), 0.1),
    "codec.m2ts": (lambda n: broadcast(n, "ac3", **M2TS), lambda n: broadcast(n, "eac3", **M2TS), 0.06),
    "two.flac": (
        lambda n: plain(song(n), RATE, "FLAC"),
        lambda n: plain(song(n, 96000), 96000, "FLAC", "PCM_24"),
        0.001,
    ),
    "two.mka": (
        lambda n: encoded(song(n), RATE, "matroska", "flac"),
        lambda n: encoded(song(n), RATE, "matroska", "pcm_s16le"),
        0.003,
    ),
    "two.wav": (lambda n: plain(song(n)), lambda n: plain(song(n, 8000), 8000), 0.001),
    "two.m4a": (lambda n: encoded(song(n), RATE, "mp4", "aac"),) * 2 + (0.13,),
    "mixed.aiff": (lambda n: plain(song(n), container="AIFF"), vorbis, 0.001),
    "mixed.ogg": (vorbis, lambda n: plain(song(n), container="FLAC"), 0.001),
}


def joined(name):
    first, second, _ = JOINED[name]
    return first(0) + second(1) + first(2)


class Pipe(io.BytesIO):
    """It gives a few bytes at a time, so that joins fall across reads."""

    def seekable(self):
        return False

    def read1(self, count):
        return super().read1(min(count, 97))


@pytest.mark.parametrize("name", JOINED)
def test_every_link_is_decoded_in_its_place_and_a_start_lands_there(tmp_path, name):
    (path := tmp_path / name).write_bytes(joined(name))
    decoder, slack = Decoder(path), JOINED[name][2]
    whole = np.concatenate(list(decoder))
    assert (decoder.warnings, decoder.tracks) == ([], 1)
    assert len(whole) / RATE == pytest.approx(3 * SECONDS, abs=1.5 * slack)
    for number in range(3):
        at, likeness = place_of(cut(song(number), 3, 4), whole)
        assert at == pytest.approx(number * SECONDS + 3, abs=slack)
        assert likeness > 0.9
    for start in (4.5, 8.5, 13.5):
        assert place_of(read(path, start=start, end=start + 1), whole)[0] == pytest.approx(start, abs=0.004)
    with pytest.raises(AudioError, match="no sound at"):
        read(path, start=16)


@pytest.mark.parametrize("name", ["codec.ogg", "one-serial.ogg", "pid.ts", "two.flac", "two.mka"])
def test_a_pipe_is_followed_through_its_joins(name):
    data = joined(name)
    assert len(read(Pipe(data))) == pytest.approx(len(read(io.BytesIO(data))), abs=0.002 * RATE)


@pytest.mark.parametrize("name", ["rate.ogg", "one-serial.ogg", "two.flac", "two.mka"])
def test_a_file_too_large_to_search_loses_nothing(monkeypatch, name):
    monkeypatch.setattr(links, "_MOST_SEARCHED_BYTES", 0)
    first, second, _ = JOINED[name]
    assert len(read(io.BytesIO(first(0) + second(1)))) / RATE == pytest.approx(2 * SECONDS, abs=0.03)


@pytest.mark.parametrize("name", ["rate.ogg", "two.flac", "two.mka"])
def test_the_ends_of_a_file_show_whether_it_was_joined(name):
    first, second = JOINED[name][0](0), JOINED[name][1](1)
    assert not shows_a_join(io.BytesIO(first), first[:4096])
    assert shows_a_join(io.BytesIO(first + second), first[:4096])


@pytest.mark.parametrize("count", [1, 2, 12, 13])
def test_flac_files_of_one_length_show_their_joins(count):
    one = plain(song(0), RATE, "FLAC")
    assert shows_a_join(io.BytesIO(one * count), one[:4096]) == (count > 1)


@pytest.mark.parametrize("container", ["adts", "latm"])
def test_a_seek_lands_in_place_after_aac_has_changed_its_rate(container):
    file = io.BytesIO(b"".join(encoded(song(n, rate), rate, container, "aac") for n, rate in enumerate([48000, 22050])))
    assert place_of(read(file, start=8, end=9), read(file))[0] == pytest.approx(8, abs=0.03)


def test_a_seek_lands_in_place_on_ogg_pages_that_begin_inside_a_packet():
    sound = np.random.default_rng(0).normal(0, 0.1, (12 * 44100, 2))
    file = io.BytesIO(repaged(plain(sound, 44100, "OGG")))
    whole = read(file)
    assert len(whole) == 12 * RATE
    for start in range(4, 10):
        assert place_of(read(file, start=start, end=start + 1), whole)[0] == pytest.approx(start, abs=0.004)


@pytest.mark.parametrize("second", [vorbis, lambda n: encoded(song(n), RATE, "adts", "aac")], ids=["ogg", "aac"])
def test_another_format_after_an_mp3_is_decoded_in_its_place(second):
    decoder = Decoder(file := io.BytesIO(mp3(song(0, 44100)) + second(1)))
    whole = np.concatenate(list(decoder))
    assert not decoder.warnings
    assert place_of(cut(song(1), 3, 4), whole)[0] == pytest.approx(SECONDS + 3, abs=0.1)
    assert place_of(read(file, start=8, end=9), whole)[0] == pytest.approx(8, abs=0.001)


def test_an_excerpt_across_a_join_keeps_its_length():
    write_excerpt(io.BytesIO(vorbis(0) + vorbis(1, 48000, 2)), 4, 6, file := io.BytesIO())
    facts = soundfile.info(io.BytesIO(file.getvalue()))
    assert (facts.samplerate, facts.channels, facts.duration) == (44100, 1, 2)


def test_a_header_inside_a_packet_is_no_join():
    """WavPack keeps the header of the WAV that it was made from."""
    samples = np.frombuffer(bytes(100) + plain(song(0))[:500], ">i2").astype(np.int16)
    assert len(read(io.BytesIO(plain(samples, container="AIFF")))) == 300


def test_a_link_that_is_ruined_costs_only_itself():
    decoder = Decoder(io.BytesIO(vorbis(0) + vorbis(1)[:200] + vorbis(2, 48000)))
    assert sum(map(len, decoder)) / RATE == pytest.approx(2 * SECONDS, abs=0.001)
    assert "joined on at 5.0 s is left out" in decoder.warnings[0]


@pytest.mark.parametrize(
    "first", [vorbis, broadcast, lambda n: mp3(song(n, 44100)), lambda n: plain(song(n), container="AIFF")]
)
def test_bytes_that_give_no_sound_are_reported(first):
    decoder = Decoder(io.BytesIO(first(0) + bytes(range(256)) * 1000))
    assert sum(map(len, decoder)) / RATE == pytest.approx(SECONDS, abs=0.05)
    assert len(decoder.warnings) == 1


def test_a_broadcasts_clock_runs_on_through_a_change_of_pid():
    whole = read(io.BytesIO(broadcast(0, delay=1) + broadcast(1, delay=1 + SECONDS + 2, mpegts_start_pid="300")))
    assert place_of(cut(song(1), 3, 4), whole)[0] == pytest.approx(SECONDS + 2 + 3, abs=0.02)


def test_a_track_that_begins_midway_keeps_the_files_time(tmp_path):
    (path := tmp_path / "a.ts").write_bytes(broadcast(0) + transport_stream([song(1, 48000), song(2, 48000)], "mp2"))
    decoder = Decoder(path)
    first, second = np.concatenate(list(decoder)), read(SoundTrack(path, 2))
    assert decoder.tracks == 2
    assert place_of(cut(song(1), 3, 4), first)[0] == place_of(cut(song(2), 3, 4), second)[0]
    assert not cut(second, 0, SECONDS - 0.1).any()


def test_only_a_change_of_sound_in_a_long_program_table_is_a_join():
    def packets(pid, table, body):
        def mirrored(data):
            return bytes(int(f"{byte:08b}"[::-1], 2) for byte in data)

        section = bytes([table]) + (0xB000 + len(body) + 9).to_bytes(2) + b"\0\1\xc1\0\0" + body
        section = b"\0" + section + mirrored((zlib.crc32(mirrored(section)) ^ 0xFFFFFFFF).to_bytes(4, "little"))
        headers = {at: b"G" + (pid | 0x4000 * (at == 0)).to_bytes(2) + b"\x10" for at in range(0, len(section), 184)}
        return b"".join((header + section[at : at + 184]).ljust(188, b"\xff") for at, header in headers.items())

    def program(subtitles, sound_pid):
        streams = [b"\6\xe2" + bytes([n]) + b"\xf0\2\x59\0" for n in range(subtitles)]
        return packets(32, 2, b"\xe1\0\xf0\0" + b"".join(streams) + b"\6\xe1" + bytes([sound_pid]) + b"\xf0\2\x6a\0")

    unchanged = packets(0, 0, b"\0\1\xe0\x20") + program(30, 1) + program(31, 1)
    assert ProgramFinder().find(unchanged + program(31, 2), 1 << 20) == len(unchanged) + 188


def test_treble_keeps_its_time_through_a_chain():
    high = np.concatenate([np.zeros(48000), tone(13_000, 1, 48000), np.zeros(48000)])
    decoder = Decoder(io.BytesIO(vorbis(0, 8000) + encoded(high, 48000, "ogg", "flac")), treble=True)
    rows = np.concatenate([block.treble[block.core] for block in blocks(decoder, treble=decoder.treble)])
    assert np.flatnonzero(rows[:, 4] > rows[:, 4].max() / 2).tolist() == list(range(300, 350))
