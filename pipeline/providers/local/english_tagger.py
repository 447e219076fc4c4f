"""Names in English, by a BERT tagger. llama.cpp has no head for tagging, so NumPy runs it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import erf, softmax

from pipeline.providers.local.segments import Tagged

_KINDS = {"PER": "person", "ORG": "organization", "LOC": "location", "MISC": "other"}
_LEAST_PROBABILITY = 0.6


class EnglishTagger:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self._config = json.loads(files["config.json"].read_bytes())
        self._weights = load_file(files["model.safetensors"])
        pieces = files["vocab.txt"].read_text(encoding="utf-8").split("\n")
        self._ids = {piece: at for at, piece in enumerate(pieces)}

    def tag(self, sentence: str) -> list[Tagged]:
        """Find the names in a sentence, and leave out those in doubt."""
        words = list(re.finditer(r"[^\W_]+|\S", sentence.replace("’", "'")))
        ids, firsts = [self._ids["[CLS]"]], []
        for word in words:
            firsts.append(len(ids))  # Only a word's first piece is tagged.
            ids += self._pieces(word[0])
        chances = self._chances([*ids, self._ids["[SEP]"]])[firsts]
        found: list[tuple[int, int, str, float]] = []
        kind = ""
        for word, row in zip(words, chances, strict=True):
            place, _, said = self._config["id2label"][str(row.argmax())].partition("-")
            if place == "I" and kind:
                found[-1] = (found[-1][0], word.end(), *found[-1][2:])
            elif kind := said:
                found.append((*word.span(), _KINDS[kind], row.max()))
        return [
            Tagged(sentence[start:end], kind)
            for start, end, kind, chance in found
            if chance >= _LEAST_PROBABILITY
        ]

    def _pieces(self, word: str) -> list[int]:
        """Split a word as WordPiece does: the longest known piece first."""
        ids: list[int] = []
        while word:
            mark = "##" if ids else ""
            known = (end for end in range(len(word), 0, -1) if mark + word[:end] in self._ids)
            if not (end := next(known, 0)):
                return [self._ids["[UNK]"]]
            ids.append(self._ids[mark + word[:end]])
            word = word[end:]
        return ids

    def _chances(self, ids: list[int]) -> NDArray[np.float32]:
        def table(name: str) -> NDArray[np.float32]:
            return self._weights[f"bert.embeddings.{name}_embeddings.weight"]

        states = table("word")[ids] + table("position")[: len(ids)] + table("token_type")[0]
        states = self._normalize("bert.embeddings", states)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"bert.encoder.layer.{number}"
            attended = self._attend(f"{layer}.attention.self", states)
            states = self._add(f"{layer}.attention.output", attended, states)
            wide = self._dense(f"{layer}.intermediate.dense", states)
            states = self._add(f"{layer}.output", wide * (1 + erf(wide / 2**0.5)) / 2, states)
        return np.asarray(softmax(self._dense("classifier", states), axis=1))

    def _attend(self, name: str, states: NDArray[np.float32]) -> NDArray[np.float32]:
        shape = (len(states), self._config["num_attention_heads"], -1)
        query, key, value = (
            self._dense(f"{name}.{part}", states).reshape(shape).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(1, 2) / key.shape[2] ** 0.5, axis=2)
        return np.asarray(attention @ value).swapaxes(0, 1).reshape(states.shape)

    def _add(
        self, name: str, inputs: NDArray[np.float32], residual: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        return self._normalize(name, self._dense(f"{name}.dense", inputs) + residual)

    def _dense(self, name: str, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(
            inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        )

    def _normalize(self, name: str, states: NDArray[np.float32]) -> NDArray[np.float32]:
        centred = states - states.mean(axis=1, keepdims=True)
        spread = np.sqrt(centred.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray(centred / spread * scale + shift)
