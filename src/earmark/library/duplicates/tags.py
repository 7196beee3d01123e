"""Which of a file's tags would be lost if it were deleted."""

import re
from collections.abc import Mapping

# Muxers, encoders and players write these about the file itself. They say nothing about the music.
_TECHNICAL = re.compile(
    r"encod|software|vendor|handler|majorbrand|minorversion|compatiblebrands|creationtime|language$|duration|bps"
    r"|numberof(frames|bytes)|statistics|itun(smpb|norm|pgap)|gapless|replaygain|r128|mp3gain|id3v2priv|tlen$"
    r"|wmfsdk|isvbr|deviceconformance|waveformatextensible"
)


def own_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that describe the recording. Formats spell one name in different ways, so only its letters are kept."""
    named = {re.sub(r"[\W_]", "", name.casefold()): value.strip() for name, value in tags.items()}
    return {name: value for name, value in named.items() if value and not _TECHNICAL.match(name)}


def lacking_tags(tags: Mapping[str, str], others: Mapping[str, str]) -> list[str]:
    """The names of the `tags` for which `others` have neither that name, nor that value under another name."""
    ours, theirs = own_tags(tags), own_tags(others)
    return sorted(name for name, value in ours.items() if name not in theirs and value not in theirs.values())
