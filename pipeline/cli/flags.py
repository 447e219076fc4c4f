"""From a model of options to flags, and from what was typed back to keywords."""

import json
import os
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Annotated, Any

import typer

from pipeline.errors import UsageError
from pipeline.options.keywords import Options

_METAVARS = {int: "N", float: "NUMBER", str: "TEXT"}


def flags_of(model: type[Options], names: list[str]) -> Iterator[Parameter]:
    for name in names:
        field, flag, spelled = model.model_fields[name], model.flag(name), model.flag_name(name)
        kind: Any = next((k for k in (bool, int, float) if field.annotation in (k, k | None)), str)
        group = next(base for base in model.__mro__ if name in base.__annotations__)
        has_opposite = kind is bool and field.default is None
        option = typer.Option(
            *(["-o"] if name == "output" else []),
            f"{spelled}/--no-{spelled[2:]}" if has_opposite else spelled,
            help=field.description,
            metavar=flag.metavar or _METAVARS.get(kind),
            # Typer splits a variable at spaces, so `keywords_from` reads those that hold lines.
            envvar=model.variable(name) if flag.has_variable and flag.repeated != "lines" else None,
            show_envvar=False,
            show_default=bool(field.default),
            rich_help_panel=group.title,  # type: ignore[attr-defined]
        )
        default = Parameter.empty if field.is_required() else field.default
        if flag.repeated:
            kind, default = list[str], None
        annotation = Annotated[kind | None, option]
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def keywords_from(model: type[Options], names: list[str], typed: dict[str, Any]) -> dict[str, Any]:
    """Take these options of the model out of `typed`."""
    keywords = {}
    for name in names:
        flag, value = model.flag(name), typed.pop(name)
        if not value and flag.has_variable and flag.repeated == "lines":
            value = [line for line in os.getenv(model.variable(name), "").splitlines() if line]
        if value is not None and value != []:
            keywords[name] = _PARSERS[name](value) if name in _PARSERS else value
    return keywords


def _pairs(written: list[str], separator: str, flag: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in written]
    if not all(found and name.strip() for name, found, _ in parts):
        raise UsageError(f"Write {flag} as NAME{separator}VALUE.")  # The value may be a secret.
    return {name.strip(): value.strip() for name, _, value in parts}


def _conditions(written: list[str]) -> dict[str, str]:
    conditions = _pairs(written, "=", "--where")
    if len(conditions) < len(set(written)):
        raise UsageError("Every --where must hold at once: name each column only once.")
    return conditions


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


def _price(written: str) -> tuple[float, ...] | None:
    try:
        return tuple(map(float, written.split(","))) if written else None
    except ValueError:
        raise UsageError(
            "Write --price as IN,OUT in dollars a million tokens: 0.15,0.60."
        ) from None


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "headers": lambda written: _pairs(written, ":", "--header"),
    "params": lambda written: {
        name: _json_or_text(value) for name, value in _pairs(written, "=", "--param").items()
    },
    "price": _price,
    "context": lambda written: _pairs(written, "=", "--context"),
    "where": _conditions,
}
