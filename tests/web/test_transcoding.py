import av
import numpy as np
import pytest
import soundfile

from earmark import Library
from earmark.audio.decoder import Decoder
from earmark.library.results import Matches
from earmark.web.services import uploads
from earmark.web.services.uploads import Limits
from tests.sounds import music, tone, write
from tests.web.decoders import crash


def test_a_decoders_crash_costs_one_request(client, jingle, monkeypatch):
    for step, route in [("transcode", "clips"), ("transcode", "search"), ("has_sound_past", "similar")]:
        with monkeypatch.context() as patch:
            patch.setattr(uploads, step, crash)
            patch.setattr(uploads, "_FIRST_PROBE_BYTES", 1)
            response = client.post(f"/api/{route}?name=bad.au", content=jingle.read_bytes())
        assert (response.status_code, response.json()["detail"]) == (422, "bad.au: the decoder crashed (SIGABRT)")
    assert not any(client.app_state["context"].shelf.folder.iterdir())
    assert client.post("/api/search?same=true", content=jingle.read_bytes()).json()


def test_the_server_itself_never_decodes_what_was_sent(client, tmp_path, monkeypatch):
    body = write(tmp_path / "a.ogg", np.column_stack([music(2, 1), music(2, 2)])).read_bytes()
    monkeypatch.setattr(av, "open", lambda *_, **__: pytest.fail("FFmpeg runs in the server"))
    monkeypatch.setattr(uploads, "_FIRST_PROBE_BYTES", 1)
    clip = client.post("/api/clips", content=body).json()["id"]
    sides = {"a": {"clip": clip, "start": 0, "end": 1}, "b": {"clip": clip, "start": 1, "end": 2}}
    responses = [
        *(client.post(f"/api/{verb}", content=body) for verb in ("search", "similar", "similar?start=1")),
        *(client.get(f"/api/{verb}clip={clip}") for verb in ("search?", "similar?", "similar?start=1&")),
        *(client.get(f"/api/clips/{clip}/{part}") for part in ("audio", "waveform")),
        client.put("/api/ratings", json=sides | {"score": 2}),
    ]
    assert [response.status_code for response in responses] == [200] * 9


def test_an_upload_is_searched_with_its_own_rate_and_band(client, tmp_path, monkeypatch):
    sides = [tone(hertz, rate=96_000) for hertz in (30_000, 12_000)]
    file, searched = write(tmp_path / "bat.flac", np.column_stack(sides), 96_000), []

    def own_samples(clip):
        decoder = Decoder(clip, rate=None)
        return np.concatenate(list(decoder)).tolist(), decoder.facts.rate

    monkeypatch.setattr(Library, "search", lambda _, one, **__: searched.append(own_samples(one.clip)) or Matches())
    client.post("/api/search", content=file.read_bytes())
    clip = client.post("/api/clips", content=file.read_bytes()).json()["id"]
    client.get("/api/search", params={"clip": clip})
    assert searched == [own_samples(file)] * 2


def test_an_upload_is_played_in_stereo(client, tmp_path):
    file = write(tmp_path / "sides.wav", np.column_stack([tone(440), tone(880)]))
    clip = client.post("/api/clips", content=file.read_bytes()).json()["id"]
    (heard := tmp_path / "heard.wav").write_bytes(client.get(f"/api/clips/{clip}/audio").content)
    np.testing.assert_allclose(soundfile.read(heard)[0], soundfile.read(file)[0], atol=1e-4)


def test_a_very_high_rate_has_a_shorter_limit(connect, library, tmp_path):
    file = write(tmp_path / "fast.wav", np.zeros(768_000), 768_000)
    response = connect(library, limits=Limits(clip_seconds=1.2)).post("/api/clips", content=file.read_bytes())
    assert response.status_code == 413
    assert "longer than 0.01 minutes" in response.json()["detail"]
