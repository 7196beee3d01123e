"""An encoder as one of a library's extractors."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from earmark import Library
from earmark.errors import ModelError
from earmark.indexing import run as runs
from earmark.storage.coverage import Incomplete
from tests.indexing.test_cluster import cluster  # noqa: F401
from tests.library.shelves import analyse_here, files_in, fill, held, put, sound
from tests.sounds import RATE

BUILT_IN = (
    "SELECT file FROM analyses WHERE extractor != 'encoder' UNION SELECT file FROM indexes WHERE engine != 'encoder'"
)


def vectors(library):
    snapshot = library.store.snapshot()
    return {
        path.name: snapshot.tables(one.id).get("encoder", np.zeros(0)).tolist() for path, one in held(library).items()
    }


def scores(library, seed=77):
    return [(match.path.name, match.score) for match in library.search((sound(seed), RATE), min_score=1)]


def test_it_is_backfilled_kept_up_and_removed_and_nothing_else_changes(tmp_path, analysed, run):
    fill(tmp_path / "audio", 4)
    library = Library()
    library.add(tmp_path / "audio")
    files, results, size = files_in(library, BUILT_IN), scores(library), library.info().size
    assert library.add(encoder="bands").completed == 4
    assert files_in(library, BUILT_IN) == files
    assert scores(library) != results
    assert "bands: 96 dimensions from 16,000 Hz, with a text side\n" in run("info").stdout
    assert "Settings" not in run("info").stdout
    assert library.check().damage == ()

    assert run("index", "--no-encoder").exit_code == 0
    assert (library.info().encoder, library.info().size, scores(library)) == (None, size, results)

    run("index", "--encoder", "bands")
    put(tmp_path / "audio" / "new.wav", 9)
    analysed.clear()
    assert Library().add().incomplete is None
    fresh = Library(tmp_path / "fresh")
    assert analysed == ["new.wav"]
    fresh.add(tmp_path / "audio", encoder="bands")
    assert vectors(library) == vectors(fresh)
    assert all(len(rows) == 5 for rows in vectors(fresh).values())


def test_a_stopped_run_is_resumed_with_no_option(tmp_path, analysed, monkeypatch):
    Library().add(*fill(tmp_path / "audio", 6))
    monkeypatch.setattr(runs, "_BATCH_WORK", 0)

    def stop(progress):
        if progress.files_done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Library().add(encoder="bands", progress=stop)
    assert len(scores(Library())) > 3
    report = Library().add()
    assert (0 < report.completed < 6, report.incomplete) == (True, None)
    assert all(vectors(Library()).values())


def test_another_version_or_encoder_replaces_the_vectors(tmp_path, analysed, install, caplog):
    library = Library()
    library.add(*fill(tmp_path / "audio", 3), encoder="bands")
    assert library.add(encoder="bands").completed == 0
    install(bands="Newer", pilot="Pilot")
    assert scores(library)
    assert "not the version that made the library's vectors" in caplog.text
    assert library.add().completed == 3
    assert library.add(encoder="pilot").completed == 3
    assert {np.shape(rows) for rows in vectors(library).values()} == {(3, 2)}
    assert len(files_in(library, "SELECT file FROM analyses WHERE extractor = 'encoder'")) == 1
    assert scores(library)


def test_a_library_works_without_its_plug_in_and_says_so(tmp_path, analysed, install, run):
    first, *_ = fill(tmp_path / "audio", 4)
    library = Library()
    library.add(tmp_path / "audio", encoder="bands")
    stored = library.similar(first), library.search(first, start=0.5, min_score=1)
    install()
    assert (library.similar(first), library.search(first, start=0.5, min_score=1)) == stored
    result = run("search", *fill(tmp_path / "clips", 2, first=50), "--min-score", 1)
    assert result.exit_code == 0
    assert result.stderr.count("The plug-in bands is not installed. Searching without the library's encoder.") == 1
    assert "describe" not in library.text_searches()
    assert "(not installed here)" in run("info").stdout

    put(tmp_path / "audio" / "new.wav", 9)
    assert "Indexing goes on without the library's encoder" in run("index").stderr
    assert library.info().incomplete == library.check().incomplete == Incomplete(1, ("encoder",))
    install(bands="Bands")
    assert library.add().completed == 1


@pytest.mark.parametrize("table", ["analyses WHERE extractor", "indexes WHERE engine"])
def test_damage_to_its_files_is_found_and_repaired(tmp_path, analysed, table):
    library = Library()
    library.add(*fill(tmp_path / "audio", 3), encoder="bands")
    before, (file,) = (vectors(library), scores(library)), files_in(library, f"SELECT file FROM {table} = 'encoder'")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 64
    file.chmod(0o600)
    file.write_bytes(content)
    assert file in [problem.path for problem in Library().check().damage]
    assert Library().check(repair=True).incomplete is None
    assert (vectors(Library()), scores(Library())) == before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ragged", "one finite vector for each"),
        ("unloadable", "cannot be loaded.*no licence"),
        ("slow", "rate must lie from 1000"),
        ("absent", "absent cannot be imported"),
        ("misspelt", "no folder, no Hugging Face model.*absent, .*unloadable"),
    ],
)
def test_an_encoder_that_is_of_no_use_is_refused_before_anything_changes(tmp_path, analysed, install, name, message):
    install(ragged="Ragged", unloadable="Unloadable", slow="Slow", absent="Absent")
    with pytest.raises(ModelError, match=message):
        Library().add(*fill(tmp_path / "audio", 1), encoder=name)
    assert not Library().path.exists()


@pytest.mark.parametrize(
    ("origin", "message"),
    [
        ({"source": "plug-in", "name": "tests.encoders.plug_ins:Bands"}, "is not installed"),
        ({"source": "hub", "name": "someone/model"}, "is not on this machine|needs the extra"),
        ({"source": "module"}, "note of its encoder cannot be read"),
    ],
)
def test_what_a_catalogue_names_is_never_imported_or_downloaded(
    tmp_path, analysed, monkeypatch, caplog, origin, message
):
    Library().add(*fill(tmp_path / "audio", 2), encoder="bands")
    with closing(sqlite3.connect(Library().path / "earmark.sqlite")) as catalogue, catalogue:
        (text,) = catalogue.execute("SELECT settings FROM engines WHERE name = 'encoder'").fetchone()
        settings = json.loads(text)
        settings["origin"] |= origin
        catalogue.execute("UPDATE engines SET settings = ? WHERE name = 'encoder'", (json.dumps(settings),))
    monkeypatch.setattr("earmark.encoders.origins.download", lambda *asked: pytest.fail("a download"))
    for use in (scores, Library.add):
        caplog.clear()
        assert use(Library())
        assert any(part in caplog.text for part in message.split("|"))


def test_workers_here_and_on_a_cluster_give_the_same_vectors(tmp_path, install, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    address, _ = request.getfixturevalue("cluster")
    fill(tmp_path / "audio", 2)
    Library().add(tmp_path / "audio", encoder="bands", jobs=1)
    with monkeypatch.context() as patch:
        analyse_here(patch)
        (remote := Library(tmp_path / "remote")).add(tmp_path / "audio" / "00.wav", tmp_path / "audio" / "01.wav")
    assert remote.add(encoder="bands", cluster=address).completed == 2
    assert vectors(remote) == vectors(Library())
    assert all(vectors(remote).values())


def test_no_command_imports_an_extra_that_it_does_not_use(tmp_path, analysed):
    clip, *_ = fill(tmp_path / "audio", 2)
    Library().add(tmp_path / "audio", encoder="bands")
    program = f"""
import sys, earmark
library = earmark.Library()
library.info(), library.text_searches()
assert "numpy" not in sys.modules
library.similar({str(clip)!r}), library.search({str(clip)!r})
print(*{{"torch", "transformers", "huggingface_hub", "piper", "onnxruntime", "tests"}} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"


def test_the_methods_of_the_paper_load_no_encoder(tmp_path, analysed, install, caplog, run):
    fill(tmp_path / "audio", 4)
    Library().add(tmp_path / "audio", encoder="bands")
    install()
    (clip,) = fill(tmp_path / "clips", 1, first=50)
    assert len(Library().similar(clip, method="wmfcc")) == 4
    assert "not installed" not in run("similar", clip, "--method", "wmfcc").stderr + caplog.text
    Library().similar(clip)
    assert "not installed" in caplog.text
