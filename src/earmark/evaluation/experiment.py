"""Each labelled file in turn is the query, and all the others are the library. Nothing is written."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Arrays, Integers
from earmark.audio import PathName
from earmark.cores import in_threads
from earmark.errors import AudioError, TableError
from earmark.evaluation.labels import Labelled, read_labels
from earmark.evaluation.scores import Scores, score
from earmark.neighbours.collection import Collection, Summary, smallest
from earmark.neighbours.methods import METHODS, check_method
from earmark.summaries import summarise

_log = logging.getLogger("earmark")


@dataclass(frozen=True)
class Evaluation:
    """How one method did."""

    method: str
    include_self: bool
    overall: Scores
    classes: Mapping[str, Scores]


def evaluate(
    labels: PathName,
    *,
    methods: Sequence[str] = tuple(METHODS),
    include_self: bool = False,
    progress: Callable[[int, int], None] = lambda done, files: None,
) -> list[Evaluation]:
    """Score `methods` on a folder with a subfolder for each class, or on a CSV table of `file,class[,source]`.

    A query, and the files of its source, are left out of its results, unless `include_self` asks for the paper's
    protocol. A file that is silent or cannot be read is logged and skipped.
    """
    for method in methods:
        check_method(method)
    files, summaries = _summarised(read_labels(labels), progress)
    names, classes = np.unique([file.label for file in files], return_inverse=True)
    if len(names) < 2:
        raise TableError(f"{labels}: the files of fewer than two classes could be read.")
    first: dict[str | int, int] = {}
    sources = np.array([first.setdefault(file.source or row, row) for row, file in enumerate(files)])
    if not include_self:
        _check_hits(labels, names.tolist(), classes, sources)
    collection = Collection.of(summaries)

    def rankings(method: str) -> Iterator[tuple[int, Integers]]:
        for query, tables in enumerate(summaries):
            rows = smallest(collection.distances(Summary(tables, query), method), len(files))
            yield classes[query], classes[[query, *rows] if include_self else rows[sources[rows] != sources[query]]]

    longest = len(files) - (not include_self)
    return [Evaluation(m, include_self, *score(rankings(m), names.tolist(), longest)) for m in dict.fromkeys(methods)]


def _summarised(files: Sequence[Labelled], progress: Callable[[int, int], None]) -> tuple[list[Labelled], list[Arrays]]:
    usable, summaries = [], []
    with closing(in_threads(summarise, [file.path for file in files])) as results:
        for done, (file, result) in enumerate(zip(files, results, strict=True), 1):
            try:
                summaries.append(result())
                usable.append(file)
            except AudioError as error:
                _log.warning("%s. Skipped.", str(error).rstrip("."))
            progress(done, len(files))
    return usable, summaries


def _check_hits(labels: PathName, names: Sequence[str], classes: Integers, sources: Integers) -> None:
    alone = [name for number, name in enumerate(names) if len(set(sources[classes == number])) < 2]
    if len(alone) == len(names):
        raise TableError(f"{labels}: no class has two files from different sources, so no query could have a hit.")
    for name in alone:
        _log.warning("The class %s has only one file or source, so it gives no queries.", name)
