"""Making a Typer command of an async function: option groups, logs, errors and exit status."""

import errno
import inspect
import sys
from collections.abc import Callable, Coroutine
from dataclasses import fields, is_dataclass
from enum import IntEnum
from typing import Any, TypeAlias

import typer

from pipeline.cli import terminal
from pipeline.errors import Stopped, UsageError

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        common = given["common"]
        terminal.start_logging(common.log_format)
        status = _run(function(**given), as_json=common.json)
        terminal.drop_unwritable_output()
        raise typer.Exit(status)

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


def _run(work: Coroutine[Any, Any, Exit | None], *, as_json: bool) -> Exit:
    import asyncio

    status = None
    problem: UsageError | Stopped
    try:
        with terminal.signals_stop_work():
            status = asyncio.run(work)
        sys.stdout.flush()
    except (UsageError, Stopped) as error:
        problem = error
    except KeyboardInterrupt:
        problem = terminal.interrupted()
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        return status or Exit.DONE
    except OSError as error:
        if error.errno not in _NO_SPACE:
            raise
        problem = Stopped("disk_full", f"The disk is full ({error.strerror}): free some space.")
    else:
        return status or Exit.DONE
    terminal.report_error(problem, as_json=as_json)
    return Exit.USAGE if isinstance(problem, UsageError) else Exit.STOPPED
