"""Which shipped model a search uses when none is named: `speech` for words, and `general` for all else."""

from dataclasses import replace

import numpy as np

from earmark.passages.cascade import Passage, Report, Search
from earmark.perception.model import load_model
from earmark.perception.probes import log_odds
from earmark.perception.scale import SIMILAR
from earmark.perception.speech import is_speech

_NEIGHBOURS = 10  # a page of results
_SPOKEN_SHARE = 0.5
_LEAST_ODDS = -1  # a mean over several events strays less than one clip does


def with_default_model(general: Search, min_score: float, report: Report) -> list[Passage]:
    """Run a search that has the general model, or the same search with the speech model.

    A sneeze, a bleat or a cry may pass for a word. So when the clip's embedding leaves a doubt, the events that are
    most like it decide: if those are not speech, it is not.
    """
    examples, speech = general.target.like, replace(general, model=load_model("speech"))
    if 2 * sum(map(is_speech, examples)) <= len(examples):
        return general.run(min_score, report)
    is_sure = log_odds("speech", general.target.probes[0]) > 0
    if is_sure or (alike := replace(general, top=_NEIGHBOURS).events()) is None:
        return speech.run(min_score, report)
    if np.mean([is_speech(alike.select(np.array([number]))) for number in range(len(alike))]) >= _SPOKEN_SHARE:
        words = speech.run(min_score, report)
        if log_odds("speech", alike.embeddings).mean() > _LEAST_ODDS or (words and words[0].score >= SIMILAR):
            return words
    return general.run(min_score, report)
