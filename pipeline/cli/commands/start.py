"""The commands for writing a job."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.command import opened
from pipeline.cli.output.terminal import tell
from pipeline.options import CommonFlags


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
    tell(common, f"Wrote {done.file}. Edit its fields; `{look}` shows what a model gets.", done)
