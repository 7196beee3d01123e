"""What the search for copies needs of a clip."""

import numpy as np

from earmark.arrays import Arrays
from earmark.copies.envelopes import clip_envelopes
from earmark.copies.peaks import RANK, find_peaks
from earmark.copies.short import QUIET, phased_cepstra
from earmark.copies.stored import STORED_RANK
from earmark.features.blocks import HOP_SECONDS, STEP_SECONDS
from earmark.features.cepstra import COEFFICIENTS
from earmark.features.measured import Measured

CLIP_RANK = 250  # far weaker peaks than a recording keeps, because added sound worsens the ranks of those that survive
# A clip is *short* if it has too few peaks to pass the threshold on them alone. Its MFCC are then compared too.
_FEW_PEAKS = 60  # within the stored ranks. That is about 1.5 s of sound, however much silence surrounds it.
_SHORT_SECONDS = 2  # of sound. A longer one with so few peaks is a tone or a hum, whose MFCC would match any other.
_PADDED_SECONDS = 10  # with its silence. A short clip must fit in one window of the scanner.


def rows(measured: Measured) -> Arrays:
    """The peaks and envelopes of a block's core. For the whole of a short clip, also its MFCC at every frame phase."""
    block = measured.block
    peaks = find_peaks(block, CLIP_RANK)
    whole = block.core == slice(0, len(block)) and len(block) * HOP_SECONDS <= _PADDED_SECONDS
    cepstra = np.empty((0, COEFFICIENTS + 1), np.float32)
    if whole and 0 < np.count_nonzero(peaks[:, RANK] <= STORED_RANK) <= _FEW_PEAKS:
        power = block.fine.sum(axis=1)
        if np.count_nonzero(power > QUIET * power.max()) * STEP_SECONDS <= _SHORT_SECONDS:
            cepstra = phased_cepstra(block)
    return {"clip_peaks": peaks, "clip_envelopes": clip_envelopes(measured), "clip_cepstra": cepstra}
