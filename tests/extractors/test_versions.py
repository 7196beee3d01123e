import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from earmark import Library
from earmark.analysis import EXTRACTORS, FRAMES, PEAKS, VOICE, analyse, indexers
from earmark.copies import stored as peaks
from earmark.features import voice
from tests.extractors.references import differences, output_of, reference_of
from tests.library.shelves import analyse_here, fill
from tests.sounds import music

each_extractor = pytest.mark.parametrize("extractor", EXTRACTORS, ids=lambda extractor: extractor.name)


def changed_tables(extractor):
    with np.load(reference_of(extractor)) as reference:
        return differences(reference, output_of(extractor))


@each_extractor
def test_the_output_changes_only_with_the_version(extractor):
    assert reference_of(extractor).exists(), "A new version needs `python -m tests.extractors.references`."
    assert not changed_tables(extractor), "Libraries hold the old output. Raise the revision in analysis.py."


@pytest.mark.parametrize(
    ("extractor", "module", "setting", "value"), [(VOICE, voice, "LEVEL_STEPS", 4), (PEAKS, peaks, "STORED_RANK", 28)]
)
def test_a_changed_setting_is_noticed(monkeypatch, extractor, module, setting, value):
    monkeypatch.setattr(module, setting, value)
    assert changed_tables(extractor) == [extractor.name]


def test_other_weights_are_another_version(tmp_path):
    (tmp_path / "voice.npz").write_bytes(VOICE.weights.read_bytes() + b"\0")
    assert replace(VOICE, weights=tmp_path / "voice.npz").version != VOICE.version
    assert replace(FRAMES, revision=FRAMES.revision + 1).version != FRAMES.version


@each_extractor
@pytest.mark.parametrize("sound", [music(1), np.zeros(1, np.float32)], ids=["music", "one sample"])
def test_the_layout_describes_the_tables(extractor, sound):
    declared = {name: np.empty(0, row) for name, row in extractor.layout.items()}
    assert differences(declared, {name: rows[:0] for name, rows in analyse([sound], [extractor]).tables.items()}) == []


def test_names_are_unique_and_indexers_read_known_extractors():
    names, tables = [one.name for one in EXTRACTORS], [name for one in EXTRACTORS for name in one.layout]
    assert (len(set(names)), len(set(tables))) == (len(names), len(tables))
    assert {name for indexer in indexers() for name in (*indexer.needs, *indexer.optional)} <= set(names)


def test_info_compares_versions_without_loading_numpy(tmp_path, monkeypatch):
    analyse_here(monkeypatch)
    Library().add(*fill(tmp_path / "audio", 1))
    script = "import sys, earmark; print(earmark.Library().info().incomplete, 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["None", "False"]
