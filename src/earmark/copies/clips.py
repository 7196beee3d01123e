"""What the search for copies needs of a clip."""

import numpy as np

from earmark.arrays import Arrays
from earmark.copies.peaks import RANK, find_peaks
from earmark.copies.short import phased_cepstra
from earmark.copies.stored import STORED_RANK
from earmark.features.blocks import HOP_SECONDS
from earmark.features.cepstra import COEFFICIENTS
from earmark.features.measured import Measured

CLIP_RANK = 150  # weaker peaks than a recording keeps, because added sound pushes the survivors down the ranks
_FEW_PEAKS = 60  # of the stored ranks: about 1.5 s of sound, however much silence lies around it
_LONGEST_SHORT_SECONDS = 10


def rows(measured: Measured) -> Arrays:
    """The peaks of a block's core. If the block is the whole of a short sound, its phased cepstra too."""
    block = measured.block
    peaks = find_peaks(block, CLIP_RANK)
    whole = block.core == slice(0, len(block)) and len(block) * HOP_SECONDS <= _LONGEST_SHORT_SECONDS
    short = whole and 0 < np.count_nonzero(peaks[:, RANK] <= STORED_RANK) <= _FEW_PEAKS
    cepstra = phased_cepstra(block) if short else np.empty((0, COEFFICIENTS + 1), np.float32)
    return {"clip_peaks": peaks, "clip_cepstra": cepstra}
