"""Seeded bit flips in every array of every file. Each gives an error or a poorer result, and nothing worse.

`EARMARK_FLIP_ROUNDS` gives more seeds. With `NUMBA_BOUNDSCHECK=1` and an empty `NUMBA_CACHE_DIR`, a kernel that reads
outside an array fails the test even where it would not crash.
"""

import faulthandler
import multiprocessing
import os
import shutil
import warnings

import numpy as np
import pytest

from earmark import Library
from earmark.audio import RATE
from earmark.errors import LibraryError
from earmark.library import duplicates
from earmark.storage.arrayfiles import ArrayFile, Entry
from earmark.storage.catalogue import ARRAYS, CATALOGUE
from earmark.storage.derived import Derived
from tests.library.shelves import analyse_here, files_in, fill, put, sound
from tests.sounds import cut

ROUNDS = int(os.environ.get("EARMARK_FLIP_ROUNDS", "1"))
WATCHDOG_SECONDS = 120  # for one case, which takes a tenth of a second

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Four recordings, of which two are duplicates."""
    folder = tmp_path_factory.mktemp("damage")
    fill(folder / "audio", 3)
    put(folder / "audio/copy.wav", 1)
    (folder / "audio/bad.mp3").write_text("not sound")
    with pytest.MonkeyPatch.context() as patch:
        analyse_here(patch)
        (library := Library(folder / "library")).add(folder / "audio", exclude=["*.tmp"])
    assert all(use() for use in uses(library, folder / "audio"))  # which also loads the kernels before any fork
    return library


@pytest.fixture
def library(original):
    """A copy that lies beside the audio, as the original does."""
    yield Library(path := shutil.copytree(original.path, original.path.with_name("damaged")))
    shutil.rmtree(path)


def uses(library, audio):
    """A clip of under a second takes other paths than a long one, and each model has its own postings."""
    clip = audio / "01.wav"
    return [
        lambda: library.search((cut(sound(1), 0.5, 1.2), RATE), min_score=1, model="speech"),
        lambda: library.search((np.r_[sound(2), sound(7), sound(8)], RATE), min_score=1, model="general"),
        lambda: library.search(clip, same=True),
        lambda: library.similar(clip),
        lambda: library.similar(clip, method="wmfcc"),
        lambda: list(library.log(clip)),
        library.duplicates,
        lambda: library.repeats(min_seconds=1),
        library.info,
    ]


def survives(library, cases, more=lambda library: ()):
    """Try each `(file, name, bits)` in another process, so that a hang or a crash fails the test and names the case."""

    def work():
        warnings.simplefilter("ignore", RuntimeWarning)
        for file, name, bits in cases:
            print(f"{file.name}: {name}, bits {bits[:3]}", flush=True)
            faulthandler.dump_traceback_later(WATCHDOG_SECONDS, exit=True, file=2)
            sound_bytes = file.read_bytes()
            data = np.frombuffer(sound_bytes, np.uint8).copy()
            np.bitwise_xor.at(data, np.array(bits) >> 3, (1 << (np.array(bits) & 7)).astype(np.uint8))
            file.write_bytes(data)
            opened = Library(library.path)
            for use in (*uses(opened, library.path.with_name("audio")), *more(opened)):
                try:
                    use()
                except LibraryError as error:
                    assert str(error.__cause__) != "index is out of bounds"  # noqa: PT017 (Numba's words)
            file.write_bytes(sound_bytes)

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join()
    return process.exitcode == 0


def regions(library):
    """Each file, the name of one of its arrays or of its list of them, and its first byte, item size and items."""
    for path in sorted((library.path / ARRAYS).iterdir(), key=lambda path: path.stat().st_size):
        file = ArrayFile(library.path, Entry(int(path.stem, 16), size := path.stat().st_size, 0))
        for name, array in file.arrays.items():
            if array.size:
                yield path, name, array.ctypes.data - file._map.ctypes.data, array.itemsize, array.size
        yield path, "the list", size - 40, 1, 40


def flips(random, start, width, count):
    """A high bit of the last item, which often bounds the rest; any one bit; and a bit in a fifth of the items."""

    def bits(items, lowest=0):
        return [int(8 * (start + width * item) + random.integers(lowest, 8 * width)) for item in items]

    yield bits([count - 1], 4 * width)
    yield bits(random.integers(count, size=1))
    yield bits(random.integers(count, size=count // 5 + 1))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_flips_in_every_array(library, seed):
    random = np.random.default_rng(seed)
    cases = [(path, name, bits) for path, name, *place in regions(library) for bits in flips(random, *place)]
    assert {path for path, _, _ in cases} == set(files_in(library, "SELECT id FROM files"))
    assert survives(library, cases)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_flips_in_every_page_of_the_catalogue(library, seed):
    random, file = np.random.default_rng(seed), library.path / CATALOGUE
    pages = np.frombuffer(file.read_bytes(), np.uint8).reshape(-1, 4096)
    cases = [
        (file, f"page {number}", [int(8 * (4096 * number + byte) + random.integers(8))])
        for number, page in enumerate(pages)
        for byte in random.choice(np.flatnonzero(page), 1 + np.count_nonzero(page) // 400)
    ]
    assert survives(library, cases, lambda opened: [opened.check])


def test_a_sound_library_has_no_index_rebuilt_and_no_checksum_read_but_its_fits(library, monkeypatch):
    verified, intact = set(), ArrayFile.intact.func
    monkeypatch.setattr(Derived, "_build", None)
    monkeypatch.setattr(ArrayFile, "intact", property(lambda file: verified.add(file.path) or intact(file)))
    assert all(use() for use in uses(library, library.path.with_name("audio")))
    assert verified <= set(files_in(library, "SELECT fit FROM engines WHERE fit"))


def test_a_fault_in_a_sound_library_is_not_called_damage(library, monkeypatch):
    monkeypatch.setattr(duplicates, "partners", lambda *given: [][0])
    with pytest.raises(IndexError):
        library.duplicates()
    (file,) = files_in(library, "SELECT file FROM indexes WHERE engine = 'copies'")
    file.write_bytes(file.read_bytes()[::-1])
    with pytest.raises(LibraryError, match=rf"{file.name} is damaged .* check --repair"):
        library.duplicates()


def test_a_damaged_fit_or_bound_is_rebuilt_for_the_search(library, original):
    derived = files_in(library, "SELECT file FROM indexes UNION SELECT fit FROM engines WHERE fit")
    for path, name, start, width, count in list(regions(library)):
        if path in derived and name in ("starts", "units", "slots", "projection"):
            data = bytearray(path.read_bytes())
            data[start + width * count - 1] ^= 0x40
            path.write_bytes(data)
    audio = library.path.with_name("audio")
    assert [use() for use in uses(library, audio)[:-1]] == [use() for use in uses(original, audio)[:-1]]


def test_a_damaged_file_number_makes_no_writer_delete_the_file(library):
    files, catalogue = set((library.path / ARRAYS).iterdir()), library.store.snapshot()._catalogue
    catalogue.execute("UPDATE files SET id = id / 2")
    (library.path / CATALOGUE).write_bytes(catalogue.serialize())
    with pytest.raises(LibraryError, match="Restore it"):
        library.add()
    assert set((library.path / ARRAYS).iterdir()) == files
