import os
from types import SimpleNamespace

import pytest

from earmark.audio.files import audio_files


def touch(folder, *names, data=b""):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def found(folder, *exclude):
    return {str(path.relative_to(folder)) for path in audio_files(folder, exclude)}


def test_audio_is_known_by_its_suffix_or_its_first_bytes(tmp_path):
    touch(tmp_path, "a.wav", "B.MP3", "film/c.mkv", "cover.jpg", "notes", "script.ts")
    touch(tmp_path, "take.001", "bare", "download.mp3.part", data=b"RIFF\0\0\0\0WAVEfmt ")
    assert found(tmp_path) == {"a.wav", "B.MP3", "film/c.mkv", "take.001", "bare"}


def test_hidden_things_are_passed_over_but_not_titles_with_dots(tmp_path):
    touch(tmp_path, "._a.wav", ".Trash/b.wav", "__MACOSX/c.wav", "...And More/d.wav", ".38/e.wav")
    assert found(tmp_path) == {"...And More/d.wav", ".38/e.wav"}


def test_links_loops_and_pipes_do_no_harm(tmp_path):
    root = tmp_path / "root"
    touch(tmp_path, "root/in/a.wav", "outside/b.wav", "root/.store/c.wav", "beside.wav")
    links = {"loop": ".", "up": "..", "self.wav": "self.wav", "dangling.wav": "nothing", "again.wav": "in/a.wav"}
    links |= {"out": "../outside", "out2": "../outside", "kept.wav": ".store/c.wav", "zero.wav": "/dev/zero"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    (tmp_path / "outside/back").symlink_to(root)
    (tmp_path / "outside/round").symlink_to(".")
    os.mkfifo(root / "pipe.wav")
    os.mkfifo(root / "pipe")
    assert found(root) == {"in/a.wav", "out/b.wav", "kept.wav"}


@pytest.mark.parametrize(
    ("pattern", "left"),
    [("*.mp3", {"a.wav", "x/b.wav"}), ("x", {"a.wav"}), ("x/", {"a.wav"}), ("x/y/*", {"a.wav", "x/b.wav"}),
     ("*/y/*", {"a.wav", "x/b.wav"}), ("b.*", {"a.wav", "x/y/c.mp3"})],
)  # fmt: skip
def test_exclusions_match_names_and_paths(tmp_path, pattern, left):
    touch(tmp_path, "a.wav", "x/b.wav", "x/y/c.mp3")
    assert found(tmp_path, pattern) == left


def test_an_exclusion_matches_accents_as_a_mac_stores_them(tmp_path):
    touch(tmp_path, "cafe\u0301/a.wav", "b.wav")
    assert found(tmp_path, "caf\u00e9") == {"b.wav"}


def test_a_junction_is_followed_as_a_link_is(tmp_path, monkeypatch):
    touch(tmp_path, "in/a.wav", "System Volume Information/b.wav")
    (tmp_path / "in/loop").symlink_to(tmp_path)
    scandir = os.scandir

    def as_on_windows(folder):
        for entry in scandir(folder):
            members = {name: getattr(entry, name) for name in ("name", "path", "is_dir", "is_file")}
            yield SimpleNamespace(**members, is_symlink=lambda: False)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", as_on_windows)
        assert found(tmp_path) == {"in/a.wav"}
