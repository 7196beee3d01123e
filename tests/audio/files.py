"""Files as they come: one piece of music in every awkward shape, made with no system FFmpeg."""

import io
import struct
import zlib
from fractions import Fraction
from functools import cache
from itertools import pairwise

import av
import numpy as np
import soundfile
import soxr

from earmark.audio import RATE
from tests.sounds import music

SECONDS = 8


@cache
def piece(seed, rate=RATE, seconds=SECONDS):
    return music(seconds, seed) if rate == RATE else soxr.resample(piece(seed, RATE, seconds), RATE, rate)


def plain(sound, rate=RATE, container="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, sound, rate, subtype, format=container)
    return file.getvalue()


def encoded(
    sound, rate, container, codec, *, bit_rate=96_000, muxing=None, tags=None, picture=None, delay=0, vbr=False
):
    """`picture` is "video" or "cover". The sound begins `delay` seconds into a video."""
    file, sound = io.BytesIO(), sound.reshape(len(sound), -1)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[sound.shape[1]]
    with av.open(file, "w", format=container, options=muxing or {}) as output:
        output.metadata.update(tags or {})
        quality = {"flags": "+qscale", "global_quality": "500"} if vbr else {}
        audio = output.add_stream(codec, rate=rate, layout=layout, options=quality)
        audio.codec_context.bit_rate = bit_rate
        if picture:
            video = output.add_stream("mpeg4" if picture == "video" else "png", rate=2, width=32, height=32)
            video.codec_context.pix_fmt = "yuv420p" if picture == "video" else "rgb24"
            for _ in range(2 * SECONDS if picture == "video" else 1):
                output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")))
            output.mux(video.encode(None))
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound.T, np.float32), "fltp", layout)
        frame.sample_rate, frame.pts, frame.time_base = rate, round(delay * rate), Fraction(1, rate)
        output.mux(audio.encode(frame) + audio.encode(None))
    return file.getvalue()


def with_tracks(*sounds, default=0):
    """A Matroska video with a lossless sound track for each sound. None gives a track that has no sound in it."""
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as output:
        video = output.add_stream("mpeg4", rate=2, width=32, height=32)
        tracks = [output.add_stream("flac", rate=RATE, layout="mono") for _ in sounds]
        tracks[default].disposition = av.stream.Disposition.default.value
        output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")))
        output.mux(video.encode(None))
        for track, sound in zip(tracks, sounds, strict=True):
            if sound is not None:
                output.mux(track.encode(_frame(sound, RATE, 0)) + track.encode(None))
    return file.getvalue()


def place_of(excerpt, sound):
    """Where `excerpt` fits best, in seconds, and how well. Its polarity does not count."""
    excerpt, sound, size = excerpt - excerpt.mean(), sound - sound.mean(), 1 << 18
    at = np.abs(np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(excerpt, size).conj())).argmax()
    return at / RATE, abs(np.corrcoef(excerpt, sound[at : at + len(excerpt)])[0, 1])


def _frame(sound, rate, seconds):
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[None], np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = rate, round(seconds * rate), Fraction(1, rate)
    return frame


def transport_stream(sounds, codec, *, delay=0, **muxing):
    """With a track for each sound of 48 kHz. Its clock begins at `delay` seconds."""
    file = io.BytesIO()
    with av.open(file, "w", format="mpegts", options=muxing) as output:
        tracks = [output.add_stream(codec, rate=48000, layout="mono") for _ in sounds]
        for track, sound in zip(tracks, sounds, strict=True):
            output.mux(track.encode(_frame(sound, 48000, delay)) + track.encode(None))
    return file.getvalue()


