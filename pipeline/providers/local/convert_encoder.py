"""The parts of a GGUF file for a BERT sentence encoder with XLM-RoBERTa's tokenizer."""

import json
from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
from safetensors import safe_open

ARCHITECTURE = gguf.MODEL_ARCH.BERT
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0
_BOS, _PAD, _EOS, _UNKNOWN = range(4)
_UNUSED = ("pooler.", "embeddings.position_ids")
_KEPT_EXACT = ("embeddings.position_embeddings", "embeddings.token_type_embeddings")


def add_encoder(writer: gguf.GGUFWriter, files: Mapping[str, Path], config: dict[str, Any]) -> None:
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    token_count = _add_tokenizer(writer, json.loads(files["tokenizer.json"].read_bytes()))
    _add_tensors(writer, files["model.safetensors"], config["num_hidden_layers"], token_count)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> int:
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
    return len(tokens)


def _add_tensors(writer: gguf.GGUFWriter, weights: Path, layers: int, token_count: int) -> None:
    names = gguf.get_tensor_name_map(ARCHITECTURE, layers)
    with safe_open(weights, "numpy") as checkpoint:
        for name in checkpoint.offset_keys():
            if name.startswith(_UNUSED):
                continue
            layer, _, role = name.rpartition(".")
            tensor, gguf_name = checkpoint.get_tensor(name), f"{names[layer]}.{role}"
            if layer == "embeddings.word_embeddings":
                tensor = tensor[:token_count]  # The checkpoint pads this table.
            if tensor.ndim == 1 or layer in _KEPT_EXACT:
                writer.add_tensor(gguf_name, tensor)
            else:
                quantized = gguf.quantize(tensor, _QUANTIZATION)
                writer.add_tensor(gguf_name, quantized, raw_dtype=_QUANTIZATION)
