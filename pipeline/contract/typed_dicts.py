"""TypedDicts, with `Annotated[type, "description"]` or `Annotated[type, default, "…"]`."""

import operator
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import reduce
from types import UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

from pydantic import Field
from typing_extensions import TypedDict, get_type_hints, is_typeddict

_VALUES = (str, int, float, list, dict, tuple, set, Decimal, Enum, date, time)


def for_pydantic(annotation: Any, rebuilt: dict[Any, Any] | None = None) -> Any:
    """The same type, with each TypedDict in it rebuilt in terms that pydantic reads."""
    rebuilt = {} if rebuilt is None else rebuilt
    if is_typeddict(annotation):
        return rebuilt.get(annotation) or _rebuild(annotation, rebuilt)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None or origin is Literal or not arguments:
        return annotation
    if origin is Annotated:
        return Annotated[for_pydantic(arguments[0], rebuilt), *_as_field(arguments[1:])]
    inner = tuple(for_pydantic(argument, rebuilt) for argument in arguments)
    if origin in (Union, UnionType):
        return reduce(operator.or_, inner)
    return origin[inner if len(inner) > 1 else inner[0]]


def _rebuild(original: Any, rebuilt: dict[Any, Any]) -> Any:
    hints = get_type_hints(original, include_extras=True, localns={original.__name__: original})
    copy = cast(Any, TypedDict)(original.__name__, hints)
    copy.__doc__ = original.__doc__
    copy.__required_keys__ = original.__required_keys__
    copy.__optional_keys__ = original.__optional_keys__
    if config := getattr(original, "__pydantic_config__", None):
        copy.__pydantic_config__ = config
    rebuilt[original] = copy  # It is noted first, since its fields may refer back to it.
    copy.__annotations__ = {name: for_pydantic(hint, rebuilt) for name, hint in hints.items()}
    return copy


def _as_field(metadata: tuple[Any, ...]) -> tuple[Any, ...]:
    plain = [item for item in metadata if _is_plain(item)]
    others = [item for item in metadata if not _is_plain(item)]
    match plain:
        case [str(description)]:
            return (*others, Field(description=description))
        case [default, str(description)]:
            return (*others, Field(default, description=description))
        case [default]:
            return (*others, Field(default))
    return metadata


def _is_plain(item: object) -> bool:
    return item is None or item is ... or isinstance(item, _VALUES)
