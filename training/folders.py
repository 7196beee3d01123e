"""Where training and the benchmarks keep what they download, and where they find the public data sets."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("EARMARK_TRIALS", Path.home() / ".cache" / "earmark-trials"))
DATA = Path(os.environ.get("EARMARK_DATA", "data")).absolute()
