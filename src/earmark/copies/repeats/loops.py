"""Drop the echoes that a piece of music has with itself.

Its bars and choruses are copies of each other, as a station's jingles are. What tells them apart is the sound between
them. A loop follows itself with no break, and a chorus is followed by more of the same notes on the same instruments.
A jingle is followed by something else, and so is an advert that airs twice in a row.
"""

import numpy as np

from earmark.arrays import Array, Integers
from earmark.copies.repeats.alignment import Echo, peaks_in
from earmark.copies.repeats.cover import Cover
from earmark.copies.repeats.echoes import END, LONGEST_PIECE, OTHER_START, START, EchoIndex
from earmark.copies.repeats.timeline import SECOND, PeakTimeline, Stretch, origin
from earmark.copies.stored import FREQUENCY_STEP_HERTZ

_LONGEST_ITEM = 300 * SECOND  # a theme or a song. What recurs for longer is a programme, whose jingles do count.
_BREAK = 2 * SECOND  # an echo's edges may fall this far short of a loop's, where a bar is sparse or varied
_MARGIN = SECOND // 2  # the error of an edge
_CONTEXT = 10 * SECOND  # of the sound between, next to each side: a few bars
# Partials are counted in cells of 1 Hz, about a peak's error. Their mean over 31 Hz is taken off, which leaves the
# notes and removes the timbre. Above 4 kHz there are few.
_PARTIAL_CELL, _ENVELOPE_CELLS, _PARTIAL_CELLS = round(1 / FREQUENCY_STEP_HERTZ), 31, 4000
# An empirical correlation of partials. About nine echoes in ten within game music exceed it with the sound between
# their sides, and one in fifty with other music.
_SAME_NOTES = 0.3
_SHORTEST_ITEM = 5 * SECOND  # what is shorter and follows itself at once is a bar or a phrase
_LEAST_CONTEXT_PEAKS = 100  # about 3 s of sound


def without_loops(timeline: PeakTimeline, echoes: Integers) -> Integers:
    """The echoes that are neither within one piece of music, nor between two plays of it and out of step."""
    is_near = echoes[:, OTHER_START] - echoes[:, START] <= LONGEST_PIECE
    near, plays, pieces = echoes[is_near], EchoIndex(echoes[~is_near]), Cover()
    nearby = EchoIndex(near)
    for row in near[np.argsort(near[:, START] - near[:, END], kind="stable")]:
        echo = Echo(*row.tolist())
        if not _is_inside(pieces, echo) and _is_in_one_piece(timeline, nearby, plays, echo):
            pieces.add(Stretch(echo.start, echo.other_end))
    kept = np.ones(len(echoes), bool)
    for number, row in enumerate(echoes):
        echo = Echo(*row.tolist())
        kept[number] = not (
            _is_inside(pieces, echo)
            or _joins_two_sections(pieces, echo)
            or all(_is_in_a_play(pieces, plays, side) for side in echo.sides)
        )
    return echoes[kept]


def _is_inside(pieces: Cover, echo: Echo) -> bool:
    """Whether both sides are in one known piece of music."""
    piece = pieces.around((echo.start + echo.end) // 2)
    return piece is not None and piece.end > (echo.other_start + echo.other_end) // 2


def _joins_two_sections(pieces: Cover, echo: Echo) -> bool:
    """Whether it has only some bars of a piece, and they come again in another piece soon before or after."""
    around = [pieces.around((side.start + side.end) // 2) for side in echo.sides]
    beyond = [piece.length - piece.within(side).length for piece, side in zip(around, echo.sides, strict=True) if piece]
    return echo.lag <= LONGEST_PIECE and len(beyond) == 2 and max(beyond) > _BREAK


def _is_in_one_piece(timeline: PeakTimeline, nearby: EchoIndex, plays: EchoIndex, echo: Echo) -> bool:
    """Whether the sides adjoin, or recur elsewhere with what lies between, or have the same notes between them."""
    adjoin = echo.other_start - echo.end < _BREAK
    if adjoin and not _is_an_item_played_twice(timeline, echo):
        return True
    whole = plays.over(Stretch(echo.start + _MARGIN, echo.other_end - _MARGIN))
    if (whole[:, END] - whole[:, START] <= _LONGEST_ITEM).any():
        return True
    if adjoin:
        return False
    copies = Cover()  # further places of the same sound have its notes too, whatever it is
    for side in echo.sides:
        for start, _, other_start, _, _ in nearby.over(Stretch(side.start + _MARGIN, side.end - _MARGIN)).tolist():
            copies.add(side.shifted(max(other_start - start, origin(start) - side.start)))
    others = copies.free(Stretch(echo.end, echo.other_start), _BREAK)
    if not others:
        return True
    first, last = others[0], others[-1]
    after, before = (
        first.within(Stretch(0, first.start + _CONTEXT)),
        last.within(Stretch(last.end - _CONTEXT, last.end)),
    )
    context = (_partials(timeline, after) + _partials(timeline, before)) / 2
    return bool(_partials(timeline, echo.sides[0]) @ context > _SAME_NOTES)


def _is_an_item_played_twice(timeline: PeakTimeline, echo: Echo) -> bool:
    """Whether adjoining sides are just two plays, amid sound that has other notes. A longer loop overlaps itself."""
    if not (_SHORTEST_ITEM <= echo.lag <= _LONGEST_ITEM and echo.end - echo.other_start < _MARGIN):
        return False
    before = Stretch(max(echo.start - _CONTEXT, origin(echo.start)), echo.start)
    around = before, Stretch(echo.other_end, echo.other_end + _CONTEXT)
    contexts = [_partials(timeline, one) for one in around if len(peaks_in(timeline, one)) >= _LEAST_CONTEXT_PEAKS]
    notes = _partials(timeline, echo.sides[0])
    return bool(contexts) and all(notes @ context < _SAME_NOTES / 2 for context in contexts)


def _partials(timeline: PeakTimeline, stretch: Stretch) -> Array:
    """The fine structure of the histogram of its peaks' frequencies, as a unit vector."""
    counts = np.bincount(peaks_in(timeline, stretch)["frequency"] // _PARTIAL_CELL, minlength=_PARTIAL_CELLS)
    fine = np.sqrt(np.convolve(counts[:_PARTIAL_CELLS], [1, 2, 1], "same"))
    fine -= np.convolve(fine, np.full(_ENVELOPE_CELLS, 1 / _ENVELOPE_CELLS), "same")
    return np.asarray(fine / (np.linalg.norm(fine) or 1))


def _is_in_a_play(pieces: Cover, plays: EchoIndex, side: Stretch) -> bool:
    """Whether a side lies in a piece of music, and a longer echo has it along with more of that piece."""
    piece = pieces.around((side.start + side.end) // 2)
    if piece is None:
        return False
    longer = plays.over(Stretch(side.start + _MARGIN, side.end - _MARGIN))
    shared = np.minimum(longer[:, END], piece.end) - np.maximum(longer[:, START], piece.start)
    return bool((shared > side.within(piece).length + _BREAK).any())
