"""Making a command of an async function: its flags and help, its errors and its exit status."""

import errno
import gc
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, TypeAlias, get_args

import anyio
import typer
from typer.core import TyperCommand

from pipeline.cli.flags import flags_of, keywords_from
from pipeline.cli.output import terminal
from pipeline.cli.output.progress import showing_progress
from pipeline.cli.output.terminal import Exit
from pipeline.cli.signals import interrupted, signals_interrupt, stopping_on_signal
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.model import Model
from pipeline.options.keywords import Options
from pipeline.options.sections import CommonFlags
from pipeline.options.variables import variables_provider

if TYPE_CHECKING:
    from pipeline.api.pipeline import Pipeline


_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SHARED_SECTIONS = (
    *("Model", "Output", "Reading", "Reading from a database", "Masking", "Queueing"),
    *("Pace and cost", "Working", "Packing", "Provider batches", "General"),
)
"""The help has them in this order, after a command's own."""

Command: TypeAlias = Callable[..., Awaitable[Exit | None]]
Keywords: TypeAlias = dict[str, Any]


@asynccontextmanager
async def opened(common: CommonFlags, *, has_stdout: bool = False) -> AsyncIterator["Pipeline"]:
    """Open the command's `Pipeline`, with progress and signals.

    Unless the method `has_stdout`, what a job's own code prints is kept out of the output.
    """
    from pipeline.api.pipeline import CommandPipeline

    # Left alone, the collector walks every imported module again and again: a tenth of all CPU.
    gc.freeze()
    gc.set_threshold(50_000)
    with (
        redirect_stdout(sys.stdout if has_stdout else sys.stderr),
        showing_progress(common.log_format) as show,
    ):
        pipeline = CommandPipeline(common.db, common.schema, show)
        async with pipeline, stopping_on_signal(pipeline):
            yield pipeline


def build(name: str, function: Command) -> Any:
    """Make a command of an async function.

    A parameter stands for flags if its type is an `Options`, or `Annotated[Keywords, an Options]`.
    Names after the `Options` are left out. The docstring may end in examples.
    """
    declared = inspect.signature(function).parameters
    flags = {name: found for name, each in declared.items() if (found := _flags_in(each))}

    def command(**typed: Any) -> None:
        terminal.start_logging(typed["log_format"])

        def call() -> Awaitable[Exit | None]:
            given = {}
            for name, (model, names) in flags.items():
                keywords = keywords_from(model, names, typed)
                given[name] = model(**keywords) if declared[name].annotation is model else keywords
            return function(**given, **typed)

        status = _run(call, as_json=typed["as_json"])
        terminal.drop_unwritable_output()
        raise typer.Exit(status)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in declared.items()
        for parameter in (flags_of(*flags[name]) if name in flags else [own])
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    help, heading, examples = (inspect.getdoc(function) or "").partition("Examples:")
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, cls=_Grouped, help=help, epilog=heading and f"\b\n{heading}{examples}")(
        command
    )
    return typer.main.get_command(app)


def _flags_in(parameter: inspect.Parameter) -> tuple[type[Options], list[str]] | None:
    """Find the model that a parameter stands for, and the names of its options."""
    model, *left_out = get_args(parameter.annotation)[1:] or [parameter.annotation]
    if not isinstance(model, type(Options)):
        return None
    return model, [name for name in model.model_fields if name not in left_out]


class _Grouped(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        # A number that was typed can mean more than the same default, as with --concurrency.
        for parameter in self.params:
            name, is_setting = parameter.name, getattr(parameter, "rich_help_panel", None)
            is_default = ctx.get_parameter_source(name).name == "DEFAULT"
            if is_setting and is_default and type(parameter.default) in (int, float):
                ctx.params[name] = None
        if "base_url" in ctx.params:
            _keep_variables_to_their_model(ctx)
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "General"
            title = getattr(parameter, "rich_help_panel", None) or usual
            sections[title].append(parameter.get_help_record(ctx))
        own = [title for title in sections if title not in _SHARED_SECTIONS]
        for title in [*own, *filter(sections.get, _SHARED_SECTIONS)]:
            with formatter.section(title):
                formatter.write_dl([record for record in sections[title] if record])


def _keep_variables_to_their_model(ctx: Any) -> None:
    """Keep the address, key and headers that are set for `PIPELINE_MODEL` from other providers."""
    typed = [*(ctx.params["model"] or ()), ctx.params.get("encoder")][0]
    is_other = typed and variables_provider() not in (None, Model(typed).provider)
    # The address is read where it is used, since a variable counts for less there than a flag.
    for name in ("base_url", "api_key_env") if is_other else ("base_url",):
        if ctx.get_parameter_source(name).name == "ENVIRONMENT":
            ctx.params[name] = None
    if is_other:
        os.environ.pop("PIPELINE_HEADER", None)


def _run(work: Callable[[], Awaitable[Exit | None]], *, as_json: bool) -> Exit:
    status = None
    problem: UsageError | Stopped
    try:
        with signals_interrupt():
            status = anyio.run(work)
        sys.stdout.flush()
    except (UsageError, Stopped) as error:
        problem = error
    except KeyboardInterrupt:
        problem = interrupted()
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
