"""How the models in `options` become keywords, flags and variables, and how they refuse values."""

import inspect
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import wraps
from inspect import Parameter
from typing import Any, ClassVar, Concatenate, Generic, Literal, ParamSpec, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pipeline.errors import UsageError

log = logging.getLogger("pipeline")


@dataclass(frozen=True)
class Flag:
    """An option's form on the command line."""

    metavar: str | None = None
    name: str | None = None
    """The flag, where it is not the keyword with `-` for `_`."""
    has_variable: bool = True
    repeated: Literal["lines", "words"] | None = None
    """The flag can be repeated, and this separates the values in its variable."""


def setting(default: Any, help: str, flag: Flag | str | None = None, **limits: Any) -> Any:
    """An option that the command line also takes from `PIPELINE_<OPTION>`."""
    field = Field(default, description=help, **limits)
    field.metadata.append(flag if isinstance(flag, Flag) else Flag(flag))
    return field


def action(default: Any, help: str, metavar: str | None = None, **limits: Any) -> Any:
    """An option that never comes from a variable, which would apply it to every command."""
    return setting(default, help, Flag(metavar, has_variable=False), **limits)


class Options(BaseModel):
    """A group of options. None stands for the default, and a wrong one is a `UsageError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    title: ClassVar[str] = "Options"
    """The group's heading in `--help`."""

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as errors:
            raise UsageError(self._explain(errors.errors()[0], given)) from None
        # Pydantic's strict mode would also refuse NumPy's numbers, so only text is refused.
        for name, value in given.items():
            if isinstance(value, str) and isinstance(getattr(self, name), int | float):
                kind = type(getattr(self, name)).__name__
                raise UsageError(f"{name} must be of type {kind}, not the text {value!r}.")

    @classmethod
    def flag(cls, name: str) -> Flag:
        return next(each for each in cls.model_fields[name].metadata if isinstance(each, Flag))

    @classmethod
    def flag_name(cls, name: str) -> str:
        return cls.flag(name).name or "--" + name.replace("_", "-")

    @classmethod
    def variable(cls, name: str) -> str:
        return "PIPELINE" + cls.flag_name(name)[1:].upper().replace("-", "_")

    def warn_of_unused(self) -> None:
        """Warn of options that do nothing without another that was left out."""

    def warn_if_given(self, names: Iterable[str], reason: str) -> None:
        """Warn if one of these options is set, unless by a variable, which serves all commands."""
        fields = type(self).model_fields
        given = [
            self.flag_name(name)
            for name in names
            if getattr(self, name) != fields[name].default and self.variable(name) not in os.environ
        ]
        if given:
            verb = "does" if len(given) == 1 else "do"
            log.warning("%s %s nothing %s.", ", ".join(given), verb, reason)

    @classmethod
    def _explain(cls, error: Any, given: dict[str, Any]) -> str:
        name = error["loc"][0]
        if name not in cls.model_fields:
            known = get_close_matches(name, cls.model_fields, 1) or sorted(cls.model_fields)
            return f"There is no option {name}: use {', '.join(known)}."
        is_wrong_type = error["type"].endswith(("_type", "_parsing", "instance_of"))
        problem = error["msg"].replace("Input should", "must", 1)
        problem = problem.replace("greater than or equal to", "at least")
        if error["type"] == "literal_error":
            problem = problem.replace("must be", "must be one of", 1)
        value = (
            f", not {given[name]!r:.80}" if cls.model_fields[name].repr and name in given else ""
        )
        if error["type"] == "missing" and name not in given:
            problem = "must be given"
        return f"{name if is_wrong_type else cls.flag_name(name)} {problem}{value}."


P = ParamSpec("P")
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
R = TypeVar("R")
M = TypeVar("M", bound=Options)


class takes(Generic[P, M]):
    """Decorates a function whose last parameter is `options`, to take that model's keywords.

    Editors complete them from the overloads, and notebooks from the signature.
    """

    def __init__(self, model: Callable[P, M]) -> None:
        self._model = model

    @overload
    def __call__(
        self, function: Callable[[A, B, C, M], R]
    ) -> Callable[Concatenate[A, B, C, P], R]: ...

    @overload
    def __call__(self, function: Callable[[A, B, M], R]) -> Callable[Concatenate[A, B, P], R]: ...

    @overload
    def __call__(self, function: Callable[[A, M], R]) -> Callable[Concatenate[A, P], R]: ...

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.unchecked(function)

    def unchecked(self, function: Callable[..., R]) -> Callable[..., R]:
        """Decorate a function with optional parameters, which `Concatenate` cannot express."""
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()

        def call(*arguments: Any, **keywords: Any) -> Any:
            # Once a parameter is given by position, its name is free for an option, as `rows` is.
            left = [each.name for each in own[len(arguments) :]]
            named = {name: keywords.pop(name) for name in left if name in keywords}
            options = self._model(**keywords)  # type: ignore[call-arg]
            options.warn_of_unused()
            return function(*arguments, **named, options=options)

        async def call_async(*arguments: Any, **keywords: Any) -> Any:
            return await call(*arguments, **keywords)

        wrapper: Any = wraps(function)(
            call_async if inspect.iscoroutinefunction(function) else call
        )
        keywords = [
            Parameter(
                name, Parameter.KEYWORD_ONLY, default=field.default, annotation=field.annotation
            )
            for name, field in self._model.model_fields.items()  # type: ignore[attr-defined]
            if name not in signature.parameters
        ]
        wrapper.__signature__ = signature.replace(parameters=[*own, *keywords])
        return wrapper  # type: ignore[no-any-return]
