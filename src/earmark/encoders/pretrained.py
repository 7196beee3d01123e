"""CLAP, AST and Whisper on transformers.

A model's folder is read as data. The classes are named here, the tensors are read here, and the settings that would
make transformers fetch or import something are dropped.
"""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import safe_open
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from earmark.arrays import Floats
from earmark.encoders import Encoder
from earmark.encoders.origins import model_settings, weight_files
from earmark.errors import ModelError

_NOT_DATA = (
    "_",
    "attn_implementation",
    "experts_implementation",
    "auto_map",
    "custom_",
    "quantization",
    "fusion_config",
)
_MOST_TOKENS = 77  # the longest caption in CLAP's training


class Clap:
    """The audio and text projections. The feature extractor repeats a window to fill the model's ten seconds."""

    version, window_seconds = "1", 1.92

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self._folder, self._config = folder, transformers.ClapConfig(**settings)
        self._features = transformers.ClapFeatureExtractor.from_pretrained(folder, local_files_only=True)
        self.rate: int = self._features.sampling_rate

    @torch.inference_mode()
    def encode(self, windows: Floats) -> Floats:
        inputs = self._features(list(windows), sampling_rate=self.rate, return_tensors="pt").to(
            _device(), torch.float32
        )
        is_longer = torch.zeros_like(inputs.is_longer)  # for a fused model, the extractor sets one at random
        return _array(self._audio(inputs.input_features, is_longer).audio_embeds)

    @torch.inference_mode()
    def encode_text(self, texts: Sequence[str]) -> Floats:
        tokenizer, model = self._text
        tokens = tokenizer(list(texts), padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt")
        return _array(model(tokens.input_ids.to(_device()), tokens.attention_mask.to(_device())).text_embeds)

    @cached_property
    def _audio(self) -> Any:
        """Each side is loaded at its first use. Indexing needs no text side, which is four fifths of the weights."""
        tensors = _tensors(self._folder, "audio_")
        return _model(transformers.ClapAudioModelWithProjection, self._config.audio_config, tensors)

    @cached_property
    def _text(self) -> tuple[Any, Any]:
        model = _model(
            transformers.ClapTextModelWithProjection, self._config.text_config, _tensors(self._folder, "text_")
        )
        if not any((self._folder / name).is_file() for name in ("tokenizer.json", "vocab.json")):
            raise ModelError(f"{self._folder} has no tokenizer.json or vocab.json.")
        return transformers.RobertaTokenizer.from_pretrained(self._folder, local_files_only=True), model


class Ast:
    """The pooled output. The patches that would be padding are left out, which saves four fifths of the work."""

    version, window_seconds = "1", 1.92

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        config = transformers.ASTConfig(**settings)
        with warnings.catch_warnings(action="ignore"):  # of an empty mel band, which the model was trained with
            self._features = transformers.ASTFeatureExtractor.from_pretrained(folder, local_files_only=True)
        self.rate: int = self._features.sampling_rate
        frames = min(1 + (round(self.window_seconds * self.rate) - 400) // 160, config.max_length)  # 25 ms every 10
        whole, kept = ((length - config.patch_size) // config.time_stride + 1 for length in (config.max_length, frames))
        tensors = _tensors(folder, "embeddings.", "encoder.", "layer", under="audio_spectrogram_transformer.")
        positions = tensors["embeddings.position_embeddings"]  # two tokens, then the patches band by band
        patches = positions[:, 2:].unflatten(1, (-1, whole))[:, :, :kept].flatten(1, 2)
        tensors["embeddings.position_embeddings"] = torch.cat([positions[:, :2], patches], dim=1)
        config.max_length = self._features.max_length = frames
        self._model = _model(transformers.ASTModel, config, tensors)

    @torch.inference_mode()
    def encode(self, windows: Floats) -> Floats:
        inputs = self._features(list(windows), sampling_rate=self.rate, return_tensors="pt")
        return _array(self._model(inputs.input_values.to(_device())).pooler_output)


class Whisper:
    """The mean over time of the encoder's inner layers: the last layer encodes words more than timbre.

    It is given only the window's positions, and not 30 s of padding.
    """

    version, window_seconds = "1", 0.96

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        config = transformers.WhisperConfig(**settings)
        self._features = transformers.WhisperFeatureExtractor.from_pretrained(folder, local_files_only=True)
        self.rate: int = self._features.sampling_rate
        config.max_source_positions = round(self.window_seconds * self.rate) // self._features.hop_length // 2
        tensors = _tensors(folder, "encoder.", under="model.")
        tensors = {name.removeprefix("encoder."): tensor for name, tensor in tensors.items()}
        tensors["embed_positions.weight"] = tensors["embed_positions.weight"][: config.max_source_positions]
        self._model = _model(WhisperEncoder, config, tensors)

    @torch.inference_mode()
    def encode(self, windows: Floats) -> Floats:
        inputs = self._features(
            list(windows), sampling_rate=self.rate, max_length=windows.shape[1], return_tensors="pt"
        )
        layers = self._model(inputs.input_features.to(_device()), output_hidden_states=True).hidden_states
        inner = [layers[(len(layers) - 1) * quarter // 4] for quarter in (1, 2, 3)]
        return _array(torch.cat([torch.nn.functional.normalize(layer.mean(dim=1)) for layer in inner], dim=1))


def pretrained(folder: Path) -> Encoder:
    """The model in a folder, on a GPU if there is one."""
    transformers.logging.disable_progress_bar()
    settings = _only_data(model_settings(folder))
    kinds: dict[str, Any] = {"clap": Clap, "audio-spectrogram-transformer": Ast, "whisper": Whisper}
    encoder: Encoder = kinds[settings.pop("model_type")](folder, settings)
    return encoder


def _only_data(settings: dict[str, Any]) -> dict[str, Any]:
    """An attention implementation, for one, may name code on the hub."""
    kept = {name: value for name, value in settings.items() if not name.startswith(_NOT_DATA)}
    return {name: _only_data(value) if isinstance(value, dict) else value for name, value in kept.items()}


def _tensors(folder: Path, *prefixes: str, under: str = "") -> dict[str, Any]:
    """Those whose names begin with one of `prefixes`, once the name of the model that they lie `under` is removed."""
    tensors: dict[str, Any] = {}
    for path in weight_files(folder):
        if path.suffix == ".bin":
            stored = torch.load(path, "cpu", weights_only=True, mmap=True)
            names, read = stored.keys(), stored.get
        else:
            file: Any = safe_open(path, "pt")
            names, read = file.keys(), file.get_tensor
        tensors |= {own: read(name) for name in names if (own := name.removeprefix(under)).startswith(prefixes)}
    return tensors


def _model(kind: Any, config: Any, tensors: dict[str, Any]) -> Any:
    model, report = kind.from_pretrained(
        None, config=config, state_dict=tensors, dtype=torch.float32, output_loading_info=True
    )
    if missing := {name for name, _ in model.named_parameters()} & set(report["missing_keys"]):
        raise ModelError(f"The model's weights lack {min(missing)}.")
    return model.to(_device()).eval()


def _device() -> Any:
    return torch.accelerator.current_accelerator(check_available=True) or "cpu"


def _array(tensor: Any) -> Floats:
    return np.asarray(tensor.cpu().numpy(), np.float32)
