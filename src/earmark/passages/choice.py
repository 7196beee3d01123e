"""Which shipped model a search uses when none is named: `speech` for words, and `general` for all else."""

from dataclasses import replace

import numpy as np

from earmark.passages.cascade import Passage, Report, Search
from earmark.perception.model import load_model
from earmark.perception.probes import log_odds
from earmark.perception.scale import SIMILAR
from earmark.perception.speech import is_speech

_NEIGHBOURS = 10  # a page of results
_FEWEST = 3  # of those, to overrule the voice network: a word must not get results by chance
_UNLIKELY = -1.25  # log odds of speech, under which both the clip and those must lie


def with_default_model(general: Search, min_score: float, report: Report) -> list[Passage]:
    """Run a search that has the general model, or the same search with the speech model.

    The voice network may take a sneeze or a bleat for a word, and a clipped word for a note. So where it and the
    embedding disagree, the events that are most like the clip decide.
    """
    examples, speech = general.target.like, replace(general, model=load_model("speech"))
    spoken, odds = 2 * sum(map(is_speech, examples)) > len(examples), log_odds("speech", general.target.probes[0])
    if spoken == (odds > 0) or (alike := replace(general, top=_NEIGHBOURS).events()) is None:
        return (speech if spoken else general).run(min_score, report)
    are_spoken = 2 * sum(is_speech(alike.select(np.array([number]))) for number in range(len(alike))) >= len(alike)
    if not spoken:
        return (speech if are_spoken else general).run(min_score, report)
    if len(alike) < _FEWEST or max(odds, log_odds("speech", alike.embeddings).mean()) > _UNLIKELY:
        return speech.run(min_score, report)
    if are_spoken and (words := speech.run(min_score, report)) and words[0].score >= SIMILAR:
        return words
    return general.run(min_score, report)
