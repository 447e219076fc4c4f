"""Making a Typer command of an async function: option groups, logs, errors and exit status."""

import inspect
import os
import sys
from collections.abc import Callable, Coroutine
from dataclasses import fields, is_dataclass
from enum import IntEnum
from typing import Any, TypeAlias

import typer

from pipeline.cli import terminal
from pipeline.errors import Stopped, UsageError


class Exit(IntEnum):
    DONE = 0
    USAGE = 2
    STOPPED = 3
    FAILURES = 4


Command: TypeAlias = Callable[..., Coroutine[Any, Any, Exit | None]]


def as_command(function: Command) -> Callable[..., None]:
    """A parameter whose type is a dataclass stands for that group of options.

    Every command takes `common: Common`.
    """
    declared = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in declared.items() if is_dataclass(p.annotation)
    }

    def command(**given: Any) -> None:
        import asyncio

        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        common = given["common"]
        terminal.start_logging(common.log_format)
        try:
            with terminal.signals_stop_work():
                status = asyncio.run(function(**given))
        except (UsageError, Stopped) as error:
            terminal.report_error(error, as_json=common.json)
            status = Exit.USAGE if isinstance(error, UsageError) else Exit.STOPPED
        except KeyboardInterrupt:
            terminal.report_error(terminal.interrupted(), as_json=common.json)
            status = Exit.STOPPED
        except BrokenPipeError:  # The reader, such as `head`, has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = Exit.DONE
        raise typer.Exit(status or Exit.DONE)

    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in declared.items()
        for each in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = function.__doc__
    return command
