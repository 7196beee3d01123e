"""The training sounds and scenes, kept on disk once they are made."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from training.folders import CACHE
from training.windows import sources, synthesis
from training.windows.scenes import Scene, SceneMaker

FOLDER = CACHE / "windows"
SCENES_A_BATCH = 4000  # 17 hours


def cached(path: Path, make: Callable[[], Any]) -> Any:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(make(), protocol=5))
        path.with_suffix(".part").rename(path)
    return pickle.loads(path.read_bytes())


def sounds(folder: Path) -> list[sources.LabelledSound]:
    return cached(folder / "sounds.pickle", lambda: [*sources.recorded(), *synthesis.synthetic()])


def scenes(folder: Path, seed: int) -> list[Scene]:
    def make() -> list[Scene]:
        maker = SceneMaker(sounds(folder), seed)
        return [maker.scene() for _ in range(SCENES_A_BATCH)]

    return cached(folder / f"scenes-{seed}.pickle", make)
