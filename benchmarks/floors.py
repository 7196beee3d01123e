"""Hold the quick trials to a floor, a little under what docs/benchmarks.md reports: `python -m benchmarks.floors`."""

from benchmarks.support import Material
from benchmarks.trials.catalogue import TRIALS


def _both_ways(**floors: float) -> dict[str, float]:
    return {f"{way}_{name}": floor for way in ("cut", "over") for name, floor in floors.items()}


FLOORS = {
    "sounds": {"p3": 0.89},
    "genres": {"p3": 0.48},
    "spoken": {
        "known_p10": 0.95, "known_map": 0.83, "known_precision": 0.87, "known_recall": 0.54,
        "new_p10": 0.79, "new_map": 0.71, "new_precision": 0.85, "new_recall": 0.42,
    },
    "typed": {"typed_map": 0.91, "typed_precision": 0.89, "typed_recall": 0.67},
    "events": _both_ways(p5=0.83, map=0.69, precision=0.65, recall=0.52),
    "examples": _both_ways(p5=0.90, map=0.80, precision=0.68, recall=0.71),
}  # fmt: skip

if __name__ == "__main__":
    fallen = []
    for trial, floors in FLOORS.items():
        figures = TRIALS[trial](Material(), [])
        for name, floor in floors.items():
            print(f"{trial} {name}: {figures[name]:.3f} (floor {floor})", flush=True)
            fallen += [f"{trial} {name}"] * (figures[name] < floor)
    if fallen:
        raise SystemExit(f"Under the floor: {', '.join(fallen)}")
