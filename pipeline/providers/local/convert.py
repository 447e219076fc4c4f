"""Turns a checkpoint into the 8-bit GGUF file that llama.cpp loads, without PyTorch."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy the checkpoint's bfloat16.
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from pipeline.providers.local import convert_encoder

Tensor: TypeAlias = NDArray[np.float32]
ModelConfig: TypeAlias = dict[str, Any]

_ARCHITECTURE = gguf.MODEL_ARCH.LLAMA
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def convert(files: Mapping[str, Path], target: Path) -> None:
    """Convert a checkpoint to a GGUF file.

    `files` gives the place of each of the checkpoint's files, by its name on the Hub.
    """
    config = json.loads(files["config.json"].read_bytes())
    is_encoder = config.get("model_type") == "bert"
    architecture = convert_encoder.ARCHITECTURE if is_encoder else _ARCHITECTURE
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _add_dimensions(writer, config)
        if is_encoder:
            convert_encoder.add_encoder(writer, files, config)
        else:
            _add_llama_settings(writer, config)
            _add_tokenizer(writer, files, config)
            _add_tensors(writer, files["model.safetensors"], config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_dimensions(writer: gguf.GGUFWriter, config: ModelConfig) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])


def _add_llama_settings(writer: gguf.GGUFWriter, config: ModelConfig) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, files: Mapping[str, Path], config: ModelConfig) -> None:
    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(
        json.loads(files["tokenizer_config.json"].read_bytes())["chat_template"]
    )


def _add_tensors(writer: gguf.GGUFWriter, weights: Path, config: ModelConfig) -> None:
    names = gguf.get_tensor_name_map(_ARCHITECTURE, config["num_hidden_layers"])
    for name, tensor in _read_tensors(weights):
        layer = name.removesuffix(".weight")
        if layer.endswith("q_proj"):
            tensor = _interleave_rotary_halves(tensor, config["num_attention_heads"])
        elif layer.endswith("k_proj"):
            tensor = _interleave_rotary_halves(tensor, config["num_key_value_heads"])
        gguf_name = f"{names[layer]}.weight"
        if tensor.ndim == 1:
            writer.add_tensor(gguf_name, tensor)
        else:
            quantized = gguf.quantize(tensor, _QUANTIZATION)
            writer.add_tensor(gguf_name, quantized, raw_dtype=_QUANTIZATION)


def _interleave_rotary_halves(tensor: Tensor, heads: int) -> Tensor:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def _read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    with safe_open(path, "numpy") as file:
        for name in file.offset_keys():
            yield name, file.get_tensor(name).astype(np.float32)
