"""CLAP, AST and Whisper with tiny random weights, against transformers' own outputs. They need the extra `models`."""

import json

import numpy as np
import pytest

from earmark import Library
from earmark.arrays import unit
from earmark.encoders import origins
from earmark.encoders.loading import load
from earmark.errors import ModelError
from tests.kinds import write_kinds
from tests.sounds import music, noise

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
LAYERS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


def saved(folder, kind, config, *processors):
    torch.manual_seed(0)
    model = kind(config).eval().requires_grad_(False)
    for parameter in model.parameters():  # some begin as zeros, which would hide a mix-up
        parameter += 0.1 * torch.randn_like(parameter)
    for one in (model, *processors):
        one.save_pretrained(folder)
    return model


def windows_and_vectors(folder):
    encoder = load(origins.named(str(folder)))
    spec = encoder.spec()
    windows = np.array([make(spec.window_seconds, 1, spec.rate) for make in (music, noise)])
    return spec, list(windows), encoder.encode(windows)


def clap(folder, *, fused=False):
    letters = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *"abcdefghijklmnopqrstuvwxyzĠ"]
    tokenizer = transformers.RobertaTokenizer(vocab={letter: n for n, letter in enumerate(letters)}, merges=[])
    features = transformers.ClapFeatureExtractor(truncation="fusion" if fused else "rand_trunc")
    audio = {"depths": [1] * 4, "num_attention_heads": [1] * 4, "patch_embeds_hidden_size": 8, "hidden_size": 64}
    config = transformers.ClapConfig(
        text_config=LAYERS | {"vocab_size": len(letters)},
        audio_config=audio | {"enable_fusion": fused},
        projection_dim=12,
    )
    return saved(folder, transformers.ClapModel, config, features, tokenizer), features, tokenizer


def whisper(folder, positions=1500):
    sizes = {"d_model": 16, "encoder_layers": 4, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    config = transformers.WhisperConfig(**sizes, **heads, max_source_positions=positions)
    features = transformers.WhisperFeatureExtractor()
    return saved(folder, transformers.WhisperForConditionalGeneration, config, features), features


@pytest.mark.parametrize("fused", [False, True])
def test_clap_gives_its_audio_and_text_features(tmp_path, fused):
    model, features, tokenizer = clap(tmp_path, fused=fused)
    if not fused:  # as the recommended model is published
        (tmp_path / "model.safetensors").unlink()
        torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    spec, windows, vectors = windows_and_vectors(tmp_path)
    assert (spec.rate, spec.dimensions, spec.has_text) == (48_000, 12, True)
    inputs = features(windows, sampling_rate=48_000, return_tensors="pt").input_features.float()
    own = model.get_audio_features(inputs, torch.zeros(2, 1, dtype=bool)).pooler_output
    np.testing.assert_allclose(vectors, own, atol=1e-4)
    texts = ["glass breaking", "rain"]
    own = model.get_text_features(**tokenizer(texts, padding=True, return_tensors="pt")).pooler_output
    np.testing.assert_allclose(load(spec.origin).encode_text(texts), own, atol=1e-4)
    assert load(spec.origin).encode_text(["long " * 500]).shape == (1, 12)


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_ast_gives_the_pooled_output_of_the_whole_model_with_its_padding_masked(tmp_path):
    features = transformers.ASTFeatureExtractor()
    model = saved(tmp_path, transformers.ASTForAudioClassification, transformers.ASTConfig(**LAYERS), features)
    spec, windows, vectors = windows_and_vectors(tmp_path)
    assert (spec.rate, spec.dimensions, spec.has_text) == (16_000, 16, False)
    heard = torch.cat([torch.ones(2), (torch.arange(101) < 18).repeat(12)]).repeat(2, 1)
    inputs = features(windows, sampling_rate=16_000, return_tensors="pt").input_values
    own = model.audio_spectrogram_transformer(inputs, attention_mask=heard).pooler_output
    np.testing.assert_allclose(vectors, unit(own.numpy()), atol=1e-4)


def test_whisper_gives_the_means_of_its_inner_layers(tmp_path):
    (whole, _), (model, features) = whisper(tmp_path / "whole"), whisper(tmp_path / "short", positions=48)
    weights = whole.state_dict()
    weights[name] = weights[name := "model.encoder.embed_positions.weight"][:48]
    model.load_state_dict(weights)
    _, windows, vectors = windows_and_vectors(tmp_path / "whole")
    inputs = features(windows, sampling_rate=16_000, max_length=15_360, return_tensors="pt").input_features
    layers = model.model.encoder(inputs, output_hidden_states=True).hidden_states[1:4]
    np.testing.assert_allclose(vectors, unit(np.hstack([unit(one.mean(1).numpy()) for one in layers])), atol=1e-4)


def test_a_library_takes_clap_from_a_folder_and_keeps_its_vectors_when_that_moves(tmp_path, analysed):
    clap(tmp_path / "model")
    assert Library().add(write_kinds(tmp_path / "audio", 1), encoder=tmp_path / "model").added == 4
    assert Library().add(encoder=(tmp_path / "model").rename(tmp_path / "moved")).completed == 0
    assert len(Library().similar(describe="rain")) == 4
    assert Library().search(describe="rain", min_score=1)


def test_settings_that_name_code_are_ignored(tmp_path):
    whisper(tmp_path)
    plain = windows_and_vectors(tmp_path)[2]
    (tmp_path / "mine.py").write_text("raise SystemExit")
    code = {"auto_map": {"AutoConfig": "mine.Config", "AutoModel": "mine.Model"}, "quantization_config": {"bits": 4}}
    code |= dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "unknown")
    (tmp_path / "config.json").write_text(json.dumps(origins.model_settings(tmp_path) | code))
    np.testing.assert_array_equal(windows_and_vectors(tmp_path)[2], plain)


def test_a_folder_with_no_usable_model_is_refused(tmp_path):
    def refused(message):
        with pytest.raises(ModelError, match=message):
            windows_and_vectors(tmp_path)

    refused("no config.json")
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    refused("type 'bert'")
    weights = whisper(tmp_path)[0].state_dict()
    (tmp_path / "model.safetensors").unlink()
    refused("no model.safetensors")
    torch.save(weights | {"more": tmp_path}, tmp_path / "pytorch_model.bin")
    refused("cannot be loaded.*Weights only")
    del weights["model.encoder.conv1.bias"]
    torch.save(weights, tmp_path / "pytorch_model.bin")
    refused("lack conv1.bias")
