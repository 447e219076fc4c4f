"""Bringing a JSON Schema of any usual draft to the one form that the rest of the code reads."""

import re
from urllib.parse import unquote, urldefrag

from pipeline.contract.schema.walk import (
    Json,
    Schema,
    definition_name,
    map_children,
    reference_to,
)
from pipeline.errors import UsageError

_ADDRESSING = {"$schema", "$id", "id", "$anchor", "$defs", "definitions"}


def modernise(schema: Schema) -> Schema:
    """Rewrite for draft 2020-12, with every reference pointing into the root's `$defs`."""
    return _Moderniser(schema).run()


class _Moderniser:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._names: dict[int, str] = {}
        self._definitions: dict[str, Schema] = {}

    def run(self) -> Schema:
        modern = self._convert(self._root)
        self._refuse_bare_cycles()
        while "$ref" in modern:
            name = definition_name(modern.pop("$ref"))
            modern = self._definitions[name] | modern
        return modern | ({"$defs": self._definitions} if self._definitions else {})

    def _convert(self, original: Schema) -> Schema:
        node = {key: value for key, value in original.items() if key not in _ADDRESSING}
        _upgrade_keywords(node)
        node = map_children(node, self._convert)
        if isinstance(node.get("$ref"), str):
            node |= self._define(node["$ref"])
        return node

    def _define(self, reference: str) -> Schema:
        target = self._find(reference)
        if id(target) not in self._names:
            name = re.sub(r"[^\w-]", "", reference.rpartition("/")[2], flags=re.ASCII) or "Root"
            while name in self._definitions:
                name += "_"
            self._names[id(target)] = name
            self._definitions[name] = {}  # Holds the name while a recursive target is converted.
            if isinstance(target, dict):
                self._definitions[name] = self._convert(target)
            elif not target:
                self._definitions[name] = {"not": {}}
        return reference_to(self._names[id(target)])

    def _find(self, reference: str) -> Json:
        address, fragment = urldefrag(reference)
        target = _identified_as(address, self._root) if address else self._root
        if target is None:
            raise UsageError(
                f"The schema refers to {reference}, and other files are never fetched: "
                "copy that definition into its $defs."
            )
        if fragment and not fragment.startswith("/"):
            target = _identified_as("#" + fragment, target)
        else:
            for step in unquote(fragment).split("/")[1:]:
                target = _child(target, step.replace("~1", "/").replace("~0", "~"))
        if not isinstance(target, dict | bool):
            raise UsageError(f"The schema refers to {reference} but does not define it: add it.")
        return target

    def _refuse_bare_cycles(self) -> None:
        for name, definition in self._definitions.items():
            for _ in self._definitions:
                if "$ref" not in definition:
                    break
                definition = self._definitions[definition_name(definition["$ref"])]
            else:
                raise UsageError(f"The schema defines {name} only as itself: give it a type.")


def _child(parent: Json, step: str) -> Json:
    if isinstance(parent, list) and step.isdecimal() and int(step) < len(parent):
        return parent[int(step)]
    return parent.get(step) if isinstance(parent, dict) else None


def _identified_as(identifier: str, node: Json) -> Json:
    if isinstance(node, dict):
        names = (node.get("$id"), node.get("id"), f"#{node.get('$anchor')}")
        if identifier in names or f"{identifier}#" in names:
            return node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        if (found := _identified_as(identifier, child)) is not None:
            return found
    return None


def _upgrade_keywords(node: Schema) -> None:
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)
    rest = node.pop("additionalItems", None)
    if isinstance(node.get("items"), list):
        if positions := node.pop("items"):
            node["prefixItems"] = positions
        if rest is not None:
            node["items"] = rest
    if isinstance(node.get("dependencies"), dict):
        for name, needs in node.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            node[keyword] = node.get(keyword, {}) | {name: needs}
    if node.get("nullable") is True and isinstance(node.get("type"), str):  # OpenAPI's spelling
        del node["nullable"]
        node["type"] = [node["type"], "null"]
        if "enum" in node and None not in node["enum"]:
            node["enum"] = [*node["enum"], None]
