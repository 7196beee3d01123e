"""Sound from Debian packages, which are downloaded and unpacked into a cache folder."""

import subprocess
import tempfile
import zipfile
from pathlib import Path

from training.folders import CACHE

SUFFIXES = {".ogg", ".opus", ".mp3", ".wav", ".flac", ".aiff", ".au"}


def audio_files(folder: Path) -> list[Path]:
    """The audio files under `folder`, in order of path. Links are left out, as they repeat other files."""
    return sorted(p for p in folder.rglob("*") if p.suffix in SUFFIXES and p.is_file() and not p.is_symlink())


def debian(package: str) -> Path:
    """The unpacked package, downloaded once. Nothing is installed."""
    target = CACHE / "debian" / package
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            subprocess.run(["apt-get", "-qq", "download", package], cwd=scratch, check=True)
            tree = Path(scratch, "tree")
            subprocess.run(["dpkg", "-x", next(Path(scratch).glob("*.deb")), tree], check=True)
            for path in filter(zipfile.is_zipfile, [*tree.rglob("*.pk3"), *tree.rglob("*.zip")]):
                with zipfile.ZipFile(path) as archive:
                    sounds = [name for name in archive.namelist() if Path(name).suffix in SUFFIXES]
                    archive.extractall(path.with_suffix(""), sounds)
            tree.rename(target)
    return target
