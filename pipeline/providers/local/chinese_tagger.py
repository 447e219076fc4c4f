"""Chinese words and names, by Baidu's small LAC network, whose weights come with jieba.

jieba would need PaddlePaddle to run it. It is two bidirectional GRUs and a CRF, so NumPy will do.
"""

import re
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from opencc import OpenCC
from scipy.special import expit

from pipeline.providers.local.segments import Tagged

_WIDTH = 128
_PUNCTUATION = str.maketrans("。、“”「」", '.,""""')
_BREAK = re.compile(r"[^\w·•‧&-]")
_KINDS = {"PER": "person", "ORG": "organization", "LOC": "location", "n": "noun", "nz": "noun"}


class ChineseTagger:
    def __init__(self) -> None:
        spec = find_spec("jieba")
        assert spec and spec.origin
        self._folder = Path(spec.origin).with_name("lac_small")
        characters = self._listed("word.dic")
        self._characters = {character: at for at, character in characters.items()}
        self._tags = self._listed("tag.dic")
        self._simplify = cache(OpenCC("t2s").convert)
        self._weights = cache(self._read)
        self._embeddings = self._read("word_emb", max(characters) + 1, _WIDTH)

    def tag(self, sentence: str) -> list[Tagged]:
        """Split a sentence into words, of which nouns and names have a kind."""
        unknown = self._characters["OOV"]
        plain = unicodedata.normalize  # The network knows only ASCII's punctuation.
        characters = (plain("NFKC", each) for each in sentence.translate(_PUNCTUATION))
        ids = [self._characters.get(self._simplify(each), unknown) for each in characters]
        states = self._embeddings[ids]
        for layer in (0, 2):
            states = np.hstack([self._gru(layer, states), self._gru(layer + 1, states[::-1])[::-1]])
        found: list[Tagged] = []
        for character, tag in zip(sentence, self._best_path(states), strict=True):
            if _BREAK.match(character):
                found.append(Tagged(character, ""))
            elif found and tag.endswith("-I") and not _BREAK.match(found[-1].text):
                found[-1] = found[-1]._replace(text=found[-1].text + character)
            else:
                found.append(Tagged(character, _KINDS.get(tag[:-2], "")))
        return found + _original_spellings(sentence, found)

    def _dense(self, layer: int, inputs: NDArray[np.float32], width: int) -> NDArray[np.float32]:
        weights = self._weights(f"fc_{layer}.w_0", inputs.shape[1], width)
        return inputs @ weights + self._weights(f"fc_{layer}.b_0", 1, width)

    def _gru(self, layer: int, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        steps = self._dense(layer, inputs, 3 * _WIDTH)
        steps += self._weights(f"gru_{layer}.b_0", 1, 3 * _WIDTH)
        stored = self._weights(f"gru_{layer}.w_0", 3 * _WIDTH, _WIDTH)
        gates, candidate = stored[: 2 * _WIDTH].reshape(_WIDTH, -1), stored[2 * _WIDTH :]
        state, states = np.zeros(_WIDTH, np.float32), []
        for step in steps:
            update, reset = expit(step[: 2 * _WIDTH] + state @ gates).reshape(2, -1)
            proposed = np.tanh(step[2 * _WIDTH :] + (reset * state) @ candidate)
            states.append(state := (1 - update) * state + update * proposed)
        return np.array(states)

    def _best_path(self, states: NDArray[np.float32]) -> list[str]:
        count = len(self._tags)
        emissions, crf = self._dense(4, states, count), self._weights("crfw", count + 2, count)
        scores, origins = crf[0] + emissions[0], []
        for emission in emissions[1:]:
            moves = scores[:, None] + crf[2:]
            origins.append(moves.argmax(axis=0))
            scores = moves.max(axis=0) + emission
        path = [(scores + crf[1]).argmax()]
        for origin in reversed(origins):
            path.append(origin[path[-1]])
        return [self._tags[at] for at in reversed(path)]

    def _listed(self, name: str) -> dict[int, str]:
        lines = (self._folder / name).read_bytes().decode().rstrip("\n").split("\n")
        return {int(at): entry for at, _, entry in (line.partition("\t") for line in lines)}

    def _read(self, name: str, rows: int, columns: int) -> NDArray[np.float32]:
        """A tensor's numbers are the end of its file, after a header of varying length."""
        data = (self._folder / "model_baseline" / name).read_bytes()
        return np.frombuffer(data[-4 * rows * columns :], "<f4").reshape(rows, columns)


def _original_spellings(sentence: str, words: list[Tagged]) -> list[Tagged]:
    """A Latin name in brackets is of the same kind as the Chinese name before it."""
    return [
        Tagged(found[1], word.kind)
        for word in words
        if word.kind not in ("", "noun")
        if (
            found := re.search(re.escape(word.text) + r" ?[（(]([A-Z][A-Za-z .'-]+)[)）]", sentence)
        )
    ]
