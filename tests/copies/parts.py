"""Parts made in memory, and searches of them."""

import io

import numpy as np
import soundfile

from earmark.analysis import FRAMES, PEAKS, analyse
from earmark.copies import index
from earmark.copies.scanner import find_copies
from earmark.library.copies import CLIP
from earmark.storage.parts import Part, Table
from tests.sounds import RATE


def tables_of(sound):
    return analyse([sound], (FRAMES, PEAKS)).tables


def part_of(*recordings, first_id=0):
    """From sounds, or from their tables. Ids count up from `first_id`."""
    analysed = [one if isinstance(one, dict) else tables_of(one) for one in recordings]
    tables = {
        name: Table(
            np.concatenate([one[name] for one in analysed]), np.cumsum([0, *(len(one[name]) for one in analysed)])
        )
        for name in ("frames", "peaks")
    }
    count = len(recordings)
    return Part(np.arange(count) + first_id, np.ones(count, bool), tables, {"copies": index.build(tables, {}, {})})


def copies_in(parts, clip):
    """In the order of the recordings, and of their seconds."""
    analysis = analyse([np.asarray(clip, np.float32)], (CLIP,))
    found = find_copies(parts if isinstance(parts, list) else [parts], analysis.tables, analysis.seconds)
    return sorted(found, key=lambda copy: (copy.recording, copy.start, copy.clip_start))


def as_mp3(sound):
    """After coding at a low bit rate."""
    file = io.BytesIO()
    soundfile.write(file, sound, RATE, format="MP3", compression_level=0.8, bitrate_mode="CONSTANT")
    file.seek(0)
    return soundfile.read(file, dtype="float32")[0]


def strike(seed, *, modes=(), seconds=0.2):
    """A drum hit: a burst of this seed's noise, over partials at `modes` that every strike of the drum has."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    ring = sum(random.uniform(0.05, 0.1) * np.sin(2 * np.pi * hertz * time + random.uniform(0, 6)) for hertz in modes)
    return ((ring + np.diff(random.normal(0, 0.1, len(time) + 1))) * np.exp(-15 * time)).astype(np.float32)
