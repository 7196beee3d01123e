"""The files that `features --output` writes."""

import zipfile
from collections.abc import Sequence
from typing import BinaryIO

from earmark.outputs import OutputKind

_LONGEST_HEADER_BYTES = 1 << 16


def _are_features(names: Sequence[str]) -> bool:
    """False for a table to which someone has added a column of their own."""
    from earmark.features import FEATURES

    known = all(name in FEATURES or name.rstrip("0123456789").removesuffix("_") in FEATURES for name in names[1:])
    return len(names) > 1 and names[0] == "time" and known


def _is_table(file: BinaryIO) -> bool:
    return _are_features(file.readline(_LONGEST_HEADER_BYTES).decode("ascii", "replace").rstrip().split(","))


def _is_archive(file: BinaryIO) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return _are_features([name.removesuffix(".npy") for name in archive.namelist()])
    except zipfile.BadZipFile:
        return False


FEATURE_FILE = OutputKind("a file of features", lambda file: _is_table(file) or _is_archive(file))
