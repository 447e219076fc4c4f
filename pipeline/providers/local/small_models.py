"""The models that answer single questions: the language model, the encoder and two taggers."""

import tempfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache
from math import exp
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from pipeline.concurrency import in_daemon_thread
from pipeline.contract.schema.walk import Json
from pipeline.extraction.hashing import text_hash
from pipeline.providers.local import weights
from pipeline.providers.local.chinese_tagger import ChineseTagger
from pipeline.providers.local.english_tagger import EnglishTagger
from pipeline.providers.local.segments import Tagged, is_chinese, sentences

Complete: TypeAlias = Callable[[dict[str, Json]], Awaitable[Json]]
"""Posts to llama.cpp's `/completion`."""
Embed: TypeAlias = Callable[[Sequence[str]], Awaitable[list[list[float]]]]

_TEXTS_A_CALL = 32
_ENCODINGS_KEPT = 4
_LEAST_TEXTS_TO_SAVE = 50
_LIKELIEST_TOKENS = 40

_chinese_tagger = cache(ChineseTagger)


@cache
def _english_tagger() -> EnglishTagger:
    return EnglishTagger(weights.tagger_files())


class SmallModels:
    """Each model is loaded when it is first asked."""

    def __init__(self, complete: Complete, embed: Embed) -> None:
        self._complete, self._embed = complete, embed
        self._recent: dict[tuple[str, ...], NDArray[np.float32]] = {}

    async def write(self, prompt: str, grammar: str) -> str:
        """Continue the prompt with what the grammar allows."""
        return str((await self._complete({"prompt": prompt, "grammar": grammar}))["content"])

    async def next_tokens(self, prompt: str) -> dict[str, float]:
        """The likeliest tokens after the prompt, with their probabilities."""
        body = await self._complete(
            {"prompt": prompt, "n_predict": 1, "n_probs": _LIKELIEST_TOKENS}
        )
        steps = body.get("completion_probabilities", ())
        return {top["token"]: exp(top["logprob"]) for step in steps for top in step["top_logprobs"]}

    async def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """The latest results are kept, since a record's fields all ask for the same sentences."""
        if (key := tuple(texts)) not in self._recent:
            vectors = []
            for start in range(0, len(texts), _TEXTS_A_CALL):
                vectors += await self._embed(texts[start : start + _TEXTS_A_CALL])
            self._recent[key] = np.array(vectors, np.float32)
            if len(self._recent) > _ENCODINGS_KEPT:
                del self._recent[next(iter(self._recent))]
        return self._recent[key]

    async def encode_examples(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Encode texts that every run needs, and save the vectors for the next."""
        path = (
            weights.cache_directory() / f"examples-{text_hash(weights.ENCODER_REPOSITORY)[:8]}.npz"
        )
        known, keys = _load(path), list(map(text_hash, texts))
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            known |= zip(new, await self.encode(list(new.values())), strict=True)
            if len(texts) >= _LEAST_TEXTS_TO_SAVE:
                _save(path, known)
        return np.array([known[key] for key in keys])

    async def tag(self, text: str) -> list[Tagged]:
        """The text's names in their order, and in Chinese all its words."""

        def tag_all() -> list[Tagged]:
            return [
                word
                for sentence in sentences(text)
                for word in (_chinese_tagger() if is_chinese(sentence) else _english_tagger()).tag(
                    sentence
                )
            ]

        return await in_daemon_thread(tag_all)


def _load(path: Path) -> dict[str, NDArray[np.float32]]:
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as saved:
        return dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))
    return {}


def _save(path: Path, vectors: dict[str, NDArray[np.float32]]) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        np.savez(draft, keys=list(vectors), vectors=list(vectors.values()))
        draft.replace(path)
