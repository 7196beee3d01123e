"""The ranges that two sounds share, found by indexing one in memory and searching it with the other."""

import numpy as np

from earmark.analysis import FRAMES, PEAKS, analyse
from earmark.audio import Clip
from earmark.audio.decoder import Decoder
from earmark.copies import index
from earmark.copies.ranges import SharedRange, shared_range
from earmark.copies.scanner import Scanner
from earmark.cores import while_decoding
from earmark.storage.parts import Part, Table


def shared_ranges(a: Clip, b: Clip) -> list[SharedRange]:
    """The ranges in which two sounds are copies of each other, in A's order."""
    analysed = analyse(Decoder(b), (FRAMES, PEAKS), spread=while_decoding).tables
    tables = {name: Table(rows, np.array([0, len(rows)])) for name, rows in analysed.items()}
    part = Part(np.zeros(1, np.int64), np.ones(1, bool), tables, {"copies": index.build(tables, {}, {})})
    copies = [copy for found, _ in Scanner([part]).scan(Decoder(a)) for copy in found]
    return [shared_range(copy) for copy in sorted(copies, key=lambda copy: (copy.clip_start, copy.start))]
