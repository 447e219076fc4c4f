"""The commands for writing a job."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.arguments import JobFile, load
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.preview import describe_preview
from pipeline.cli.output.terminal import print_result
from pipeline.errors import UsageError
from pipeline.options.methods import PromptOptions
from pipeline.options.sections import CommonFlags


async def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new .py or .toml file.")],
    *,
    common: CommonFlags,
) -> None:
    """Write a working job to edit: .toml needs no code, and .py can have checks and tools.

    Examples:
      pipeline init complaints.toml
    """
    async with opened(common) as pipeline:
        done = await pipeline.init(file)
    look = f"pipeline prompt {shlex.quote(str(done.file))}"
    print_result(
        common, f"Wrote {done.file}. Edit its fields; `{look}` shows what a model gets.", done
    )


async def prompt(
    job: JobFile,
    text: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="A document; - is standard input.")
    ] = None,
    *,
    options: Annotated[Keywords, PromptOptions],
    common: CommonFlags,
) -> None:
    """Show the exact request for a text, its tokens and its likely cost. It needs no key.

    Examples:
      pipeline prompt feedback "The lid does not close." --model openai:gpt-6-luna
      pipeline prompt feedback --id r17 --json
    """
    if text == "-":
        try:
            text = sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n").rstrip()
        except UnicodeError:
            raise UsageError("Standard input is not UTF-8: convert it first.") from None
    async with opened(common) as pipeline:
        preview = await pipeline.prompt(load(job), text, **options)
    print_result(common, describe_preview(preview), preview)
