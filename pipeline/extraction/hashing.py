"""Content hashes. They are stored, so changing one would make users pay for finished work again."""

import json
from collections.abc import Mapping
from hashlib import sha256

from pipeline.contract.schema.walk import Json


def text_hash(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def document_hash(text: str, context: Mapping[str, str] | None) -> str:
    """Hash all that the model is shown. A NUL, which no text holds, sets the context apart."""
    return text_hash(f"{text}\0{value_hash(context)}" if context else text)


def value_hash(value: Json) -> str:
    return text_hash(json.dumps(value, sort_keys=True, separators=(",", ":")))
