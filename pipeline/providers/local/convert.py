"""Turns a checkpoint into the 8-bit GGUF file that llama.cpp loads, without PyTorch."""

import json
from base64 import b64decode
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy the checkpoint's bfloat16.
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Tensor: TypeAlias = NDArray[np.float32]
ModelConfig: TypeAlias = dict[str, Any]

_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0
_BOS, _PAD, _EOS, _UNKNOWN = range(4)
"""The special tokens of XLM-RoBERTa's tokenizer, which the encoder uses."""
_UNUSED = ("pooler.", "embeddings.position_ids")
_KEPT_EXACT = ("embeddings.position_embeddings", "embeddings.token_type_embeddings")


def convert(files: Mapping[str, Path], target: Path) -> None:
    """Convert a checkpoint to a GGUF file.

    `files` gives the place of each of the checkpoint's files, by its name on the Hub.
    """
    config = json.loads(files["config.json"].read_bytes())
    is_encoder = config.get("model_type") == "bert"
    architecture = gguf.MODEL_ARCH.BERT if is_encoder else gguf.MODEL_ARCH.LLAMA
    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _add_dimensions(writer, config)
        if is_encoder:
            _add_encoder(writer, tokenizer, config)
        else:
            _add_llama(writer, tokenizer, config)
            chat = json.loads(files["tokenizer_config.json"].read_bytes())
            writer.add_chat_template(chat["chat_template"])
        names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
        for name, tensor in _read_tensors(files["model.safetensors"]):
            layer, _, role = name.rpartition(".")
            tensor = _rearranged(layer, tensor, config, len(tokenizer["model"]["vocab"]))
            if tensor.ndim == 1 or layer in _KEPT_EXACT:
                writer.add_tensor(f"{names[layer]}.{role}", tensor)
            else:
                quantized = gguf.quantize(tensor, _QUANTIZATION)
                writer.add_tensor(f"{names[layer]}.{role}", quantized, raw_dtype=_QUANTIZATION)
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


def _add_llama(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: ModelConfig) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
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


def _add_encoder(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: ModelConfig) -> None:
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    tokens, scores = zip(*tokenizer["model"]["vocab"], strict=True)
    types = [gguf.TokenType.NORMAL] * len(tokens)
    for special in tokenizer["added_tokens"]:
        types[special["id"]] = gguf.TokenType.CONTROL
    types[_UNKNOWN] = gguf.TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")
    writer.add_token_list(tokens)
    writer.add_token_scores(scores)
    writer.add_token_types(types)
    writer.add_precompiled_charsmap(b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(_BOS)
    writer.add_pad_token_id(_PAD)
    writer.add_eos_token_id(_EOS)
    writer.add_unk_token_id(_UNKNOWN)
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)


def _rearranged(layer: str, tensor: Tensor, config: ModelConfig, tokens: int) -> Tensor:
    """Lay a tensor out as llama.cpp expects it."""
    if layer == "embeddings.word_embeddings":
        return tensor[:tokens]  # The checkpoint pads this table.
    if not layer.endswith(("q_proj", "k_proj")):
        return tensor
    # Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours.
    heads = config["num_attention_heads" if layer.endswith("q_proj") else "num_key_value_heads"]
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def _read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    with safe_open(path, "numpy") as file:
        for name in file.offset_keys():
            if not name.startswith(_UNUSED):
                yield name, file.get_tensor(name).astype(np.float32)
