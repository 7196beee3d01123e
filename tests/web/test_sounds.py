import io
from contextlib import closing

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

from earmark import Library
from earmark.indexing.pool import Workers
from earmark.web.services import uploads
from earmark.web.services.uploads import Limits, TooLargeError, Upload
from tests.sounds import music, noise, tone, write


def encoded(sound, rate=16000, form="WAV"):
    soundfile.write(file := io.BytesIO(), sound, rate, format=form)
    return file.getvalue()


def test_a_passage_is_heard_to_the_sample_in_stereo(client, ids, recordings):
    response = client.get(f"/api/recordings/{ids['monday.aiff']}/audio", params={"start": 20, "end": 22})
    heard, rate = soundfile.read(io.BytesIO(response.content), dtype="int16")
    original = soundfile.read(recordings / "shows" / "monday.aiff", dtype="int16")[0]
    assert response.headers["content-type"] == "audio/wav"
    assert np.array_equal(heard[70:-70], original[20 * rate : 22 * rate][70:-70])
    assert np.abs(heard[[0, -1]]).max() < 100, "the cuts must not click"


@pytest.mark.parametrize("name", ["monday.aiff", "monday again.mp3"])
def test_ranges_are_the_bytes_of_the_whole(client, ids, name):
    address = f"/api/recordings/{ids[name]}/audio"
    whole = client.get(address).content
    ranges = {"0-1": slice(2), "10-99": slice(10, 100), "700001-900000": slice(700001, 900001), "-7": slice(-7, None)}
    for asked, wanted in {**ranges, "0-": slice(None)}.items():
        response = client.get(address, headers={"Range": f"bytes={asked}"})
        assert (response.status_code, response.content) == (206, whole[wanted])
        assert response.headers["content-range"].endswith(f"/{len(whole)}")
    assert client.get(address, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416
    assert client.get(address, headers={"Range": "pages=1"}).content == whole


def test_many_channels_and_a_high_rate_become_what_a_browser_plays(client):
    sound = np.column_stack([tone(440, rate=96000)] * 6) / 4
    clip = client.post("/api/clips", content=encoded(sound, 96000)).json()["id"]
    heard, rate = soundfile.read(io.BytesIO(client.get(f"/api/clips/{clip}/audio").content))
    assert (rate, heard.shape) == (48000, (48000, 2))
    assert np.abs(np.fft.rfft(heard[:, 0])).argmax() == 440


@pytest.mark.parametrize("seconds", [2, 20])
def test_a_waveform_has_the_levels_of_the_sound(client, seconds):
    sound = np.concatenate([tone(400, seconds / 2), tone(400, seconds / 2) / 10])
    clip = client.post("/api/clips", content=encoded(sound)).json()["id"]
    wave = client.get(f"/api/clips/{clip}/waveform", params={"points": 4, "end": 1000}).json()
    assert (wave["start"], wave["end"], wave["seconds"]) == (0, seconds, seconds)
    assert wave["levels"] == pytest.approx([0.354, 0.354, 0.0354, 0.0354], rel=0.01)


def test_a_file_that_was_replaced_is_drawn_from_the_index_and_never_served(connect, tmp_path):
    file = write(tmp_path / "audio" / "a.wav", tone(400, 3))
    (library := Library(tmp_path / "own")).add(file.parent, jobs=1)
    file.unlink()
    file.symlink_to(write(tmp_path / "private.wav", noise(2)))
    client = connect(library)
    for address in ("recordings/1/audio", "recordings/1/download", "recordings/1/spectrogram", "search?recording=1"):
        assert (response := client.get(f"/api/{address}")).status_code == 410
        assert "earmark index" in response.json()["detail"]
    assert client.get("/api/recordings/1/waveform?points=3").json()["levels"] == pytest.approx([0.354] * 3, rel=0.05)


@pytest.mark.parametrize("route", ["clips", "search", "similar"])
@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "empty"),
        (b"not audio at all" * 50, 422, ""),
        (bytes(300_001), 413, "larger than 0.3 MB"),
        (encoded(np.zeros(16000 * 61), form="FLAC"), 413, "longer than 1 minute"),
    ],
    ids=["empty", "text", "large", "long"],
)
def test_a_bad_upload_gets_its_cause_and_leaves_nothing(connect, library, route, body, status, cause):
    client = connect(library, limits=Limits(upload_bytes=300_000, clip_seconds=60))
    response = client.post(f"/api/{route}", params={"name": "../mine.wav"}, content=body)
    assert response.status_code == status
    assert response.json()["detail"].startswith("../mine.wav: ")
    assert cause in response.json()["detail"]
    assert not any(client.app_state["context"].shelf.folder.iterdir())


