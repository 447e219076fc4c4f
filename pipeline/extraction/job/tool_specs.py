"""A job's functions, as the model sees them."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_type_hints

import docstring_parser
from pydantic import ConfigDict, Field, create_model

from pipeline.contract.forms import contract_for
from pipeline.contract.numbers import with_digits
from pipeline.contract.parsing.answer import Reading, read_reply
from pipeline.contract.schema.walk import Json
from pipeline.contract.typed_dicts import for_pydantic
from pipeline.errors import UsageError
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.messages import ToolSpec


def tool_name(title: str, fallback: str = "record") -> str:
    """A name that every provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", title).strip("_")[:64] or fallback


@dataclass(frozen=True)
class SideEffect:
    """A tool that changes the world. It runs at most once for a document and its `key`."""

    function: Callable[..., Any]
    key: Sequence[str] | None = None
    """The parameters that tell one effect from another. By default, all of them."""


class Tool:
    """A job's function, with the contract that its signature sets for the model's arguments."""

    def __init__(self, given: SideEffect | Callable[..., Any]) -> None:
        self.has_side_effects = isinstance(given, SideEffect)
        self.function = given.function if isinstance(given, SideEffect) else given
        if not callable(self.function) or not hasattr(self.function, "__name__"):
            raise UsageError(f"A tool must be a named function, not {self.function!r}.")
        name = tool_name(self.function.__name__, "tool")
        docstring = docstring_parser.parse(inspect.getdoc(self.function) or "")
        described = {entry.arg_name: entry.description for entry in docstring.params}
        self._contract = contract_for(_arguments_model(name, self.function, described), name)
        parameters = {k: v for k, v in self._contract.answer_schema.items() if k != "title"}
        self.spec = ToolSpec(name, (docstring.description or "").strip(), parameters)

        names = list(parameters.get("properties", ()))
        key = given.key if isinstance(given, SideEffect) else None
        self._key = names if key is None else [key] if isinstance(key, str) else list(key)
        if unknown := set(self._key) - set(names):
            raise UsageError(
                f"The tool {name} has no parameter {min(unknown)}: "
                f"make its key from {', '.join(names)}."
            )

    @property
    def normal_form(self) -> Json:
        return [self.spec.name, self.spec.description, self._contract.normal_form]

    def read_arguments(self, text: str, *, mend: bool) -> Reading[Json]:
        """Parse and validate a call's arguments. It raises the errors that a reply would."""

        def validate(value: Json) -> Json:
            # 19.9 and 19.90 must be one side effect.
            exact = with_digits(value, self._contract.decimals or {}, keeps_zeros=False)
            return self._contract.validate(exact, "")

        return read_reply(text.strip() or "{}", self._contract.schema, validate, mend=mend)

    def keywords(self, arguments: Json) -> dict[str, Any]:
        loaded = self._contract.load(arguments)
        fields = type(loaded).model_fields
        return {field.alias: getattr(loaded, name) for name, field in fields.items()}

    def effect_key(self, arguments: Json) -> str:
        return value_hash({name: arguments.get(name) for name in self._key})


def _arguments_model(
    name: str, function: Callable[..., Any], described: dict[str, str | None]
) -> Any:
    try:
        hints = get_type_hints(function, include_extras=True)
    except NameError as error:
        raise UsageError(f"Correct the annotations of the tool {name}: {error}.") from None
    fields: dict[str, Any] = {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise UsageError(f"The tool {name} takes {parameter}: give it named parameters only.")
        settings: dict[str, Any] = {"alias": parameter.name}
        if description := described.get(parameter.name):
            settings["description"] = description
        default = ... if parameter.default is parameter.empty else parameter.default
        annotation = for_pydantic(hints.get(parameter.name, Any))
        # Numbered, since a parameter may have a name that pydantic keeps for itself.
        fields[f"argument_{len(fields)}"] = (Annotated[annotation, Field(**settings)], default)
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
