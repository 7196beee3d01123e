"""A clip's summary: the tables that neighbours are found from, in a library or among labelled files."""

from earmark.analysis import NEIGHBOURS, WINDOWS, analyse
from earmark.arrays import Arrays
from earmark.audio import Clip
from earmark.audio.decoder import Decoder, clip_name
from earmark.audio.taps import Listener
from earmark.cores import while_decoding
from earmark.errors import SilentClipError


def summarise(clip: Clip) -> Arrays:
    """Decode a clip, and give the tables that its neighbours are found from."""
    return unless_silent(analyse(Decoder(clip), [NEIGHBOURS], spread=while_decoding).tables, clip)


def summarise_for(listener: Listener, clip: Clip) -> Arrays:
    """The same while an encoder listens, and with the `windows` that weigh what it hears."""
    decoder = Decoder(clip, treble=True)
    decoder.set_listener(listener)
    return unless_silent(analyse(decoder, [NEIGHBOURS, WINDOWS], decoder.treble, spread=while_decoding).tables, clip)


def unless_silent(tables: Arrays, clip: Clip) -> Arrays:
    """The tables of `clip` as they are. Raises `SilentClipError` if they hold no summary."""
    if len(tables["summary"]) == 0:
        raise SilentClipError(clip_name(clip), "the clip is silent, so nothing sounds like it")
    return tables
