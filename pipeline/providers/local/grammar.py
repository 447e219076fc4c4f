"""The grammar that holds a local model to a schema, and keeps a small one from running on."""

import json
import re

from pipeline.contract.schema.walk import Json, Schema, listed, rewrite, walk
from pipeline.extraction.prompts import estimate_tokens
from pipeline.providers.local.segments import is_chinese

_LEAST_ITEMS = 6
_DOCUMENT_TOKENS_PER_ITEM = 8
_LEAST_CHARACTERS = 120
_ALREADY_LIMITED = {"maxLength", "enum", "const", "pattern", "format"}
# Look-around, word boundaries and back-references: one of these voids the whole grammar.
_NOT_REGULAR = re.compile(r"\(\?<?[=!]|\\[bBk1-9]")
# These tell llguidance to allow no stray white space, and to skip any keyword that it lacks.
_OPTIONS = {"whitespace_flexible": False, "lenient": True, "coerce_one_of": True}


class RanOn(Exception):
    """An answer reached a limit, so it may have been cut short."""


def quotation_grammar(text: str, otherwise: str | None, *, is_list: bool = False) -> str:
    """Allow a line with one piece of the text or several, or the word `otherwise`."""
    line = " ".join(text.split())
    chunks = list(line) if is_chinese(text) else re.findall(r"[^\W\u3400-\u9fff]+|.", line)
    answer = 'PIECE (" | " PIECE)*' if is_list else "PIECE"
    answer += f' | "{otherwise}"' if otherwise else ""
    return (
        f'%llguidance {{}}\nstart: LINE\nLINE: " " ({answer}) "\\n"\n'
        f"PIECE: %regex {json.dumps({'substring_chunks': chunks})}"
    )


def grammar_for(schema: Schema, document: str) -> str:
    from xllamacpp import json_schema_to_grammar

    return str(json_schema_to_grammar(bounded(schema, document) | {"x-guidance": _OPTIONS}))


def bounded(schema: Schema, document: str) -> Schema:
    """Limit open lists and strings to what a document of this length could plausibly fill."""
    items, characters = _limits(document)

    def bound(node: Schema) -> Schema:
        if _NOT_REGULAR.search(node.get("pattern", "")):
            del node["pattern"]
        types = listed(node.get("type", []))
        if "array" in types:
            needed = max(node.get("minItems", 0), len(node.get("prefixItems", ())))
            node.setdefault("maxItems", max(items, needed))
        if "string" in types and _ALREADY_LIMITED.isdisjoint(node):
            node["maxLength"] = node.get("minLength", 0) + characters
        return node

    return rewrite(schema, bound)


def ran_on(answer: Json, schema: Schema, document: str) -> bool:
    """Whether a list or a text ends at a limit that `bounded` added."""
    items, characters = _limits(document)
    nodes = walk(schema)
    full_lists = {items} - {node.get(key) for node in nodes for key in ("minItems", "maxItems")}
    full_texts = {characters + node.get("minLength", 0) for node in nodes}
    full_texts -= {node.get("maxLength") for node in nodes}

    def is_full(value: Json) -> bool:
        if isinstance(value, str):
            return len(value) in full_texts and value != document
        if isinstance(value, list):
            return len(value) in full_lists or any(map(is_full, value))
        return isinstance(value, dict) and any(map(is_full, value.values()))

    return is_full(answer)


def _limits(document: str) -> tuple[int, int]:
    items = _LEAST_ITEMS + estimate_tokens(document) // _DOCUMENT_TOKENS_PER_ITEM
    return items, max(_LEAST_CHARACTERS, len(document))