def test_a_body_of_no_stated_size_is_counted(connect, library):
    client = connect(library, limits=Limits(upload_bytes=1000))
    assert client.post("/api/clips", content=iter([bytes(600)] * 2)).status_code == 413


def test_too_long_a_sound_is_refused_before_it_has_all_arrived(tmp_path):
    body, sent = io.BytesIO(encoded(noise(400))), []

    def send(upload):
        while piece := body.read(65536):
            sent.append(len(piece))
            if upload.write(piece):
                upload.probe()

    decoders = Workers(analysing=False)
    upload = Upload("a.wav", tmp_path, Limits(clip_seconds=100), decoders)
    with pytest.raises(TooLargeError, match="longer"), closing(decoders), upload:
        send(upload)
    assert 100 * 32000 < sum(sent) < 200 * 32000


def test_a_playlist_does_not_open_what_it_names(client, jingle):
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{jingle}\n#EXT-X-ENDLIST\n"
    assert client.post("/api/clips?name=a.m3u8", content=playlist).status_code == 422


def test_a_form_is_told_how_to_send_the_file(client, jingle):
    response = client.post("/api/search", files={"file": jingle.read_bytes()})
    assert response.status_code == 415
    assert "--data-binary" in response.json()["detail"]


def test_a_silent_clip_is_called_so(client):
    response = client.post("/api/search?name=hush.wav", content=encoded(np.zeros(16000)))
    assert response.status_code == 422
    assert response.json()["detail"].startswith("hush.wav: the clip is silent")


def test_the_shelf_lets_the_least_used_clip_go(client, monkeypatch):
    monkeypatch.setattr(uploads, "_SHELF_CLIPS", 2)
    first, second = (client.post("/api/clips", content=encoded(music(1, seed))).json()["id"] for seed in (1, 2))
    client.get(f"/api/clips/{first}")
    client.post("/api/clips", content=encoded(music(1, 3)))
    assert [client.get(f"/api/clips/{clip}/audio").status_code for clip in (first, second)] == [200, 404]
    assert len(list(client.app_state["context"].shelf.folder.iterdir())) == 2


def test_a_spectrogram_shows_a_hum_and_a_short_call_where_they_are(client):
    sound = tone(100, 120) / 5 + noise(120) / 100
    sound[90 * 16000 :][:800] += tone(4000, 0.05) / 5
    clip = client.post("/api/clips", content=encoded(sound)).json()["id"]
    png = client.get(f"/api/clips/{clip}/spectrogram", params={"width": 100, "height": 100}).content
    brightness = imread(io.BytesIO(png))[::-1, :, :3].sum(axis=2)
    heights = client.get("/api/library").json()["spectrogram"]["heights"]
    assert brightness[:, 10].argmax() == pytest.approx(100 * heights["100"], abs=1.5)
    row, column = np.unravel_index(brightness[50:].argmax(), (50, 100))
    assert [50 + row, column] == pytest.approx([100 * heights["4000"], 75], abs=1.5)


def test_a_faint_match_shows_beside_a_loud_sound(client):
    clip = client.post("/api/clips", content=encoded(np.concatenate([noise(2) * 3, tone(4000, 2) / 300]))).json()["id"]
    png = client.get(f"/api/clips/{clip}/spectrogram", params={"width": 40, "focus_start": 2.5}).content
    picture = imread(io.BytesIO(png))[:, :, :3].sum(axis=2)
    assert picture[:, 30].max() == pytest.approx(picture.max(), abs=0.1)


@pytest.mark.parametrize("size", [{"width": 1, "height": 1}, {"width": 4000, "height": 1000}])
def test_a_spectrogram_of_a_few_samples_has_the_size_asked_for(client, size):
    png = client.get("/api/recordings/2/spectrogram", params={"start": 1, "end": 1.002, **size}).content
    assert imread(io.BytesIO(png)).shape[:2] == (size["height"], size["width"])


def test_a_download_has_the_recordings_samples_and_a_safe_name(client, ids, recordings):
    response = client.get(f"/api/recordings/{ids['monday.aiff']}/download", params={"start": 20, "end": 22})
    original, rate = soundfile.read(recordings / "shows" / "monday.aiff")
    assert np.array_equal(soundfile.read(io.BytesIO(response.content))[0], original[20 * rate : 22 * rate])
    for name, saved in [("<img src=x onerror=alert(1)>", "_img src=x onerror=alert(1)_"), ("caf\udce9", "caf_xe9")]:
        response = client.get(f"/api/recordings/{ids[f'{name}.wav']}/download")
        assert response.headers["content-disposition"] == f'attachment; filename="{saved}.wav"'
