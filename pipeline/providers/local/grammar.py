"""The grammar that holds a local model to a schema, and keeps a small one from running on."""

import re

from pipeline.contract.schema.walk import Schema, listed, rewrite
from pipeline.extraction.prompts import estimate_tokens

_LEAST_ITEMS = 6
_DOCUMENT_TOKENS_PER_ITEM = 8
_LEAST_CHARACTERS = 120
_ALREADY_LIMITED = {"maxLength", "enum", "const", "pattern", "format"}
# Look-around, word boundaries and back-references: one of these voids the whole grammar.
_NOT_REGULAR = re.compile(r"\(\?<?[=!]|\\[bBk1-9]")
# These tell llguidance to allow no stray white space, and to skip any keyword that it lacks.
_OPTIONS = {"whitespace_flexible": False, "lenient": True, "coerce_one_of": True}


def grammar_for(schema: Schema, document: str) -> str:
    from xllamacpp import json_schema_to_grammar

    return str(json_schema_to_grammar(bounded(schema, document) | {"x-guidance": _OPTIONS}))


def bounded(schema: Schema, document: str) -> Schema:
    """Limit open lists and strings to what a document of this length could plausibly fill."""
    items = _LEAST_ITEMS + estimate_tokens(document) // _DOCUMENT_TOKENS_PER_ITEM
    characters = max(_LEAST_CHARACTERS, len(document))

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
