"""The models that answer single questions: the language model, the encoder and two taggers."""

import tempfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache
from math import exp
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from pipeline.concurrency import in_daemon_thread
from pipeline.contract.schema.walk import Json
from pipeline.extraction.hashing import value_hash
from pipeline.providers.local import weights
from pipeline.providers.local.chinese_tagger import ChineseTagger
from pipeline.providers.local.english_tagger import EnglishTagger
from pipeline.providers.local.segments import Tagged, is_chinese, sentences

Complete: TypeAlias = Callable[[dict[str, Json]], Awaitable[Json]]
"""Posts to llama.cpp's `/completion`."""
Embed: TypeAlias = Callable[[Sequence[str]], Awaitable[list[list[float]]]]

_TEXTS_A_CALL = 32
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
        vectors = []
        for start in range(0, len(texts), _TEXTS_A_CALL):
            vectors += await self._embed(texts[start : start + _TEXTS_A_CALL])
        return np.array(vectors, np.float32)

    async def encode_examples(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Encode texts that every run needs, and save the vectors for the next."""
        name = value_hash([weights.ENCODER_REPOSITORY, *texts])
        path = weights.cache_directory() / "examples" / f"{name}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path))
        vectors = await self.encode(texts)
        if len(texts) >= _LEAST_TEXTS_TO_SAVE:
            with suppress(OSError):  # A read-only cache only costs time.
                path.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                    np.save(draft := Path(scratch, path.name), vectors)
                    draft.replace(path)
        return vectors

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
