"""Queries that are typed: words to be found where they are spoken, and descriptions of a sound."""

from earmark import extras
from earmark.library.queries import Example, Query


def text_searches() -> list[str]:
    """See `Library.text_searches`."""
    return ["say"] * extras.is_installed("say")


def spoken_examples(query: Query) -> list[Example]:
    """What the query's voices make of its words, if it has any."""
    if query.say is None:
        return []
    extras.require("say", "Searching for typed words")
    from earmark.synthesis.takes import takes

    return [Example(take) for take in takes(query.say, query.voices)]
