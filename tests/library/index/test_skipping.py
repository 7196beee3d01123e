"""Files that give no sound, and when they are tried again."""

from earmark.indexing import run as runs
from tests.library.shelves import held, put


def test_a_skipped_file_is_remembered_until_it_changes(library, audio, analysed):
    (audio / "bad.mp3").write_text("not sound")
    (problem,) = library.add().skipped
    again = library.add()
    assert (again.skipped, again.still_skipped, library.info().skipped) == ((), (problem,), (problem,))
    assert analysed == ["bad.mp3"]
    put(audio / "bad.mp3", 5)
    assert library.add().added == 1
    assert not library.info().skipped


def test_a_skipped_file_is_forgotten_when_it_is_deleted(library, audio):
    (audio / "00.wav").write_text("no longer sound")
    assert library.add().removed == 1
    (audio / "00.wav").unlink()
    library.add()
    assert not library.info().skipped


def test_a_cause_that_may_pass_is_tried_again_and_loses_nothing(library, audio, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    put(audio / "00.wav", 7, seconds=3)
    with monkeypatch.context() as patch:
        patch.setattr("earmark.indexing.worker.glimpse", refuse)
        assert "Permission denied" in library.add().skipped[0].reason
    assert len(held(library)) == 3
    assert library.add().updated == 1
    assert not library.info().skipped


def test_a_new_decoder_tries_skipped_files_again(library, audio, monkeypatch):
    (audio / "bad.mp3").write_text("not sound")
    with monkeypatch.context() as patch:
        patch.setattr(runs, "decoder_version", lambda: "an older one")
        library.add()
    assert len(library.add().skipped) == 1
