"""Queries that are typed: words to be found where they are spoken, and descriptions of a sound."""

from typing import TYPE_CHECKING

from earmark import extras
from earmark.encoders import RECOMMENDED, EncoderSpec, remembered
from earmark.errors import EarmarkError, ModelError
from earmark.library.queries import Example, Query
from earmark.storage.catalogue import reading
from earmark.storage.store import Store

if TYPE_CHECKING:
    from earmark.encoders.descriptions import Description


def text_searches(store: Store) -> list[str]:
    """See `Library.text_searches`."""
    from earmark.encoders.origins import is_installed

    can_describe = False
    if store.exists():
        with reading(store.path) as (catalogue, _):
            spec = remembered(catalogue)
        can_describe = spec is not None and spec.has_text and is_installed(spec.origin)
    return ["say"] * extras.is_installed("say") + ["describe"] * can_describe


def spoken_examples(query: Query) -> list[Example]:
    """What the query's voices make of its words, if it has any."""
    if query.say is None:
        return []
    extras.require("say", "Searching for typed words")
    from earmark.synthesis.takes import takes

    return [Example(take) for take in takes(query.say, query.voices)]


def description_of(text: str, spec: EncoderSpec | None) -> "Description":
    """A text as the library's encoder understands it."""
    if spec is None or not spec.has_text:
        has = f"This library's encoder, {spec.origin.name}, has none" if spec else "This library has no encoder"
        install = "" if extras.is_installed("models") else "`pip install 'earmark[models]'`, and then "
        raise ModelError(
            f"A description needs an encoder with a text side. {has}."
            f" Run {install}`earmark index --encoder {RECOMMENDED}`."
        )
    if not any(map(str.isalnum, words := " ".join(text.encode(errors="ignore").decode().split()))):
        raise EarmarkError(f"There are no words in the description {text!r}.")
    from earmark.encoders.descriptions import Description

    return Description.of(words, spec)
