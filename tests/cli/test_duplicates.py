import json
from pathlib import Path

from tests.sounds import cut, music, write

SONG = music(12, seed=1)


def test_the_table_and_the_json_show_each_member(run, tmp_path):
    for name, sound in {"song.wav": SONG, "again\x1b[2J.ogg": SONG, "verse.flac": cut(SONG, 4, 9)}.items():
        write(tmp_path / "audio" / name, sound)
    run("index", tmp_path / "audio", "--jobs", 1)
    result = run("duplicates")
    _, first, copy, verse = result.stdout.strip().splitlines()
    assert result.exit_code == 0
    assert first.split()[:5] == ["first", "wav", "256", "kb/s", "0:12.00"]
    assert copy.split()[:3] == ["copy", "safe", "vorbis"]
    assert "is lossy" in copy
    assert copy.endswith("again\\x1b[2J.ogg")
    assert "0:00.00-0:05.00  0:04.00-0:09.00" in verse
    assert result.stderr.startswith("1 group. Safe to delete: 1 file, ")

    (group,) = map(json.loads, run("duplicates", "--json").stdout.splitlines())
    assert [member["relation"] for member in group["members"]] == ["first", "copy", "contained"]
    assert group["members"][2]["shared"] == [{"start": 0, "end": 5, "first_start": 4, "first_end": 9}]
    assert group["members"][0]["path"] == str(tmp_path / "audio" / "song.wav")


def test_the_files_that_are_safe_to_delete_are_listed_for_xargs(run, tmp_path):
    sounds = {"song.wav": SONG, "two\nlines.ogg": SONG, "verse.flac": cut(SONG, 4, 9)}
    _, spare, _ = (write(tmp_path / "audio" / name, sound) for name, sound in sounds.items())
    run("index", tmp_path / "audio", "--jobs", 1)
    result = run("duplicates", "--safe-to-delete")
    assert (result.exit_code, result.stdout, spare.exists()) == (0, f"{spare}\0", True)
    spare.unlink()
    result = run("duplicates", "--safe-to-delete")
    assert (result.exit_code, result.stdout) == (1, "")
    assert run("duplicates", "--safe-to-delete", "--json").exit_code == 2


def test_a_playlist_has_no_copy_of_its_seed_and_no_song_twice(run, tmp_path):
    for seed in range(4):
        for suffix in ("flac", "mp3"):
            write(tmp_path / "audio" / f"{seed}.{suffix}", music(6, seed))
    run("index", tmp_path / "audio", "--jobs", 1)
    for seed in (tmp_path / "audio/0.flac", write(tmp_path / "outside.wav", music(6, 0))):
        assert run("similar", seed, "--top", 3, "--m3u", playlist := tmp_path / "mix.m3u").exit_code == 0
        assert sorted(Path(line).stem for line in playlist.read_text().splitlines()[2::2]) == ["1", "2", "3"]


def test_no_duplicates_is_status_1_and_no_library_is_an_error(run, tmp_path):
    result = run("duplicates")
    assert result.exit_code == 2
    assert "earmark index" in result.stderr
    run("index", write(tmp_path / "song.wav", SONG), "--jobs", 1)
    result = run("duplicates", "--json")
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", "No duplicates.\n")
