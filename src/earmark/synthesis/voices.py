"""From a voice's name, a language or a path to the files of Piper voices. Downloads stay in Hugging Face's cache."""

import difflib
import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download

from earmark.audio import PathName
from earmark.errors import ModelError, nonempty

ENGLISH = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
_REPOSITORY, _CATALOGUE = "rhasspy/piper-voices", "voices.json"
_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
_LANGUAGE = re.compile(r"[a-z]{2,3}([-_][a-z]{2})?", re.IGNORECASE)
_QUALITIES = ("medium", "high", "low", "x_low")  # in order of preference: `high` is several times slower


def voice_files(voices: Sequence[PathName]) -> list[Path]:
    """The .onnx file of each voice that these stand for, with its .onnx.json beside it. None stands for English."""
    return list(dict.fromkeys(file for voice in voices or ["en"] for file in _files(nonempty(voice))))


def _files(voice: str) -> list[Path]:
    path = Path(voice).expanduser().absolute()
    is_language = bool(_LANGUAGE.fullmatch(voice))
    if not (is_language or _NAME.fullmatch(voice)) or any(path.glob("*.onnx")):
        return _local(path)
    return [_downloaded(name) for name in (_speakers_of(voice) if is_language else [voice])]


def _local(path: Path) -> list[Path]:
    if not path.exists():
        raise ModelError(
            f"{path}: there is no such file or folder. A voice is a name such as de_DE-thorsten-medium, a language"
            " such as de, an .onnx file or a folder of them."
        )
    if not (files := sorted(path.rglob("*.onnx")) if path.is_dir() else [path]):
        raise ModelError(f"{path}: there is no Piper voice (an .onnx file) in this folder.")
    return files


def _speakers_of(language: str) -> Sequence[str]:
    """Up to as many different speakers as the English default has, each at its preferred quality."""
    if (language := language.lower().replace("-", "_")) == "en":
        return ENGLISH
    catalogue = _catalogue(_cached(_CATALOGUE) or _download(_CATALOGUE, "The list of voices"))
    names = [name for name in map(_NAME.fullmatch, catalogue) if name and name["quality"] in _QUALITIES]
    if not (fitting := [name for name in names if language in (name["language"], name["locale"].lower())]):
        languages = " ".join(sorted({name["language"] for name in names}))
        raise ModelError(f"Piper has no voice for the language {language!r}. It has: {languages}.")
    # A voice with many speakers had little speech from each to learn from.
    fitting.sort(key=lambda name: (catalogue[name[0]]["num_speakers"] > 1, _QUALITIES.index(name["quality"]), name[0]))
    speakers: dict[str, str] = {}
    for name in fitting:
        speakers.setdefault(name["speaker"], name[0])
    return list(speakers.values())[: len(ENGLISH)]


def _downloaded(name: str) -> Path:
    """A voice that is in the cache is used as it is, with no request, so that results never change by themselves."""
    file = _NAME.sub(r"\g<language>/\g<locale>/\g<speaker>/\g<quality>/\g<0>.onnx", name)
    if (model := _cached(file)) and Path(f"{model}.json").exists():
        return model
    what = f"The voice {name}"
    if name not in (catalogue := _catalogue(_download(_CATALOGUE, what))):
        nearest = ", ".join(difflib.get_close_matches(name, catalogue, cutoff=0))
        raise ModelError(f"Piper has no voice named {name}. The nearest names are {nearest}.")
    logging.getLogger("earmark").info("Downloading the voice %s. This happens once.", name)
    _download(f"{file}.json", what)
    return _download(file, what)


def _catalogue(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


def _cached(file: str) -> Path | None:
    """From any revision. The client looks only in the latest that it has seen, which a later download may change."""
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{_REPOSITORY.replace('/', '--')}", "snapshots")
    return min(snapshots.glob(f"*/{file}"), default=None)


def _download(file: str, what: str) -> Path:
    try:
        return Path(hf_hub_download(_REPOSITORY, file))
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        raise ModelError(
            f"{what} could not be downloaded from Hugging Face ({type(error).__name__}). Check the network, or give"
            " --voice a folder that holds a voice's .onnx and .onnx.json files."
        ) from error
