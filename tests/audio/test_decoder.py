import io
import os
import socket
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

from earmark.audio import RATE
from earmark.audio.decoder import Decoder, read
from earmark.audio.excerpts import write_excerpt
from earmark.audio.feeds import identity
from earmark.audio.files import audio_files
from earmark.audio.timeline import bookmarks
from earmark.errors import AudioError
from tests.audio.files import (
    DAMAGED,
    KINDS,
    SECONDS,
    encoded,
    in_channel,
    made,
    mp3,
    piece,
    place_of,
    plain,
    with_data_length,
)
from tests.sounds import cut, tone, write


def saved(tmp_path, name):
    (tmp_path / name).write_bytes(made(name)[0])
    return tmp_path / name


@pytest.mark.parametrize("name", KINDS)
def test_sound_is_at_the_right_second(tmp_path, name):
    decoder = Decoder(saved(tmp_path, name))
    chunks = list(decoder)
    assert all(c.dtype == np.float32 and c.ndim == 1 and len(c) and np.isfinite(c).all() for c in chunks)
    assert all(c.flags.c_contiguous and c.flags.writeable for c in chunks)
    at, likeness = place_of(cut(made(name)[1], 5, 6), np.concatenate(chunks))
    assert abs(at - 5) <= KINDS[name][1]
    assert likeness > 0.95
    assert bool(decoder.warnings) == (name in DAMAGED)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "changing-rate.aac"])
def test_a_start_lands_on_the_same_timeline(tmp_path, name):
    path = saved(tmp_path, name)
    excerpt = read(path, start=5.5, end=6.25)
    at, likeness = place_of(excerpt, read(path))
    assert len(excerpt) == 0.75 * RATE
    assert at == pytest.approx(5.5, abs=0.001)
    assert likeness > 0.99


def test_a_second_visit_to_an_mp3_goes_by_bookmarks_to_the_same_samples(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.audio.ffmpeg._BOOKMARK_SECONDS", 1)
    path = saved(tmp_path, "ruined-vbr.mp3")
    whole = read(path)
    for start in (7.5, 7.5, 4.5, 6.25):
        assert np.allclose(read(path, start=start, end=start + 0.4), cut(whole, start, start + 0.4), atol=1e-5)
    with path.open("rb", 0) as file:
        assert len(bookmarks(identity(file))) >= 4


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000, 96000, 192000])
def test_resampling_keeps_time_level_and_length(rate):
    sound = read((tone(1000, 2, rate), rate))
    assert len(sound) == 2 * RATE
    assert np.abs(sound - tone(1000, 2))[200:-200].max() < 1e-3


@pytest.mark.parametrize(("hertz", "rate", "ghost"), [(3500, 8000, 4500), (8200, 44100, 7800), (15000, 48000, 1000)])
def test_resampling_leaves_no_image_or_alias(hertz, rate, ghost):
    spectrum = np.abs(np.fft.rfft(cut(read((tone(hertz, 2, rate), rate)), 0.5, 1.5))) / (RATE / 4)
    assert spectrum[ghost] < 1e-5


def test_an_offset_does_not_ring_at_the_ends():
    assert np.abs(read((np.full(44100, 0.5), 44100)) - 0.5).max() < 1e-3


def test_wide_stereo_is_mixed_plainly():
    left, right = piece(1), piece(2) - 0.5 * piece(1)
    assert np.allclose(read((np.column_stack([left, right]), RATE)), (left + right) / 2, atol=1e-6)


def test_a_channel_that_is_turned_over_midway_is_followed():
    sound = piece(1, seconds=24)
    right = np.where(np.arange(len(sound)) < 8 * RATE, sound, -sound)
    mixed = read((np.column_stack([sound, right]), RATE))
    assert np.allclose(np.abs(mixed[-8 * RATE :]), np.abs(sound[-8 * RATE :]), atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "scale", "middle"), [("i2", 2**15, 0), ("i4", 2**31, 0), ("u1", 128, 128), ("f8", 1, 0)]
)
def test_arrays_of_any_type_are_scaled_and_left_alone(kind, scale, middle):
    samples = (tone(440).astype(float) * scale + middle).astype(kind)
    before = samples.copy()
    sound = read((samples, RATE))
    assert np.abs(sound - tone(440)).max() < 0.01
    sound[:] = 0
    assert (samples == before).all()


