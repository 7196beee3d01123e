"""Print the figures of docs/headline.md, as a line of JSON for each tool on each set.

python -m benchmarks.unseen [ROW...]
"""

import json
import sys
from importlib import import_module

ROWS = ("sounds", "words", "copies", "neighbours")

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(ROWS):
        raise SystemExit(f"{__doc__}\nROW is one of: {', '.join(ROWS)}")
    for row in sys.argv[1:] or ROWS:  # each is imported alone, since it needs peers of its own
        for material, tool, figures in import_module(f"benchmarks.unseen.{row}").run():
            rounded = {name: round(float(value), 3) for name, value in figures.items()}
            print(json.dumps({"row": row, "material": material, "tool": tool, **rounded}), flush=True)
