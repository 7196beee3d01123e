import os
import stat

import pytest

from earmark import EarmarkError
from earmark.outputs import OutputKind, begins_with

NOTE = OutputKind("a note", begins_with(b"note"))


def write(path, text="note 2", meanwhile=lambda: None):
    with NOTE.writing(path) as draft:
        draft.write_text(text)
        meanwhile()


@pytest.mark.parametrize("before", ["", "note 1"])
def test_an_empty_or_earlier_file_is_replaced_through_its_link(tmp_path, before):
    (file := tmp_path / "file").write_text(before)
    file.chmod(0o640)
    (link := tmp_path / "link").symlink_to(file)
    write(link)
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode), link.is_symlink()) == ("note 2", 0o640, True)
    assert sorted(tmp_path.iterdir()) == [file, link]


def test_a_failure_leaves_the_earlier_file(tmp_path):
    (file := tmp_path / "file").write_text("note 1")
    with pytest.raises(ZeroDivisionError):
        write(file, meanwhile=lambda: 1 / 0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["note 1"]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(EarmarkError, match="is not a note"):
        write(tmp_path / "file", meanwhile=lambda: (tmp_path / "file").write_text("mine"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert (reader.read(), pipe.is_fifo()) == ("note 2", True)


@pytest.mark.parametrize(("name", "cause"), [(".", "it is a folder"), ("absent/file", "its folder does not exist")])
def test_a_place_that_cannot_take_a_file_is_refused(tmp_path, name, cause):
    with pytest.raises(EarmarkError, match=cause):
        NOTE.check(tmp_path / name)
