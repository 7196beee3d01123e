"""Lists of neighbours in which no song comes twice."""

from collections.abc import Callable, Sequence

import numpy as np

from earmark.analysis import PEAKS, analyse
from earmark.arrays import Array, read_only
from earmark.audio import PathName
from earmark.audio.decoder import Decoder
from earmark.copies.duplicates.alignment import StoredSound, align
from earmark.copies.duplicates.candidates import partners
from earmark.copies.stored import PEAK
from earmark.library.results import Neighbour
from earmark.storage.parts import Part, Table
from earmark.storage.snapshot import Snapshot

_SAME_SONG_SHARE = 0.5  # of the shorter one. A radio edit is the same song, and a song that samples another is not.


def distinct_neighbours(
    snapshot: Snapshot, seeds: Sequence[PathName], nearest: Callable[[int], list[Neighbour]], top: int
) -> list[Neighbour]:
    """The first `top` of `nearest(count)` that are no version of a seed, or of a nearer one."""
    heard, count = [_peaks_of_file(snapshot, seed) for seed in seeds], top
    while True:
        found = nearest(count := 2 * count)
        kept = without_copies(snapshot, found, heard)
        if len(kept) >= top or len(found) < count:
            return kept[:top]


def without_copies(snapshot: Snapshot, neighbours: Sequence[Neighbour], heard: Sequence[Array] = ()) -> list[Neighbour]:
    """Those that are no version of an earlier one, nor of the sounds whose rows of `peaks` are in `heard`."""
    tables = [*heard, *(snapshot.tables(one.recording).get("peaks", np.empty(0, PEAK)) for one in neighbours)]
    offsets = np.cumsum([0, *map(len, tables)])
    peaks = Table(read_only(np.concatenate([np.empty(0, PEAK), *tables])), offsets)
    links = partners([Part(np.arange(len(peaks)), np.ones(len(peaks), bool), {"peaks": peaks}, {})])
    sounds = {number: StoredSound(peaks[number]) for number in links}
    songs = {number: number for number in range(len(heard))}  # the kept version of each sound so far
    for number in range(len(heard), len(peaks)):
        linked = dict.fromkeys(songs[other] for other in links.get(number, ()) if other in songs)
        songs[number] = next((one for one in linked if _is_same_song(sounds[number], sounds[one])), number)
    return [one for number, one in enumerate(neighbours, len(heard)) if songs[number] == number]


def _is_same_song(one: StoredSound, other: StoredSound) -> bool:
    found = align(one, other)
    return bool(
        found and found.is_convincing and found.matched_frames >= _SAME_SONG_SHARE * min(one.frames, other.frames)
    )


def _peaks_of_file(snapshot: Snapshot, path: PathName) -> Array:
    own = snapshot.recording_at(path)
    stored = snapshot.tables(own.id) if own and (own.is_current() or not own.path.exists()) else {}
    return stored["peaks"] if "peaks" in stored else analyse(Decoder(path), (PEAKS,)).tables["peaks"]
