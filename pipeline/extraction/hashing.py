"""Content hashes. They are stored, so changing one would make users pay for finished work again."""

import json
from hashlib import sha256

from pipeline.contract.schema.walk import Json


def text_hash(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def value_hash(value: Json) -> str:
    return text_hash(json.dumps(value, sort_keys=True, separators=(",", ":")))
