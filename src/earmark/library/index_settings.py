"""The settings that a library keeps for its indexes."""

from collections.abc import Mapping
from typing import Any

from earmark.errors import EarmarkError


def check_settings(settings: Mapping[str, Mapping[str, Any]]) -> None:
    """Refuse bad settings before hours of analysis, and not after them."""
    from earmark.passages.settings import IndexSettings

    known = {"passages": IndexSettings}
    for engine, given in settings.items():
        if engine not in known or not given.keys() <= vars(known[engine]()).keys():
            names = [f"{name}.{field}" for name, defaults in known.items() for field in vars(defaults())]
            raise EarmarkError(f"The settings of an index are {', '.join(names)}, not {engine}: {dict(given)}.")
        known[engine](**{name: value for name, value in given.items() if value is not None})
