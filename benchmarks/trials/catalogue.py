"""The trials by name."""

from functools import partial

from benchmarks.trials import (
    airings,
    broadcast,
    collection,
    events,
    identify,
    neighbours,
    ratings,
    repeats,
    running,
    spoken,
)

TRIALS = {
    "identify": identify.run,
    "broadcast": broadcast.run,
    "airings": airings.run,
    "repeats": repeats.run,
    "collection": collection.run,
    "spoken": spoken.run,
    "typed": partial(spoken.run, typed=True),
    "running": running.run,
    "events": events.run,
    "examples": partial(events.run, together=True),
    "drums": partial(events.run, name="drums"),
    "effects": partial(events.run, name="effects"),
    "genres": partial(neighbours.run, name="genres"),
    "sounds": partial(neighbours.run, name="sounds"),
    "ratings": ratings.run,
}
