"""The public listening tests in $EARMARK_DATA, which the general model is fitted to."""

import re
from functools import cache

import numpy as np

from earmark.pairs.train import measure_ratings
from earmark.perception.examples import Examples
from earmark.perception.ratings import read_ratings
from training.folders import DATA

TABLES = sorted((DATA / "ratings").glob("*/pairs.csv"))


@cache
def rated() -> tuple[Examples, np.ndarray, np.ndarray]:
    """Every rated pair, with its folder, and the part that it is left out with."""
    ratings = read_ratings(TABLES)
    if not ratings:
        raise SystemExit(f"no ratings in {DATA / 'ratings'}. Set $EARMARK_DATA.")
    folders = [rating.pair.row.table.parent.name for rating in ratings]
    parts = [re.match(r"\D+", r.set)[0] if f == "timbre" else f for r, f in zip(ratings, folders, strict=True)]
    return measure_ratings(ratings), np.array(folders), np.array(parts)