@pytest.mark.parametrize(
    ("clip", "cause"),
    [
        ((np.zeros(100), 1), "sample rate is 1 Hz"),
        ((np.zeros(100), 10**9), "sample rate"),
        ((np.zeros((1000, 65)), RATE), "65 channels"),
        ((np.zeros((2, 1000)), RATE), "transpose"),
        ((np.zeros(0), RATE), "no sound"),
        ((np.zeros(9, complex), RATE), "real numbers"),
        ((RATE, np.zeros(9)), r"\(samples, rate\)"),
        (np.zeros(9), r"\(samples, rate\)"),
        (io.StringIO("RIFF"), "binary file"),
        (io.BytesIO(), "empty"),
        (io.BytesIO(b"no sound here" * 99), "not in a known format"),
        (io.BytesIO(plain(np.zeros(9), 10)), "sample rate is 10 Hz"),
        (io.BytesIO(plain(np.zeros((9, 200)))), "200 channels"),
        ("no/such/file.wav", "No such file"),
        ("nul\0.wav", "name"),
        (".", "folder"),
    ],
)
def test_what_gives_no_sound_is_refused_with_its_cause(clip, cause):
    with pytest.raises(AudioError, match=cause):
        read(clip)


@pytest.mark.parametrize("name", ["8-khz.wav", "SHOUTING.MP3", "really-flac.mp3", "video.mp4", "voice.opus"])
@pytest.mark.parametrize("start", [SECONDS + 1, 1e300])
def test_a_start_beyond_the_end_is_refused(tmp_path, name, start):
    with pytest.raises(AudioError, match="no sound at"):
        read(saved(tmp_path, name), start=start)


@pytest.mark.parametrize(("start", "end"), [(-1, None), (2, 1), (float("nan"), None)])
def test_an_impossible_range_is_refused(start, end):
    with pytest.raises(AudioError, match="no sound from"):
        read((tone(440), RATE), start=start, end=end)


def test_a_time_must_be_a_number():
    with pytest.raises(AudioError, match="numbers of seconds"):
        read((tone(440), RATE), start="0:01")


def test_a_single_sample_is_sound():
    assert len(read((np.array([0.5]), 192_000))) == 1


def test_facts_and_tags(tmp_path):
    (tmp_path / "a.mp3").write_bytes(mp3(piece(0, 44100), tags={"title": "Æther", "artist": "Nobody"}))
    decoder = Decoder(tmp_path / "a.mp3")
    next(iter(decoder))
    expected = {"format": "mp3", "codec": "mp3", "bit_rate": 96_000, "rate": 44100, "channels": 1}
    assert vars(decoder.facts) == expected | {"title": "Æther", "artist": "Nobody"}


def test_a_tag_that_is_not_utf_8_is_still_text(tmp_path):
    decoder = Decoder(saved(tmp_path, "latin-1-tag.flac"))
    next(iter(decoder))
    assert decoder.facts.title.encode().startswith(b"caf")


def test_chunks_after_the_sound_are_not_sound():
    wave = plain(piece(0))
    for extra in (b"JUNK\xc8\0\0\0" + b"x" * 200, b"id3 \xc8\0\0\0" + bytes(200), b"TAG" + b"x" * 125):
        assert len(read(io.BytesIO(wave + extra))) == SECONDS * RATE


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("adts", "aac")])
def test_a_tag_between_joined_files_is_neither_time_nor_damage(container, codec):
    tag = b"ID3\4\0\0\0\1\0\0" + bytes(1 << 14)
    decoder = Decoder(io.BytesIO(tag.join([encoded(piece(0), RATE, container, codec, bit_rate=32_000)] * 2)))
    assert sum(map(len, decoder)) / RATE == pytest.approx(2 * SECONDS, abs=0.3)
    assert not decoder.warnings


def test_vorbis_inside_a_wav_header():
    header = plain(np.zeros(0))[:44].replace(b"\x10\0\0\0\1\0", b"\x10\0\0\0\x4f\x67")
    assert len(read(io.BytesIO(header + plain(piece(0), container="OGG")))) == SECONDS * RATE


def test_libsndfile_reads_what_ffmpeg_refuses():
    assert np.allclose(read(io.BytesIO(plain(piece(0), container="MAT5"))), piece(0), atol=1e-4)


@pytest.mark.parametrize(
    "name", ["concat:a.wav|a.wav", "http:b.wav", "[x] %03d \n\x1b[2J.wav", os.fsdecode(b"\xff.wav")]
)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(plain(tone(440), container="FLAC"))
    assert len(read(name)) == RATE


