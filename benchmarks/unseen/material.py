"""The material of docs/headline.md. Train and tune nothing on it: its figures would then flatter."""

import re
from collections import Counter

from benchmarks.support import Material
from benchmarks.trials.event_sets import labelled_by_name
from training.debian import audio_files, debian

UNSEEN = Material(
    name="unseen",
    seed=23,
    music=("adonthell-data", "asc-music", "lordsawar-data", "openclonk-data", "pushover-data", "trackballs-data"),
    voices="asterisk-prompt-it-menardi-wav",
    absent=("asterisk-moh-opsound-wav", "wizznic-data", "zaz-data"),
    chatter=("asterisk-core-sounds-fr-wav",),
)
SOUNDTRACKS = (
    "adonthell-data", "amoebax-data", "davegnukem-data", "lordsawar-data", "naev-data", "openclonk-data",
    "pushover-data", "trackballs-data", "wizznic-data",
)  # fmt: skip
GAMES = (
    "alienblaster-data", "chromium-bsu-data", "crossfire-client", "cube2-data", "davegnukem-data", "freeciv-data",
    "freedink-data", "freedroid-data", "freegish-data", "freeorion-data", "gigalomania-data", "gl-117-data",
    "hex-a-hop-data", "libreoffice-common", "mazeofgalious-data", "naev-data", "nexuiz-data", "openssn-data",
    "pekka-kana-2-data", "pingus-data", "trackballs-data", "trophy-data", "tuxmath-data",
)  # fmt: skip
KINDS = {
    "explosion": r"expl|boom", "splash": r"splash", "laser": r"laser", "click": r"click", "jump": r"^jump\d*$",
    "cry of pain": r"pain|ouch|grunt|scream", "thunder": r"thunder|lightning", "alarm": r"alarm|alert",
    "engine": r"^engine|plane\d*$", "gunshot": r"shotgun|pistol|minigun|cannon|^gun|can$",
    "footstep": r"step|^foot|^fs_", "swish": r"swish|swing|whoosh", "bell": r"^bell|gong|towerclock",
}  # fmt: skip
_GAMES_A_KIND = 4  # the fewest: two give clips, and two fill the library


def game_sounds(material: Material) -> list[dict]:
    """Rows for the `events` trial, labelled by their file names. A source is one kind of sound in one game."""
    paths = ((game, path) for game in GAMES for path in audio_files(debian(game)))
    effects = ((game, path) for game, path in paths if not re.search(r"music|tutorial|announcer", str(path)))
    rows = labelled_by_name(KINDS, effects)
    games = Counter({row["source"]: row["class"] for row in rows}.values())
    return [row for row in rows if games[row["class"]] >= _GAMES_A_KIND]
