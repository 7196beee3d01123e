import json
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from earmark.errors import LibraryError
from earmark.storage.arrayfiles import ArrayFile, Entry, write_arrays
from earmark.storage.contents import StoredAnalysis
from earmark.storage.merging import newest, write_merged
from earmark.storage.partfiles import PartFile, write_part
from earmark.storage.registry import Extracted

QUICK = settings(max_examples=30, derandomize=True, database=None, deadline=None)
TYPES = st.sampled_from(["u1", "<i8", "<f2", "?", np.dtype([("time", "<u4"), ("bin", "<u2", (2,))])])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    (path := tmp_path_factory.mktemp("library") / "earmark-arrays").mkdir()
    return path.parent


@QUICK
@given(st.lists(arrays.arrays(TYPES, arrays.array_shapes(min_dims=0, min_side=0)), max_size=3))
def test_arrays_come_back_as_they_went(folder, written):
    file = ArrayFile(folder, write_arrays(folder, [(str(n), [array.T]) for n, array in enumerate(written)]))
    assert file.intact
    for array, back in zip(written, file.arrays.values(), strict=True):
        assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())


@QUICK
@given(
    st.lists(st.tuples(st.sampled_from("12"), st.dictionaries(st.integers(1, 9), st.integers(0, 3), min_size=1))),
    st.sets(st.integers(1, 9), min_size=1),
)
def test_a_merge_keeps_the_newest_rows_of_those_that_are_kept(folder, commits, kept):
    stored, expected, ids = [], {}, np.array(sorted(kept))
    for order, (version, lengths) in enumerate(commits):
        made = {number: Extracted(version, {"t": np.full((n, 2), [number, order])}) for number, n in lengths.items()}
        file = PartFile(folder, write_part(folder, {number: {"e": one} for number, one in made.items()}))
        stored.append(StoredAnalysis("e", version, file, ["t"], None))
        expected |= {number: (version, one.tables["t"].tolist()) for number, one in made.items() if number in kept}
    merged = write_merged(folder, ids, newest(stored, ids), {})
    found = [(n, (one.version, one.file.rows(n, ["t"])["t"].tolist())) for one in merged for n in one.ids.tolist()]
    assert sorted(found) == sorted(expected.items())
    for one in merged:
        assert one.file.ids.tolist() == sorted(kept)
        assert all(one.is_intact(n, 0) if one.holds(n) else not one.file.rows(n, ["t"])["t"].size for n in kept)


@pytest.mark.parametrize("place", [{"type": "|O"}, {"shape": [10**9]}, {"offset": -1}, {"type": {"x": 1}}])
def test_a_forged_list_gives_no_objects_and_reaches_nothing_outside(folder, place):
    listing = json.dumps({"a": {"type": "<i8", "shape": [1], "offset": 0} | place}).encode()
    data = bytes(64) + listing + struct.pack("<II", len(listing), zlib.crc32(listing))
    entry = Entry(1, len(data), zlib.crc32(data))
    entry.path(folder).write_bytes(data)
    with pytest.raises(LibraryError, match="damaged"):
        dict(ArrayFile(folder, entry).arrays)


def test_offsets_that_reach_past_their_rows_are_refused(folder):
    forged = {"ids": np.array([1]), "offsets/t": np.array([0, 99]), "rows/t": np.zeros(3)}
    with pytest.raises(LibraryError, match="offsets"):
        dict(PartFile(folder, write_arrays(folder, [(name, [array]) for name, array in forged.items()])).tables)
