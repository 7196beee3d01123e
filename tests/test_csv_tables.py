import csv
import io
import os
from pathlib import Path

import pytest

from earmark.csv_tables import Row, read_table, write_table
from earmark.errors import TableError


def rows(tmp_path, content, required=("a", "score"), optional=("set", "a_start")):
    table = tmp_path / "table.csv"
    table.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(table, required, optional)


@pytest.mark.parametrize(
    "content",
    [
        "a,score\né.wav,2.5\n",
        "a,score\r\né.wav,2.5",
        "a,score\ré.wav,2.5\r",
        "\ufeffA;Score\r\né.wav;2,5\r\n",
        'a,score\né.wav,"2,5"\n',
        '"a","score"\n"é.wav","2.50"\n',
        "score\ta\n2.5\té.wav\n".encode("utf-16"),
        "sep=;\nTest 1, a trial;;\n;;\n a ; SCORE ;note\n\né.wav ; 2,5 ;loud, short\n;;\n",
        "a, score,\né.wav, 25E-1,,\na,score,\n",
    ],
)
def test_every_way_of_saving_reads_alike(tmp_path, content):
    [row] = rows(tmp_path, content)
    assert (row.path("a"), row.number("score"), row.text("set")) == (tmp_path / "é.wav", 2.5, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_short_tables_are_decoded_rightly(tmp_path, encoding):
    western = ["x", "é", "café", "año", "Ångström", "ça", "œuvre", "it\u2019s", "€5", "£", "½", "Þór", "straße", "ÉTÉ"]
    others = [] if encoding == "cp1252" else ["雨", "日本語", "привет", "Łódź", "βροχή", "🎵"]
    for name in western + others:
        for text in (f"a,score\n{name},1", f"a;score\r\n{name};1\r\n", f"score\ta\n1\t{name}\n"):
            assert [row.text("a") for row in rows(tmp_path, text.encode(encoding))] == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_be_in_the_last_row_of_a_long_table(tmp_path, encoding):
    text = "a,score\n" + f"{'x' * 200}.wav,1\n" * 1500 + "café.wav,1\n"
    assert rows(tmp_path, text.encode(encoding))[-1].text("a") == "café.wav"


def test_lines_are_those_of_the_file(tmp_path):
    found = rows(tmp_path, 'Title\n\na,score,note\nx,1,"two\nlines"\n\ny,2\n')
    assert [row.line for row in found] == [4, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row has the headings a, score"),
        ("a,b\nx,y\n", "no row has the headings a, score"),
        (bytes(range(256)), "it is not plain text .* Save it as CSV UTF-8"),
        ("a,score\n、雨.wav,1\n".encode("shift_jis"), "it is not plain text"),
        ("a,score,Score\nx,1,2\n", "line 1: two columns are headed score"),
        ("a,score\nx,1\ny\n", "line 3: score is empty"),
        ("a,score\nx,2,5\n", "line 2: it has more cells"),
        ("a,score,\nx,2,5,\n", "line 2: it has more cells"),
        ('a,score,set\nx,1,"one\ny,2,two\n', "line 2: it is not CSV"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(TableError, match=message):
        rows(tmp_path, content)


def test_a_missing_table_is_named(tmp_path):
    with pytest.raises(TableError, match=r"absent\.csv: it cannot be read"):
        read_table(tmp_path / "absent.csv", ["a"])


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "high", "1.234,5", "2 3", "1_0"])
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(TableError, match=r"t\.csv, line 7: score is"):
        Row(Path("t.csv"), 7, {"score": cell}).number("score")


@pytest.mark.parametrize(("cell", "seconds"), [("", None), ("83,5", 83.5), ("1:23.5", 83.5), ("1:00:02,25", 3602.25)])
def test_times(tmp_path, cell, seconds):
    assert rows(tmp_path, f"a;score;A start\nx;1;{cell}\n")[0].seconds("a_start") == seconds


def test_paths_are_absolute_or_start_at_the_table(tmp_path):
    found = rows(tmp_path, "a,score\n/audio/x.wav,1\nsounds\\y.wav,1\n")
    assert [row.path("a") for row in found] == [Path("/audio/x.wav"), tmp_path / "sounds" / "y.wav"]


def test_a_path_that_the_locale_cannot_spell_is_refused(monkeypatch):
    monkeypatch.setattr(os, "fsencode", lambda name: name.encode("ascii"))
    with pytest.raises(TableError, match=r"line 7: a is 'é', which this locale cannot spell"):
        Row(Path("t.csv"), 7, {"a": "é"}).path("a")


def test_names_that_look_the_same_are_one(tmp_path):
    found = rows(tmp_path, "a,score,set\nx,1,café noise\nx,1,cafe\u0301\u00a0 noise\n")
    assert {row.name("set") for row in found} == {"café noise"}


def test_written_text_is_no_formula_and_reads_back(tmp_path):
    texts = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", "'=x", "''=x", "'tis", 'a "b", c\nd', "x;=1+1"]
    file = io.StringIO(newline="")
    write_table(file, ["a", "score", "set"], ([text, -1.5, None] for text in texts))
    cells = [row[0] for row in csv.reader(io.StringIO(file.getvalue(), newline=""))]
    assert not any(cell[0] in "=+-@\t " for cell in cells)
    assert [(row.text("a"), row.number("score")) for row in rows(tmp_path, file.getvalue())] == [
        (t, -1.5) for t in texts
    ]
