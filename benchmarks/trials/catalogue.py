"""The trials by name."""

from functools import partial

from benchmarks.trials import airings, broadcast, collection, identify, neighbours, ratings, repeats, spoken

TRIALS = {
    "identify": identify.run,
    "broadcast": broadcast.run,
    "airings": airings.run,
    "repeats": repeats.run,
    "collection": collection.run,
    "spoken": spoken.run,
    "genres": partial(neighbours.run, name="genres"),
    "sounds": partial(neighbours.run, name="sounds"),
    "ratings": ratings.run,
}
