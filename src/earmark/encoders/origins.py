"""Finding an encoder by its name, without loading a model.

A library's catalogue may be anyone's. So what it names is looked for only among the installed plug-ins and the files
on this machine. A model is downloaded only when the user has named it.
"""

import hashlib
import json
import logging
import os
import re
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from earmark import extras
from earmark.encoders import RECOMMENDED, Origin
from earmark.errors import ModelError

MODEL_TYPES = ("clap", "audio-spectrogram-transformer", "whisper")
_GROUP = "earmark.encoders"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_SETTINGS = ["config.json", "preprocessor_config.json", "processor_config.json"]
_TOKENIZER = ["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.json", "merges.txt"]
_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors", "pytorch_model.bin")  # in order of preference
_SAMPLED_BLOCKS, _BLOCK_BYTES = 256, 4096  # of each file go into its digest. Training changes all weights.


def named(name: str) -> Origin:
    """The plug-in, the folder or the Hugging Face model that a user means. The last is downloaded."""
    if name in (plugs := entry_points(group=_GROUP).names):
        return current(Origin("plug-in", name, ""))
    if os.path.isdir(path := os.path.expanduser(name)):  # noqa: PTH111, PTH112 (these refuse no name)
        return current(Origin("folder", str(Path(path).resolve()), ""))
    if not _HUB_NAME.fullmatch(name):
        raise ModelError(
            f"{name} is no folder, no Hugging Face model such as {RECOMMENDED}, and no installed plug-in"
            f" ({', '.join(sorted(plugs)) or 'there are none'})."
        )
    return current(Origin("hub", name, "", download(name).name))


def current(origin: Origin) -> Origin:
    """The same encoder with the weights that it has on this machine now. Raises if it cannot be used here."""
    if origin.source == "plug-in":
        if not isinstance(version := getattr(plug_in(origin.name), "version", None), str):
            raise ModelError(f"The plug-in {origin.name} is no class with a `version` that is text.")
        return replace(origin, weights=f"{origin.name} {version}")
    try:
        return replace(origin, weights=_digest(model_folder(origin)))
    except OSError as error:
        raise ModelError(f"The encoder {origin.name} cannot be read ({error.strerror}).") from error


def _digest(folder: Path) -> str:
    model_settings(folder)
    digest = hashlib.sha256()
    for path in [*(folder / name for name in _SETTINGS if (folder / name).is_file()), *weight_files(folder)]:
        with path.open("rb") as file:
            for at in range(0, size := path.stat().st_size, max(size // _SAMPLED_BLOCKS, _BLOCK_BYTES)):
                file.seek(at)
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:16]


def is_installed(origin: Origin) -> bool:
    """Whether the code that runs it is here. None of that code is imported."""
    if origin.source == "plug-in":
        return origin.name in entry_points(group=_GROUP).names
    return extras.is_installed("models")


def plug_in(name: str) -> Any:
    """The class of an installed plug-in."""
    if name not in (installed := entry_points(group=_GROUP)).names:
        raise ModelError(f"The plug-in {name} is not installed.")
    try:
        return installed[name].load()
    except Exception as error:
        raise ModelError(f"The plug-in {name} cannot be imported ({error!r}).") from error


def model_folder(origin: Origin) -> Path:
    """Where a model's files are on this machine."""
    extras.require("models", f"The encoder {origin.name}")
    if origin.source == "folder":
        return Path(origin.name)
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(origin.name, _SETTINGS[0], revision=origin.commit)
    except ValueError:
        found = None
    if not isinstance(found, str):
        raise ModelError(f"{origin.name} is not on this machine. `earmark index --encoder {origin.name}` downloads it.")
    return Path(found).parent


def model_settings(folder: Path) -> dict[str, Any]:
    """The config.json of a model that earmark can run."""
    try:
        if not (file := folder / _SETTINGS[0]).is_file():
            raise ValueError("it has no config.json")
        settings = dict(json.loads(file.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise ModelError(f"{folder} holds no model ({error}).") from error
    if (kind := settings.get("model_type")) not in MODEL_TYPES:
        raise ModelError(f"That model is of the type {kind!r}. earmark runs CLAP, AST and Whisper, and plug-ins.")
    return settings


def weight_files(folder: Path) -> list[Path]:
    """The files of a model's tensors."""
    for pattern in _WEIGHTS:
        if files := sorted(file for file in folder.glob(pattern) if file.is_file()):
            return files
    raise ModelError(f"{folder} has no model.safetensors or pytorch_model.bin.")


def download(name: str, commit: str | None = None) -> Path:
    """Settings, a vocabulary and weights, and never code. With no network, what the cache has is used."""
    extras.require("models", f"The encoder {name}")
    from huggingface_hub import hf_hub_download, snapshot_download

    try:
        folder = Path(hf_hub_download(name, _SETTINGS[0], revision=commit)).parent
        others = _SETTINGS + _TOKENIZER * (model_settings(folder)["model_type"] == "clap")
        if not any(any(folder.glob(pattern)) for pattern in _WEIGHTS):
            logging.getLogger("earmark").info("Downloading %s. This happens once.", name)
        for weights in _WEIGHTS:
            snapshot_download(name, revision=folder.name, allow_patterns=[*others, weights])
            if any(folder.glob(weights)):
                break
    except ModelError:
        raise
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        raise ModelError(
            f"{name} is no folder, and could not be downloaded from Hugging Face ({type(error).__name__})."
            " Check the name and the network, or give a folder that holds the model."
        ) from error
    return folder
