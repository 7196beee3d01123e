"""Where drives are mounted."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

MOUNT_TABLE = Path("/proc/self/mounts")
_ESCAPE = re.compile(rb"\\([0-7]{3})")


def listed_mounts() -> set[str]:
    """The mount points that Linux lists. Nothing else reveals a bind mount, which has the device of its folder."""
    with suppress(OSError):
        places = (line.split(b" ")[1] for line in MOUNT_TABLE.read_bytes().split(b"\n") if line)
        return {os.fsdecode(_ESCAPE.sub(lambda code: bytes([int(code[1], 8)]), place)) for place in places}
    return set()


def is_mount(folder: Path, listed: Collection[str]) -> bool:
    """Whether `folder` is a mount point, or a link to another drive. `listed` is what `listed_mounts` gave."""
    with suppress(OSError):
        if folder.is_symlink():
            return folder.stat().st_dev != folder.parent.stat().st_dev or os.path.realpath(folder) in listed
    return os.path.ismount(folder) or os.path.realpath(folder) in listed


def mount_height(folder: str, listed: Collection[str]) -> int:
    """How many folders up the drive of a file in `folder` is mounted: 1 for `folder` itself."""
    places = [Path(folder), *Path(folder).parents]
    return next((height for height, place in enumerate(places, 1) if is_mount(place, listed)), len(places))