def with_gaps(sounds, rate=RATE, container="matroska", **muxing):
    """A lossless file with each of `sounds` at the second that is its key, and no packets between them."""
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=muxing) as output:
        track = output.add_stream("pcm_s16le", rate=rate, layout="mono")
        for seconds, sound in sounds.items():
            for at in range(0, len(sound), rate // 10):
                output.mux(track.encode(_frame(sound[at : at + rate // 10], rate, seconds + at / rate)))
        output.mux(track.encode(None))
    return file.getvalue()


def mp3(sound, rate=44100, **options):
    return encoded(sound, rate, "mp3", "libmp3lame", **options)


def repaged(ogg):
    """Each page of sound takes the first segment of the next, so that packets span pages, as older encoders wrote."""
    pages, at = [], 0
    while at < len(ogg):
        body = at + 27 + ogg[at + 26]
        lacing = ogg[at + 27 : body]
        pages.append([bytearray(ogg[at : at + 26]), lacing, ogg[body : (at := body + sum(lacing))]])
    for page, following in pairwise(pages[2:]):
        if following[1][0] == 255:
            page[1:] = page[1] + following[1][:1], page[2] + following[2][:255]
            following[1:] = following[1][1:], following[2][255:]
            following[0][5] |= 1  # continued

    def mirrored(data):
        return np.packbits(np.unpackbits(np.frombuffer(data, np.uint8)), bitorder="little").tobytes()

    def checked(head, lacing, body):
        rest = bytes([len(lacing)]) + lacing + body
        checksum = zlib.crc32(mirrored(head[:22] + bytes(4) + rest), 0xFFFFFFFF) ^ 0xFFFFFFFF
        return head[:22] + mirrored(checksum.to_bytes(4, "big")) + rest

    return b"".join(checked(*page) for page in pages)


def ruined(data, share=0.05, at=0.3, filler=None):
    """A stretch of the bytes overwritten, with noise unless a `filler` byte is given."""
    begin, count = round(at * len(data)), round(share * len(data))
    junk = np.random.default_rng(0).bytes(count) if filler is None else filler * count
    return data[:begin] + junk + data[begin + count :]


def with_data_length(wave, length):
    at = wave.index(b"data") + 4
    return wave[:4] + struct.pack("<I", length) + wave[8:at] + struct.pack("<I", length) + wave[at + 4 :]


def in_channel(sound, channel, channels):
    return np.eye(channels, dtype=np.float32)[channel] * sound[:, None]


def with_bad_samples(sound):
    sound = sound.copy()
    sound[1000:1100], sound[20_000], sound[30_000] = np.nan, np.inf, 1e30
    return sound


def changing_rate(seed, container, codec, muxing=None):
    halves = [
        (piece(seed, rate)[half * 3 * rate : (3 + half * 5) * rate], rate) for half, rate in enumerate((48000, 24000))
    ]
    return b"".join(encoded(sound, rate, container, codec, bit_rate=48_000, muxing=muxing) for sound, rate in halves)


NO_HEADER = {"write_xing": "0", "id3v2_version": "0"}
# Each maker takes a seed. The number is how many seconds the sound may be out of place at 5 s.
WHOLE = {
    "8-khz.wav": (lambda n: plain(piece(n, 8000), 8000), 0.0002),
    "192-khz.flac": (lambda n: plain(piece(n, 192_000), 192_000, "FLAC", "PCM_24"), 0.0002),
    "odd-rate.wav": (lambda n: plain(piece(n, 11_127), 11_127), 0.0002),
    "8-bit.wav": (lambda n: plain(piece(n), subtype="PCM_U8"), 0),
    "double.wav": (lambda n: plain(piece(n), subtype="DOUBLE"), 0),
    "mu-law.au": (lambda n: plain(piece(n), container="AU", subtype="ULAW"), 0),
    "centre-of-5.1.flac": (lambda n: plain(in_channel(piece(n), 2, 6), container="FLAC"), 0),
    "last-of-12.wav": (lambda n: plain(in_channel(piece(n), 11, 12)), 0),
    "planar-5.1.m4a": (lambda n: encoded(in_channel(piece(n), 4, 6), RATE, "mp4", "aac"), 0.0002),
    "right-only.wav": (lambda n: plain(in_channel(piece(n), 1, 2)), 0),
    "cancelling.wav": (lambda n: plain(piece(n)[:, None] * [1, -1]), 0),
    "cancelling-with-offset.wav": (lambda n: plain(piece(n)[:, None] * [1, -0.98] + 0.3), 0),
    "offset.wav": (lambda n: plain(piece(n, 44100) + 0.4, 44100), 0.0002),
    "quiet.wav": (lambda n: plain(piece(n) * 1e-3, subtype="PCM_24"), 0),
    "really-flac.mp3": (lambda n: plain(piece(n), container="FLAC"), 0),
    "SHOUTING.MP3": (lambda n: mp3(piece(n, 44100)), 0.0002),
    "no-suffix": (lambda n: plain(piece(n), container="OGG"), 0),
    "streamed.wav": (lambda n: with_data_length(plain(piece(n)), 0xFFFFFFFF), 0),
    "length-of-0.wav": (lambda n: with_data_length(plain(piece(n)), 0), 0),
    "understated.wav": (lambda n: with_data_length(plain(piece(n)), 32_000), 0),
    "vbr-no-header.mp3": (lambda n: mp3(piece(n, 44100), muxing=NO_HEADER, vbr=True), 0.03),
    "cover.mp3": (lambda n: mp3(piece(n, 44100), picture="cover"), 0.0002),
    "latin-1-tag.flac": (
        lambda n: encoded(piece(n), RATE, "flac", "flac", tags={"title": "cafe"}).replace(b"cafe", b"caf\xe9"),
        0,
    ),
    "voice.opus": (lambda n: encoded(piece(n, 48000), 48000, "ogg", "libopus"), 0.0002),
    "video.mp4": (lambda n: encoded(piece(n), RATE, "mp4", "aac", picture="video"), 0.0002),
    "late-sound.mkv": (lambda n: encoded(piece(n)[RATE:], RATE, "matroska", "flac", picture="video", delay=1), 0.001),
    "broadcast.ts": (lambda n: encoded(piece(n, 48000), 48000, "mpegts", "mp2"), 0.02),
    "changing-rate.mp3": (lambda n: changing_rate(n, "mp3", "libmp3lame", NO_HEADER), 0.15),
    "changing-rate.aac": (lambda n: changing_rate(n, "adts", "aac"), 0.15),
    "chained.opus": (lambda n: changing_rate(n, "ogg", "libopus"), 0.03),
}
DAMAGED = {
    "not-numbers.wav": (lambda n: plain(with_bad_samples(piece(n)), subtype="FLOAT"), 0),
    "cut.wav": (lambda n: plain(piece(n))[: 2 * 7 * RATE + 1], 0),
    "cut.flac": (lambda n: (data := plain(piece(n), container="FLAC"))[: len(data) * 7 // 8], 0),
    "cut.mp3": (lambda n: (data := mp3(piece(n, 44100)))[: len(data) * 7 // 8], 0.0002),
    "cut.opus": (lambda n: (data := encoded(piece(n, 48000), 48000, "ogg", "libopus"))[: len(data) * 15 // 16], 0.0002),
    "ruined.mp3": (lambda n: ruined(mp3(piece(n, 44100))), 0.0002),
    "zeroed.mp3": (lambda n: ruined(mp3(piece(n, 44100)), filler=b"\0"), 0.0002),
    "ruined-vbr.mp3": (lambda n: ruined(mp3(piece(n, 44100), vbr=True)), 0.11),
    "ruined.flac": (lambda n: ruined(plain(piece(n), container="FLAC")), 0),
    "ruined.opus": (lambda n: ruined(encoded(piece(n, 48000), 48000, "ogg", "libopus")), 0.0002),
    "ruined.ogg": (lambda n: ruined(plain(piece(n, 44100), 44100, "OGG"), at=0.45), 0.03),
    "ruined.m4a": (lambda n: ruined(encoded(piece(n, 44100), 44100, "mp4", "aac")), 0.0002),
    "ruined.aac": (lambda n: ruined(encoded(piece(n, 44100), 44100, "adts", "aac")), 0.08),
    "ruined.ac3": (lambda n: ruined(encoded(piece(n, 44100), 44100, "ac3", "ac3")), 0.01),
    "ruined.ts": (lambda n: ruined(encoded(piece(n, 48000), 48000, "mpegts", "mp2")), 0.02),
}
KINDS = WHOLE | DAMAGED


@cache
def made(name):
    """The bytes of that kind of file, and the 16 kHz sound that it was made from."""
    seed = list(KINDS).index(name)
    return KINDS[name][0](seed), piece(seed)
