"""Do a track's neighbours come from its own soundtrack? As in `benchmarks.soundtracks`, on other games."""

from collections.abc import Iterator

from benchmarks import soundtracks
from benchmarks.support import Product
from benchmarks.unseen.material import SOUNDTRACKS, UNSEEN

TRACKS = 12  # the most from one game, so that none outweighs the rest


def run() -> Iterator[tuple[str, str, dict[str, float]]]:
    folder = UNSEEN.folder("soundtracks")
    excerpts = soundtracks.prepare(folder / "recordings", SOUNDTRACKS, music=".", most=TRACKS)
    paths, games = list(excerpts), list(excerpts.values())
    product = Product(folder / "library")
    product.index(*paths)
    tools = {"earmark": soundtracks.by_earmark(product, paths, "default"), "musly": soundtracks.by_musly(paths)}
    for tool, neighbours in tools.items():
        yield "soundtracks", tool, {"tracks": len(paths), **soundtracks.precisions(neighbours, games)}
