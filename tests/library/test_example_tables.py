from pathlib import Path

import pytest

import earmark
from earmark import Example
from earmark.errors import TableError
from earmark.library.annotations import ANNOTATIONS, Annotation
from tests.sounds import noise, write

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def read(path, text, **options):
    path.write_text(text, encoding="utf-8")
    return {one.label: (one.like, one.unlike) for one in earmark.read_examples(path, **options)}


def test_other_labels_and_unwanted_rows_count_against_a_label(tmp_path):
    text = "File;Start;End;Label;Wanted\na.wav;1,5;1:02;owl;\nb.wav;;;fox;yes\nc.wav;;;owl;No\nd.wav;;;;FALSE\n"
    owl, (fox, not_owl, neither) = Example(tmp_path / "a.wav", 1.5, 62), (Example(tmp_path / f"{n}.wav") for n in "bcd")
    assert read(tmp_path / "t.csv", text) == {"owl": ((owl,), (fox, not_owl, neither)), "fox": ((fox,), (owl, neither))}


def test_a_result_is_an_example_only_once_it_is_marked(tmp_path, caplog):
    right, wrong = Example("x.wav", 1, 2), Example("x.wav", 3, 4)
    for kind in ANNOTATIONS.values():
        marks = [(1, True), (3, False), (5, None)]
        written = kind.file(Annotation(Path("x.wav"), None, at, at + 1, "owl", 3.2, wanted) for at, wanted in marks)
        caplog.clear()
        assert read(tmp_path / "t.txt", written.decode(), recording="x.wav") == {"owl": ((right,), (wrong,))}
        assert "1 passed over" in caplog.text
    with pytest.raises(TableError, match="no example that is wanted"):
        read(tmp_path / "t.csv", "path,query,score,wanted\nx.wav,owl,3.2,\n")


def test_labels_that_differ_only_in_case_are_one(tmp_path):
    sets = read(tmp_path / "t.csv", "file,label\na.wav,Owl\nb.wav,owl.\n")
    assert sets == {"Owl": ((Example(tmp_path / "a.wav"), Example(tmp_path / "b.wav")), ())}


def test_a_table_without_labels_is_one_query_named_for_it(tmp_path):
    assert read(tmp_path / "owls.csv", "file\na.wav\n") == {"owls": ((Example(tmp_path / "a.wav"),), ())}


def test_the_reviewed_results_of_a_table_without_labels_join_it(tmp_path):
    (tmp_path / "owls.csv").write_text("file\na.wav\n")
    (tmp_path / "round.csv").write_text("path,query,wanted\nb.wav,owls,yes\nc.wav,owls,no\n")
    (owls,) = earmark.read_examples(tmp_path / "owls.csv", tmp_path / "round.csv")
    a, b, c = (Example(tmp_path / f"{name}.wav") for name in "abc")
    assert (owls.label, owls.like, owls.unlike) == ("owls", (a, b), (c,))


def test_a_label_track_belongs_to_the_recording_that_is_named_or_lies_beside_it(tmp_path):
    text = "1.5\t2.5\towl, young\n\\\t500.0\t900.0\n3,0\t4,0\n"
    with pytest.raises(TableError, match="name its recording"):
        read(tmp_path / "night.txt", text)
    first, second = Example("x.wav", 1.5, 2.5), Example("x.wav", 3, 4)
    expected = {"owl, young": ((first,), (second,)), "night": ((second,), (first,))}
    assert read(tmp_path / "night.txt", text, recording="x.wav") == expected
    beside = write(tmp_path / "night.flac", noise(0.1))
    assert read(tmp_path / "night.txt", text)["night"][0] == (Example(beside, 3, 4),)


def test_a_selection_counts_once_whatever_its_views(tmp_path):
    rows = "".join(f"1\t{view} 1\t1\t2.5\t3.5\t0\t900\towl\n" for view in ("Waveform", "Spectrogram"))
    sets = read(tmp_path / "t.txt", f"{RAVEN}\tAnnotation\n{rows}", recording="x.wav")
    assert sets == {"owl": ((Example("x.wav", 2.5, 3.5),), ())}


def test_a_selection_table_of_several_files_gives_times_in_each(tmp_path):
    moved = write(tmp_path / "b.wav", noise(0.1))
    text = f"{RAVEN}\tBegin Path\tFile Offset (s)\tSpecies\n"
    text += "1\tSpectrogram 1\t1\t602\t603\t0\t900\tD:\\May\\b.wav\t2\towl\n"
    assert read(tmp_path / "t.txt", text) == {"owl": ((Example(moved, 2, 3),), ())}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("file,wanted\na.wav,maybe\n", "line 2: wanted is 'maybe'"),
        ("file,wanted\na.wav,no\n", "no example that is wanted"),
        ("1\t2\towl\n3\t3\towl\n", "line 2: .*needs a length"),
        ("1\t2\towl\n3\n", "line 2: a label needs a start and an end"),
        ("name,kind\na.wav,owl\n", "no row has the heading file"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, text, said):
    with pytest.raises(TableError, match=said):
        read(tmp_path / "t.txt", text, recording="x.wav")
