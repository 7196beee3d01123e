"""A run's encoder: trying it, noting it in the catalogue, and bringing it to a cluster's machines."""

import json
import logging
from contextlib import closing, suppress
from dataclasses import asdict
from functools import cache, partial

from earmark.encoders import ENCODER, EncoderSpec, Origin, origins, remembered
from earmark.errors import EarmarkError, ModelError
from earmark.indexing.jobs import spec_or_error
from earmark.indexing.pool import START_SECONDS, Workers
from earmark.indexing.report import Failure
from earmark.storage.writer import Writer


def probed(origin: Origin) -> EncoderSpec:
    """The model is tried in a process of its own, which gives its memory back before the workers need it."""
    with closing(Workers(analysing=False)) as workers:
        found = workers.call(partial(spec_or_error, origin), START_SECONDS)
    if isinstance(found, EncoderSpec):
        return found
    raise ModelError(f"The encoder {origin.name} crashed as it was tried." if isinstance(found, Failure) else found)


def remember(writer: Writer, spec: EncoderSpec | None) -> None:
    """Make it the library's encoder. Another's vectors stay until they are replaced, and with None they go at once."""
    if spec is not None and spec == remembered(writer.catalogue):
        return
    with writer.transaction() as catalogue:
        catalogue.execute("DELETE FROM engines WHERE name = ?", (ENCODER,))
        catalogue.execute("DELETE FROM indexes WHERE engine = ?", (ENCODER,))
        if spec:
            counts = dict.fromkeys(("fitted_recordings", "fitted_seconds", "added_recordings", "added_seconds"), 0)
            writer.insert("engines", name=ENCODER, version=-1, settings=json.dumps(asdict(spec)), inputs="{}", **counts)
        else:
            catalogue.execute("DELETE FROM analyses WHERE extractor = ?", (ENCODER,))
        writer.drop_unused()


def encoder_to_run(writer: Writer) -> EncoderSpec | None:
    """The library's encoder as it is now. If it cannot be used here, that is said, and the run does without."""
    if (spec := remembered(writer.catalogue)) is None:
        return None
    try:
        if (origin := origins.current(spec.origin)) != spec.origin:
            remember(writer, spec := probed(origin))
    except EarmarkError as error:
        logging.getLogger("earmark").warning("%s Indexing goes on without the library's encoder.", error)
        return None
    return spec


@cache
def fetch(origin: Origin) -> None:
    """On a cluster's machine, download the model that the user's own machine has."""
    if origin.source == "hub":
        with suppress(ModelError):
            if origins.current(origin) == origin:
                return
        origins.download(origin.name, origin.commit)
