"""Keeping a file that is indexed under two names from being compared with itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.storage.parts import Part
from earmark.storage.snapshot import Snapshot


def without_doubles(snapshot: Snapshot, parts: Sequence[Part]) -> list[Part]:
    """The same parts, with only the first recording of each such file wanted."""
    doubles = snapshot.doubles(number for part in parts for number in part.ids[part.wanted].tolist())
    return [replace(part, wanted=part.wanted & ~np.isin(part.ids, doubles)) for part in parts]
