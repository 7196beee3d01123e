"""Walking a folder for the files that may hold sound."""

import fnmatch
import os
import re
import sqlite3
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from earmark.audio import PathName
from earmark.audio.mounts import listed_mounts, mount_height
from earmark.audio.signatures import HEAD_BYTES, NOT_READ_SUFFIXES, begins_as_sound, suffix_of

_MEDIA = frozenset(
    """
    3g2 3ga 3gp 8svx aa aa3 aac aax ac3 ac4 adts adx aea aif aifc aiff alac amb amr ape aptx asf at3 at9 au avi avr awb
    bfstm bonk brstm bwf caf dff divx dsf dss dts dtshd dv eac3 ec3 f4a f4v flac flv g722 g729 gsm hca latm lc3 loas m1a
    m2a m2t m2ts m2v m4a m4b m4p m4r m4v mk3d mka mkv mlp mmf mov mp+ mp1 mp2 mp3 mp4 mpa mpc mpeg mpg mpga mts mxf nist
    nsv oga ogg ogm ogv ogx oma omg opus osq pvf qcp qoa qt ra rf64 rka rm rmvb shn snd sph spx svx tak thd trp tta vag
    vob voc vqf w64 wav wave weba webm wem wma wmv wtv wv wve xma xwma
    """.split()  # noqa: SIM905
)
# These lie beside audio in their thousands, and are not opened. Nor is a download that is still arriving.
_OTHER = frozenset(
    """
    arrays asd bmp crdownload csv cue gif htm html ini jpeg jpg js json log lrc m3u m3u8 md mid midi nfo npy npz part
    pdf pk pkf pls png py reapeaks sfk sqlite srt svg tif tiff tsv txt vtt webp xml xmp zip
    """.split()  # noqa: SIM905
)
# Folders that hold no music of their own. "...And Justice for All" and ".38 Special" are not among them.
_HIDDEN = re.compile(r"\.[A-Za-z_]|(__MACOSX|\$RECYCLE\.BIN|System Volume Information|@eaDir|lost\+found)$")
_SIGNED = (1 << 63) - 1  # SQLite's integers


class FileState(NamedTuple):
    """What the file system says of a file."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int
    mount: int
    """How many folders up its drive is mounted: 1 for its own folder."""

    @classmethod
    def of(cls, status: os.stat_result, mount: int = 0) -> Self:
        times = status.st_mtime_ns & _SIGNED, status.st_ctime_ns & _SIGNED
        return cls(status.st_size, *times, status.st_ino & _SIGNED, mount)

    @classmethod
    def stored(cls, row: sqlite3.Row) -> Self:
        """As a row of the catalogue has it."""
        return cls(*(row[name] for name in cls._fields))


def is_hidden(relative: str) -> bool:
    """Whether a walk does not reach that path below its folder."""
    return any(map(_HIDDEN.match, Path(relative).parts))


def audio_files(folder: PathName, exclude: Sequence[str] = ()) -> list[Path]:
    """The audio and video files under `folder`, sorted."""
    return sorted(Path(path) for path, _ in walk(os.fspath(folder), exclude))


def walk(
    folder: str,
    exclude: Sequence[str] = (),
    *,
    elsewhere: Callable[[str, bool], bool] = lambda path, linked: False,
    failed: Callable[[OSError], None] = lambda error: None,
) -> Iterator[tuple[str, FileState]]:
    """Each regular file under `folder` that may hold sound, once, however many links lead to it.

    Hidden folders are passed over, with all that a pattern in `exclude` matches: by name, by path below `folder`, or
    by whole path. So is a folder, or the target of a link, for which `elsewhere(real path, linked)` is true.
    """
    top = folder.rstrip(os.sep) + os.sep
    real_top = os.path.realpath(folder).rstrip(os.sep) + os.sep
    patterns = [fnmatch.translate(_plain(pattern).removeprefix("./").rstrip("/")) for pattern in exclude if pattern]
    matches = re.compile("|".join(patterns)).match if patterns else None
    targets: set[str] = set()
    mounts = listed_mounts()
    height = mount_height(str(Path(folder).absolute()), mounts)
    pending: list[tuple[str, str, bool, int | None, int]] = [(folder, real_top, False, None, height - 1)]
    while pending:
        current, real, through_link, device, mount = pending.pop()
        try:
            here = os.stat(current).st_dev  # noqa: PTH116
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError as error:
            failed(error)
            continue
        mount = mount + 1 if device in (None, here) and real[:-1] not in mounts else 1
        for entry in entries:
            name, path = entry.name, entry.path
            if name.startswith("._") or (
                matches and any(matches(_plain(text)) for text in (name, path[len(top) :], path))
            ):
                continue
            try:
                linked, is_folder = entry.is_symlink(), entry.is_dir()
                if _HIDDEN.match(name) if is_folder else not (entry.is_file() and _may_hold_sound(entry)):
                    continue
                target = os.path.realpath(path) if linked or is_folder else real + name
                linked = linked or target != real + name  # a Windows junction is no symbolic link, and can loop too
                if linked or through_link:
                    inside = (target + os.sep).startswith(real_top) and not is_hidden(target[len(real_top) :])
                    if inside or real_top.startswith(target.rstrip(os.sep) + os.sep) or target in targets:
                        continue
                    targets.add(target)
                    if elsewhere(target, True):
                        continue
                if not is_folder:
                    yield path, FileState.of(os.stat(path), mount)  # noqa: PTH116  # Windows gives `entry` no inode
                elif not elsewhere(path, False):
                    pending.append((path, target + os.sep, linked or through_link, here, mount))
            except OSError as error:
                failed(error)


def _plain(path: str) -> str:
    """As patterns are matched: with `/` on Windows too, and with the accents composed that macOS stores apart."""
    return unicodedata.normalize("NFC", path.replace(os.sep, "/"))


def _may_hold_sound(entry: os.DirEntry[str]) -> bool:
    """A format that cannot be decoded counts too, so that its files are reported as skipped."""
    suffix = suffix_of(entry.name)
    if suffix in _MEDIA or suffix in NOT_READ_SUFFIXES:
        return True
    if suffix in _OTHER or entry.name.startswith("."):
        return False
    try:
        with Path(entry).open("rb", buffering=0) as file:
            return begins_as_sound(file.read(HEAD_BYTES))
    except OSError:
        return False
