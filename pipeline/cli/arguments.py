"""The arguments that several commands take."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pipeline
from pipeline.errors import UsageError
from pipeline.options.sections import QueryFlags

if TYPE_CHECKING:
    from pipeline import Job, SqlSource

JobFile = Annotated[
    str,
    typer.Argument(metavar="JOB", help="A built-in job, or a .py, .toml or .json file."),
]
JobName = Annotated[str, typer.Argument(metavar="JOB", help="A stored job's name, or its file.")]
AnyJob = Annotated[str | None, typer.Argument(metavar="JOB", help="By default, every job.")]
DocumentId = Annotated[str, typer.Argument(metavar="ID", help="A document's id.")]
Inputs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="INPUT", help="Files or folders; - is standard input.", readable=False),
]


def load(job: str) -> "Job":
    with redirect_stdout(sys.stderr):  # What a job file prints must not get into the output.
        return pipeline.load_job(job)


def job_or_name(job: str) -> "Job | str":
    return load(job) if Path(job).suffix.lower() in (".py", ".toml", ".json") else job


def job_name(job: str) -> str:
    found = job_or_name(job)
    return found if isinstance(found, str) else found.name


def rows_from(inputs: list[Path] | None, sql: QueryFlags) -> "list[Path] | SqlSource":
    given = sql.model_dump(exclude_none=True)
    if sql.source is None:
        if given:
            raise UsageError(f"{sql.flag_name(next(iter(given)))} needs --source URL.")
        return inputs or []
    if inputs:
        raise UsageError("Give either files or --source, not both.")
    return pipeline.SqlSource(given.pop("source"), given.pop("query", ""), **given)
