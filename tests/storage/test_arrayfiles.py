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
from earmark.storage.partfiles import PartFile, write_merged, write_part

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
    assert file.intact()
    for array, back in zip(written, file.arrays.values(), strict=True):
        assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())


@QUICK
@given(st.dictionaries(st.integers(1, 30), st.tuples(st.integers(0, 2), st.integers(0, 4), st.booleans())))
def test_a_merge_keeps_the_rows_of_those_that_are_kept(folder, recordings):
    recordings = recordings | {99: (0, 1, True)}
    tables = {number: {"t": np.full((rows, 2), number)} for number, (_, rows, _) in recordings.items()}
    groups = [{n: tables[n] for n, (part, _, _) in recordings.items() if part == p} for p in range(3)]
    parts = [PartFile(folder, write_part(folder, group)) for group in groups if group]
    kept = sorted(number for number, (_, _, is_kept) in recordings.items() if is_kept)
    merged = PartFile(folder, write_merged(folder, parts, kept))
    assert merged.ids.tolist() == kept
    assert all(np.array_equal(merged.analysis(number)["t"], tables[number]["t"]) for number in kept)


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
