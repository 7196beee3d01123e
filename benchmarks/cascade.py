"""What the cascade loses of aligned passages against a search that sees everything: `python -m benchmarks.cascade`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.support import Material, standard_library
from benchmarks.trials import identify, spoken
from earmark import Cascade, Library
from earmark.arrays import Array
from earmark.clips import read_sound
from earmark.features.stretches import Stretches
from earmark.passages.alignment import Aligner
from earmark.passages.candidates import in_slots
from earmark.passages.cascade import Passage, Search
from earmark.perception.model import load_model
from earmark.perception.speech import is_speech
from earmark.perception.stages import slack_steps
from earmark.perception.target import Target
from earmark.storage.parts import Part
from training.debian import audio_files

CLIPS = 40


@dataclass(frozen=True)
class FullAligner(Aligner):
    """Stage 0 proposes every place."""

    def windows(self) -> Array:
        found, stride = [], slack_steps(self._steps)
        for number, part in enumerate(self.parts):
            for whole in in_slots(self.parts, number, np.flatnonzero(part.wanted), self._steps):
                starts = np.arange(whole["origin"], max(whole["end"] - self._steps, whole["origin"]) + stride, stride)
                found.append(windows := np.repeat(whole, len(starts)))
                windows["start"], windows["stop"] = starts, np.minimum(starts + self._steps, whole["end"])
        return np.concatenate(found)


@dataclass(frozen=True)
class FullSearch(Search):
    def aligner(self, clip: Stretches) -> Aligner:
        return FullAligner(**vars(super().aligner(clip)))


def clip_of(path: Path) -> Stretches:
    return read_sound(path).features


def best_passages(parts: Sequence[Part], clip: Stretches, cascade: Cascade | None, min_score: float) -> list[Passage]:
    """The best ten by `cascade`, or with none, of all that stage 3 could be shown."""
    everything = Cascade(max_means=np.inf, max_rough=np.inf, finalists=10**9)
    model = load_model("speech" if is_speech(clip) else "frames")
    search = (Search if cascade else FullSearch)(parts, Target([clip]), model, cascade or everything, 10)
    return [passage for passage in search.run(min_score, lambda *stage: None) if passage.score >= min_score][:10]


def kept(wanted: Sequence[Passage], found: Sequence[Passage]) -> list[bool]:
    """For each wanted passage, whether a found one covers its middle."""
    return [
        any(f.span.recording == recording and f.span.start <= (start + stop) / 2 <= f.span.stop for f in found)
        for (recording, start, stop), *_ in wanted
    ]


def cases(material: Material) -> Iterator[tuple[str, Library, list[Stretches]]]:
    """Words against an hour of speech; 2 s excerpts of music and speech against the 5.5 hours that they are from."""
    folder = spoken.prepare(material)
    words = audio_files(folder / "queries")
    yield "words", standard_library(folder), [clip_of(path) for path in words[:: len(words) // CLIPS]]
    folder = identify.prepare(material)
    truth = json.loads((folder / "truth.json").read_text())
    names = [name for name, about in truth.items() if about["condition"] == "mp3-2s"]
    yield "excerpts", standard_library(folder), [clip_of(folder / "queries" / n) for n in names[:: len(names) // CLIPS]]


def run(material: Material) -> dict[str, float]:
    """The share of the best ten that is kept: of those that pass the default threshold, and with no threshold."""
    figures = {}
    for name, library, clips in cases(material):
        parts = library.store.snapshot().parts()
        truths = [best_passages(parts, clip, None, 1) for clip in clips]
        for label, min_score in (("kept", 2.5), ("kept_with_no_threshold", 1)):
            shares = [
                kept([p for p in truth if p.score >= min_score], best_passages(parts, clip, Cascade(), min_score))
                for clip, truth in zip(clips, truths, strict=True)
            ]
            figures[f"{name}_{label}"] = round(float(np.concatenate(shares).mean()), 3)
    return figures


if __name__ == "__main__":
    print(json.dumps(run(Material())))