@pytest.mark.parametrize("suffix", ["mp3", "m3u8", "ffconcat"])
def test_a_playlist_opens_no_file_and_no_address(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    Path("other.mp3").write_bytes(made("SHOUTING.MP3")[0])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:8,\n{}\n#EXT-X-ENDLIST\n"
        for text in ("ffconcat version 1.0\nfile other.mp3\n", hls.format("other.mp3"), hls.format(address)):
            Path(f"list.{suffix}").write_text(text)
            with pytest.raises(AudioError, match="playlist"):
                read(f"list.{suffix}")
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("song.mod", bytes(1080) + b"M.K.", "tracker module"),
        ("song.it", b"IMPM", "tracker module"),
        ("song.xm", b"Extended Module: ", "tracker module"),
        ("song.669", b"if", "tracker module"),
        ("tune.sid", b"PSID\0\2", "console's music"),
        ("album.ofr", b"OFR ", "OptimFROG"),
        ("voice.amr", b"\2#!SILK_V3", "SILK"),
    ],
)
def test_a_format_that_is_not_read_is_found_and_named(tmp_path, name, data, kind):
    (tmp_path / name).write_bytes(data + bytes(2000))
    (tmp_path / "go.mod").write_text("module example")
    assert audio_files(tmp_path) == [tmp_path / name]
    with pytest.raises(AudioError, match=kind):
        read(tmp_path / name)


def test_a_named_pipe_with_no_writer_is_no_wait(tmp_path):
    os.mkfifo(tmp_path / "pipe.wav")
    with pytest.raises(AudioError):
        read(tmp_path / "pipe.wav")


@pytest.mark.parametrize("name", ["streamed.wav", "SHOUTING.MP3", "voice.opus", "broadcast.ts"])
def test_a_pipe_gives_its_sound_as_it_arrives(name):
    data, heard, (source, sink) = made(name)[0], threading.Event(), os.pipe()
    in_time = []

    def send():
        with os.fdopen(sink, "wb", 0) as pipe:
            pipe.write(data[: len(data) // 2])
            in_time.append(heard.wait(30))
            pipe.write(data[len(data) // 2 :])

    threading.Thread(target=send, daemon=True).start()
    samples = 0
    with os.fdopen(source, "rb") as pipe:
        for chunk in Decoder(pipe):
            if (samples := samples + len(chunk)) > 2.5 * RATE:
                heard.set()
    assert in_time == [True]
    assert samples / RATE == pytest.approx(SECONDS, abs=0.1)


@pytest.mark.parametrize(("error", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, AudioError)])
def test_a_failed_read_is_not_taken_for_the_end(error, raised):
    class Failing(io.BytesIO):
        def read1(self, count):
            if 40_000 < self.tell() < 90_000:
                raise error
            return super().read1(count)

    with pytest.raises(raised):
        read(Failing(made("SHOUTING.MP3")[0]))


def test_chunks_stay_small_however_long_the_file(tmp_path):
    path = tmp_path / "long.wav"
    path.write_bytes(with_data_length(plain(np.zeros(1)), 0xFFFFFFFF))
    os.truncate(path, 2 * 600 * RATE + 44)
    lengths = [len(chunk) for chunk in Decoder(path)]
    assert sum(lengths) == 600 * RATE
    assert max(lengths) < 10 * RATE


def test_no_damage_escapes_as_another_error():
    random, outcomes = np.random.default_rng(0), set()
    for name in ("8-bit.wav", "really-flac.mp3", "cover.mp3", "voice.opus", "video.mp4", "late-sound.mkv"):
        for _ in range(15):
            data = np.frombuffer(made(name)[0], np.uint8)[: random.integers(1, 20_000)].copy()
            data[random.integers(min(len(data), 300), size=3)] = random.integers(256, size=3)
            try:
                outcomes.add(bool(np.isfinite(read(io.BytesIO(data.tobytes()))).all()))
            except AudioError:
                outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_listening_keeps_the_sides_apart():
    surround = io.BytesIO(plain(in_channel(piece(0), 4, 6), container="FLAC"))
    left, right = np.concatenate(list(Decoder(surround).in_channels(2))).T
    assert np.corrcoef(left, piece(0))[0, 1] > 0.999
    assert not right.any()


def test_an_excerpt_has_the_very_samples_of_its_recording(tmp_path):
    path = write(tmp_path / "a.wav", np.column_stack([piece(0, 44100), piece(1, 44100)]), 44100)
    write_excerpt(path, 2.5, 4, file := io.BytesIO())
    samples, rate = soundfile.read(io.BytesIO(file.getvalue()), dtype="int16")
    assert rate == 44100
    assert np.array_equal(samples, cut(soundfile.read(path, dtype="int16")[0], 2.5, 4, 44100))


def test_other_projects_decoder_files():
    if not (folder := Path(os.environ.get("EARMARK_DATA", "data"), "formats")).is_dir():
        pytest.skip("$EARMARK_DATA has no formats")
    paths = [path for path in audio_files(folder) if path.name != "test1_empty.wav"]
    assert len(paths) == 49
    assert all(len(read(path)) for path in paths)
