"""Mistakes in a job's settings, found before any call is paid for."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from pipeline.errors import UsageError
from pipeline.extraction.job.definition import Definition, OnInvalid
from pipeline.extraction.model import Model

SMALLEST_CHUNK = 100


def check_settings(job: Definition) -> None:
    if not isinstance(job.name, str) or not re.fullmatch(r"\w[\w. -]{0,99}", job.name):
        raise UsageError(
            f"{job.name!r} cannot be a job's name: use up to 100 letters, digits, _ and -."
        )
    requirements = {
        "instructions must be text": isinstance(job.instructions, str),
        "checks and warnings must be lists of plain functions of (record, text)": all(
            _is_list_of(checks, lambda check: _takes(check, 2))
            for checks in (job.checks, job.warnings)
        ),
        "examples and tools must be lists": all(
            isinstance(given, list | tuple) for given in (job.examples, job.tools)
        ),
        "grounded must be a list of paths": (
            _is_list_of(job.grounded, lambda path: isinstance(path, str))
        ),
        "models must be a list of names or Models": (
            _is_list_of(job.models, lambda model: isinstance(model, str | Model))
        ),
        "on_invalid must be True, False, a message, exception types or a function of the error": (
            _is_repair_policy(job.on_invalid)
        ),
        "on_ungrounded must be repair, drop or warn": (
            job.on_ungrounded in ("repair", "drop", "warn")
        ),
        f"chunk_size must be a whole number, at least {SMALLEST_CHUNK}": (
            isinstance(job.chunk_size, int) and job.chunk_size >= SMALLEST_CHUNK
        ),
        "max_tool_steps and max_tool_seconds must be above 0": all(
            isinstance(limit, int | float) and limit > 0
            for limit in (job.max_tool_steps, job.max_tool_seconds)
        ),
        "merge must be a plain function of a list of records": (
            job.merge is None or _takes(job.merge, 1)
        ),
    }
    for requirement, holds in requirements.items():
        if not holds:
            raise UsageError(f"In the job {job.name}, {requirement}.")


def _is_repair_policy(on_invalid: OnInvalid) -> bool:
    if isinstance(on_invalid, type):
        return _is_exception_type(on_invalid)
    if isinstance(on_invalid, str):
        return bool(on_invalid.strip())
    return (
        isinstance(on_invalid, bool)
        or _is_list_of(on_invalid, _is_exception_type)
        or _takes(on_invalid, 1)
    )


def _is_exception_type(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Exception)


def _is_list_of(given: object, fits: Callable[[Any], bool]) -> bool:
    return isinstance(given, list | tuple) and all(map(fits, given))


def _takes(function: object, arguments: int) -> bool:
    """Whether this is a function, not an async one, that can be given so many arguments."""
    if not callable(function) or inspect.iscoroutinefunction(function):
        return False
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # Some built-in functions do not tell.
        pass
    return True
