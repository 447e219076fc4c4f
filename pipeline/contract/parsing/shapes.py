"""What a schema expects at one place in a value, as far as mending needs to know.

A shape errs on the side of allowing: what it allows is left alone, and validation decides.
"""

from collections.abc import Iterable
from functools import cached_property

from pipeline.contract.parsing.syntax import INVISIBLE
from pipeline.contract.schema.folding import merge
from pipeline.contract.schema.walk import Json, Schema, definition_name, listed, type_of

_MAX_OPTIONS = 512
_COMBINATORS = ("$ref", "allOf", "anyOf", "oneOf")
_ANYTHING: Schema = {}
_WITHOUT_INVISIBLE = str.maketrans("", "", INVISIBLE)


class Shape:
    """A set of options, each a schema free of references and combinators at its top."""

    def __init__(self, options: Iterable[Schema], flattener: "_Flattener") -> None:
        self.options = list({id(option): option for option in options}.values())
        self._flattener = flattener

    @classmethod
    def of(cls, schema: Schema, root: Schema | None = None) -> "Shape":
        flattener = _Flattener(root or schema)
        return cls(flattener.options(schema), flattener)

    def allows(self, value: Json) -> bool:
        """Whether the value's type, and its membership of an enum, will do."""
        return any(_allows(option, value) for option in self.options)

    @cached_property
    def names(self) -> set[str]:
        """The properties that any option declares."""
        return {name for option in self.options for name in option.get("properties", ())}

    @cached_property
    def members(self) -> list[Json]:
        """The values that any option lists."""
        return [member for option in self.options for member in _members(option) or ()]

    @cached_property
    def is_mapping(self) -> bool:
        """Whether an object's keys are data here, and not only the names of fields."""
        return any(
            not option.get("properties")
            or option.get("patternProperties")
            or isinstance(option.get("additionalProperties"), dict)
            for option in self._accepting({})
        )

    def field(self, name: str) -> "Shape":
        return self._union(_field(option, name) for option in self._accepting({}))

    def item(self, index: int) -> "Shape":
        return self._union(_item(option, index) for option in self._accepting([]))

    def narrowed_to(self, value: dict[str, Json]) -> "Shape":
        """Keep only the options of a union that this object can be meant for."""
        options = self._accepting({})
        if len(options) > 1:
            options = [option for option in options if self._fits(option, value)] or options
            options = [
                option for option in options if value.keys() <= option.get("properties", {}).keys()
            ] or options
        return Shape(options, self._flattener)

    def null_means_absent(self, name: str) -> bool:
        is_optional = any(
            name in option.get("properties", ()) and name not in option.get("required", ())
            for option in self.options
        )
        return is_optional and not self.field(name).allows(None)

    def _fits(self, option: Schema, value: dict[str, Json]) -> bool:
        required = option.get("required", ())
        return all(name in value for name in required) and all(
            self._union([_field(option, name)])._could_hold(child)
            for name, child in value.items()
            if child is not None or name in required
        )

    def _could_hold(self, value: Json) -> bool:
        """False where no mend can help: a forbidden key, a null, another option's tag."""
        if self.allows(value):
            return True
        if isinstance(value, str) and all(_members(option) for option in self.options):
            return any(folded(str(member)) == folded(value) for member in self.members)
        return value is not None and bool(self.options)

    def _accepting(self, container: Json) -> list[Schema]:
        return [option for option in self.options if _allows(option, container)]

    def _union(self, nodes: Iterable[Schema | bool]) -> "Shape":
        options = (option for node in nodes for option in self._flattener.options(node))
        return Shape(options, self._flattener)


def visible(text: str) -> str:
    return text.translate(_WITHOUT_INVISIBLE)


def folded(text: str) -> str:
    return visible(text).strip().lower()


class _Flattener:
    """Multiplies out the references and combinators of a schema's nodes, once for each."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        # The node is kept so that its id cannot pass to another.
        self._known: dict[int, tuple[Schema, list[Schema]]] = {}

    def options(self, node: Schema | bool) -> list[Schema]:
        if not isinstance(node, dict):
            return [_ANYTHING] if node else []
        if node.keys().isdisjoint(_COMBINATORS):
            return [node]
        if id(node) not in self._known:
            self._known[id(node)] = node, []  # A node that includes itself adds no option.
            self._known[id(node)] = node, self._multiply_out(node)
        return self._known[id(node)][1]

    def _multiply_out(self, node: Schema) -> list[Schema]:
        factors = [[part] for part in node.get("allOf", ())]
        factors += [node[keyword] for keyword in ("anyOf", "oneOf") if keyword in node]
        if "$ref" in node:
            factors.append([self._root["$defs"][definition_name(node["$ref"])]])
        options = [{key: value for key, value in node.items() if key not in _COMBINATORS}]
        for factor in factors:
            choices = [option for choice in factor for option in self.options(choice)]
            if len(options) > 1 and len(options) * len(choices) > _MAX_OPTIONS:
                return [_ANYTHING]
            options = [merge(option, choice) for option in options for choice in choices]
        return options


def _types(option: Schema) -> set[str]:
    types = set(listed(option["type"]))
    return types | {"integer"} if "number" in types else types


def _members(option: Schema) -> list[Json] | None:
    return [option["const"]] if "const" in option else option.get("enum")


def _allows(option: Schema, value: Json) -> bool:
    if "type" in option and type_of(value) not in _types(option):
        return False
    members = _members(option)
    return members is None or any(
        member == value and isinstance(member, bool) == isinstance(value, bool)
        for member in members
    )


def _field(option: Schema, name: str) -> Json:
    if name in option.get("properties", ()):
        return option["properties"][name]
    return "patternProperties" in option or option.get("additionalProperties", True)


def _item(option: Schema, index: int) -> Json:
    prefix = option.get("prefixItems", ())
    return prefix[index] if index < len(prefix) else option.get("items", True)
