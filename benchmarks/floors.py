"""Hold the quick trials to a floor, a little under what docs/benchmarks.md reports: `python -m benchmarks.floors`."""

from benchmarks.support import Material
from benchmarks.trials.catalogue import TRIALS

FLOORS = {
    "sounds": {"p3": 0.89},
    "genres": {"p3": 0.48},
    "spoken": {"known_p10": 0.96, "known_map": 0.69, "new_p10": 0.76, "new_map": 0.61},
}

if __name__ == "__main__":
    fallen = []
    for trial, floors in FLOORS.items():
        figures = TRIALS[trial](Material(), [])
        for name, floor in floors.items():
            print(f"{trial} {name}: {figures[name]:.3f} (floor {floor})", flush=True)
            fallen += [f"{trial} {name}"] * (figures[name] < floor)
    if fallen:
        raise SystemExit(f"Under the floor: {', '.join(fallen)}")
