import asyncio
import json
import os

import pytest
from starlette.requests import ClientDisconnect, Request

from earmark import Example, Library
from earmark.web.disconnects import unless_left
from tests.sounds import music, write


def printed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("verb", ["search", "similar"])
def test_results_are_those_of_the_command(client, run, jingle, verb):
    expected = printed(run(verb, jingle, "--json"))
    sent = client.post(f"/api/{verb}", params={"name": str(jingle)}, content=jingle.read_bytes())
    clip = client.post("/api/clips", params={"name": str(jingle)}, content=jingle.read_bytes()).json()["id"]
    assert expected
    assert sent.json() == [pytest.approx(result, abs=1e-3) for result in expected]
    assert client.get(f"/api/{verb}", params={"clip": clip}).json() == expected


def test_a_part_of_a_recording_finds_its_copy_and_not_itself(client, ids):
    found = client.get("/api/search", params={"recording": ids["monday.aiff"], "start": 20, "end": 25, "same": True})
    copy = found.json()[0]
    assert copy["recording"] == ids["monday again.mp3"]
    assert [copy["start"], copy["query_start"]] == pytest.approx([20, 20], abs=0.5)


def test_a_recording_is_not_the_neighbour_of_its_own_part(client, ids):
    found = client.get("/api/similar", params={"recording": ids["alpha.flac"], "start": 1, "end": 9, "top": 3}).json()
    assert len(found) == 3
    assert ids["alpha.flac"] not in [neighbour["recording"] for neighbour in found]


def test_under_keeps_to_a_folder(client, ids, recordings):
    asked = {"recording": ids["monday.aiff"], "end": 2, "min_score": 1, "under": str(recordings / "tunes")}
    assert {os.path.split(m["path"])[0] for m in client.get("/api/search", params=asked).json()} == {asked["under"]}


@pytest.mark.parametrize("verb", ["duplicates", "repeats"])
def test_surveys_are_those_of_the_command(client, run, verb):
    expected = printed(run(verb, "--json"))
    assert len(expected) == 1
    assert client.get(f"/api/{verb}").json() == expected


def test_the_map_has_every_recording(client, ids):
    places = client.get("/api/map").json()
    assert {place["recording"] for place in places} == set(ids.values())
    assert all(0 <= place[axis] <= 1 for place in places for axis in "xy")


def test_the_map_of_one_root_has_its_subfolders(client, recordings):
    folders = {place["folder"] for place in client.get("/api/map").json()}
    assert folders == {str(recordings / name) for name in ("noises", "shows", "tunes")}


def test_an_index_run_that_changes_nothing_is_no_new_revision(client, library):
    before = client.get("/api/library").json()
    library.add(jobs=1)
    assert client.get("/api/library").json() == before


def test_recordings_are_filtered_by_name_and_paged(client):
    def names(**asked):
        return [os.path.split(found["path"])[1] for found in client.get("/api/recordings", params=asked).json()]

    assert names(name="MONDAY") == ["monday again.mp3", "monday.aiff"]
    assert names(name="monday", limit=1, offset=1) == ["monday.aiff"]
    assert names(name="%") == []
    assert [os.fsencode(name) for name in names(name="caf")] == [b"caf\xe9.wav"]


def test_recordings_are_seen_as_they_are_indexed(connect, tmp_path):
    client = connect(Library(tmp_path / "new"))
    assert client.get("/api/library").json()["recordings"] == 0
    assert "earmark index" in client.get("/api/recordings").json()["detail"]
    for count in (1, 2):
        file = write(tmp_path / "audio" / f"{count}.wav", music(6, seed=count))
        Library(tmp_path / "new").add(file.parent, jobs=1)
        assert client.get("/api/library").json()["recordings"] == len(client.get("/api/map").json()) == count
        assert client.post("/api/search", content=file.read_bytes()).json()[0]["path"] == str(file)


def test_a_damaged_library_is_not_called_empty(connect, library):
    (library.path / "earmark.sqlite").write_bytes(b"not a catalogue" * 100)
    assert "damaged" in connect(library).get("/api/library").json()["problem"]


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("search", 422, "either a recording or a clip"),
        ("search?recording=1&clip=a", 422, "either a recording or a clip"),
        ("search?recording=999", 404, "no recording 999"),
        (f"search?recording={10**30}", 422, "recording"),
        ("search?clip=../../etc", 404, "no longer has that clip"),
        ("search?recording=1&top=0", 422, "top"),
        ("search?recording=1&start=nan", 422, "start"),
        ("search?recording=1&end=inf", 422, "end"),
        ("search?recording=1&start=3&end=2", 422, "from 3 s to 2 s"),
        ("search?recording=1&start=5000", 422, "5000"),
        ("search?recording=1&min_score=5", 422, "min_score"),
        ("search?recording=1&minscore=1", 422, "minscore"),
        ("search?recording=1&model=/etc/passwd", 422, "model"),
        ("search?recording=1&under=a%00b", 422, "under"),
        ("search?say=hello&voice=/etc/voices", 422, "voice"),
        ("search?recording=1&numbering=old", 412, "replaced"),
        ("recordings?digest=xyz", 422, "digest"),
        ("similar?recording=1&method=guess", 422, "guess"),
        ("recordings?limit=0", 422, "limit"),
        ("recordings/monday.aiff/audio", 422, "recording"),
        ("recordings/999/waveform", 404, "no recording 999"),
        ("recordings/1/waveform?start=5000", 422, "past its end"),
        ("recordings/1/audio?start=2&end=1", 422, "after the start"),
    ],
)
def test_bad_input_gets_its_cause(client, address, status, cause):
    response = client.get(f"/api/{address}")
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_the_description_has_the_fields_and_the_limits(client):
    description = client.get("/openapi.json").json()
    assert {"query", "path", "start", "score", "same"} <= set(description["components"]["schemas"]["Match"]["required"])
    assert "200 MB" in description["info"]["description"]
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_every_route_is_documented(client, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "reference" / "http-api.md").read_text()
    paths = client.get("/openapi.json").json()["paths"]
    assert [f"{v} {p}" for p, verbs in paths.items() for v in verbs if f"`{v.upper()} {p}`" not in manual] == []


def test_work_is_dropped_when_its_client_has_gone():
    async def visit():
        async def receive():
            return {"type": "http.disconnect"}

        waiting = asyncio.get_running_loop().create_future()
        with pytest.raises(ClientDisconnect):
            await unless_left(Request({"type": "http"}, receive), waiting)
        return waiting.cancelled()

    assert asyncio.run(visit())


def test_examples_and_counter_examples_are_those_of_the_library(client, library, ids, recordings, jingle):
    clip = client.post("/api/clips", content=jingle.read_bytes()).json()["id"]
    like, unlike = [f"clip:{clip}", f"recording:{ids['alpha.flac']}@1-3.5"], [f"recording:{ids['beta.ogg']}"]
    found = client.get("/api/search", params={"like": like, "unlike": unlike, "min_score": 1, "top": 2})
    alpha, beta = Example(recordings / "tunes/alpha.flac", 1, 3.5), recordings / "tunes/beta.ogg"
    expected = library.search(jingle, alpha, unlike=beta, min_score=1, top=2)
    assert [(one["recording"], one["start"]) for one in found.json()] == [(m.recording, m.start) for m in expected]
    assert (len(expected), found.headers["Earmark-More"]) == (2, "true")


@pytest.mark.parametrize(("example", "status"), [("alpha.flac", 422), ("recording:999", 404), ("recording:1@5-2", 422)])
def test_a_bad_example_is_refused(client, example, status):
    assert client.get("/api/search", params={"like": example}).status_code == status
