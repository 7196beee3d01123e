"""Saved examples are users' work: whatever happens to the files or the index, they are not lost."""

import io
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import soundfile

from earmark import Library, read_examples
from earmark.audio.decoder import read
from earmark.storage.catalogue import ARRAYS, CATALOGUE
from tests.animals import yaps
from tests.sounds import RATE, cut, write


@pytest.fixture
def dogs(tmp_path):
    """A library that lies inside its own root."""
    for seed in range(3):
        write(tmp_path / "audio" / f"{seed}.flac", yaps(seed))
    (library := Library(tmp_path / "audio" / "library")).add(tmp_path / "audio", jobs=1)
    return library


def new_set(client, name="dog", *examples):
    path = f"/api/examples/{client.post('/api/examples', json={'name': name}).json()['id']}"
    for example in examples:
        client.put(f"{path}/passages", json={"start": 0.1, "end": 0.9, "wanted": True} | example).raise_for_status()
    return path


def heard(client, example):
    source = f"clips/{example['clip']}" if "clip" in example else f"recordings/{example['recording']}"
    wave = client.get(f"/api/{source}/audio", params={edge: example[edge] for edge in ("start", "end")}).content
    return soundfile.read(io.BytesIO(wave))[0][100:-100]


def test_examples_follow_a_rename_new_tags_and_a_new_index_and_outlive_a_change(connect, dogs):
    client, folder = connect(dogs), dogs.path.parent
    path = new_set(client, "dog", *({"recording": number} for number in (1, 2, 3)))
    before = [heard(client, example) for example in client.get(path).json()["examples"]]
    (folder / "0.flac").rename(folder / "renamed.flac")
    samples = soundfile.read(folder / "1.flac", dtype="int16")[0]
    with soundfile.SoundFile(folder / "1.flac", "w", RATE, 1) as file:
        file.title = "New title"
        file.write(samples)
    write(folder / "2.flac", yaps(2)[::-1])
    (dogs.path / CATALOGUE).unlink()
    shutil.rmtree(dogs.path / ARRAYS)
    dogs.add(folder, jobs=1)
    assert len(dogs.store.snapshot()) == 3, "the sounds that are kept must not be indexed"

    examples = client.get(path).json()["examples"]
    assert [example.get("recording") for example in examples] == [3, 1, None]
    assert [heard(client, example) for example in examples] == [pytest.approx(one, abs=1e-4) for one in before]
    assert client.get("/api/search", params={"like": f"clip:{examples[2]['clip']}", "min_score": 1}).json()


def test_an_uploaded_example_outlives_the_server_and_is_exported(connect, dogs, tmp_path):
    client = connect(dogs)
    clip = client.post("/api/clips", content=write(tmp_path / "bark.wav", yaps(9)).read_bytes()).json()["id"]
    path = new_set(client, "dog", {"clip": clip}, {"recording": 1, "wanted": False})
    restarted = connect(dogs)
    (tmp_path / "dog.csv").write_bytes(restarted.get(f"{path}/table").content)
    (table,) = read_examples(tmp_path / "dog.csv")
    assert read(table.like[0].clip) == pytest.approx(cut(yaps(9), 0.1, 0.9), abs=1e-4)
    assert (table.label, table.unlike[0].clip.name, table.unlike[0].start) == ("dog", "0.flac", 0.1)
    labels = zipfile.ZipFile(io.BytesIO(restarted.get(f"{path}/table?format=labels").content))
    assert labels.read("0.txt") == b"0.100\t0.900\tnot dog\n"


def test_marks_from_several_clients_are_all_kept(client):
    path = new_set(client)
    passages = [{"recording": 2, "start": n / 4, "end": 3, "wanted": n % 2 == 0} for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: client.put(f"{path}/passages", json=one).raise_for_status(), passages))
    assert [(one["like"], one["unlike"]) for one in client.get("/api/examples").json()] == [(4, 4)]


def test_no_set_takes_anothers_name(client):
    first, second = new_set(client), new_set(client)
    assert [client.get(path).json()["name"] for path in (first, second)] == ["dog", "dog 2"]
    assert "already saved as “dog”" in client.patch(second, json={"name": "dog"}).json()["detail"]
    client.delete(first)
    late = client.put(f"{first}/passages", json={"recording": 2, "start": 0, "end": 1, "wanted": True})
    assert client.get(first).status_code == late.status_code == 404
    assert client.patch(second, json={"name": " dog "}).json()["name"] == "dog"


def test_a_changed_file_is_not_searched_for_under_its_old_id(connect, dogs):
    write(dogs.path.parent / "0.flac", yaps(7))
    assert connect(dogs).get("/api/search", params={"like": ["recording:1@0-1", "recording:2"]}).status_code == 410


def test_tables_keep_names_as_text(client, ids):
    results = [{"recording": number, "start": 0, "end": 1, "score": 3} for number in ids.values()]
    table = {"label": "=cmd|'/c calc'\r\nX-Injected: 1", "results": results}
    answer = client.post("/api/tables", json=table)
    assert answer.headers["content-disposition"] == (
        "attachment; filename=\"=cmd_'_c calc'_r_nX-Injected_ 1 results.csv\""
    )
    assert answer.content.decode("utf-8-sig").count("\"'=cmd") == len(ids)
    raven = zipfile.ZipFile(io.BytesIO(client.post("/api/tables?format=raven", json=table).content))
    assert len(raven.namelist()) == len(ids)
    assert [line.split("\t")[9][:5] for line in raven.read(raven.namelist()[0]).decode().splitlines()[1:]] == ["'=cmd"]
