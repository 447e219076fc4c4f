"""The `pipeline` command. A command's module is imported only when it is named."""

import gc
import os
import sys
from collections import UserDict
from functools import cache
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

# Each heading of the help has its module in `commands`, and a line for each command there.
_COMMANDS = {
    ("Starting", "start"): {
        "init": "Write a working job to edit.",
        "prompt": "Show the exact request for a text, and its likely cost.",
    },
    ("Extracting", "run"): {
        "run": "Enqueue, work until nothing is left, and summarise.",
        "enqueue": "Queue documents for workers.",
        "work": "Work through the queue.",
        "backfill": "Queue stored documents for an edited job.",
        "replay": "Queue failed documents for a new round.",
    },
    ("Reading results", "inspect"): {
        "status": "Show how far a job is, who works on it and what it has cost.",
        "top": "Count a field's groups, and show which are rising.",
        "export": "Write each document's current record.",
        "show": "Show one document, its record and its lineage.",
        "failures": "Group the failed documents by cause.",
    },
    ("Grouping", "group"): {
        "group": "Map a field's values to stable themes or entities.",
    },
    ("Measuring", "measure"): {
        "probe": "Try a sample, and project the whole input's cost.",
        "eval": "Score a job against expected records.",
        "report": "Write one HTML page about a job.",
    },
    ("Reviewing", "review"): {
        "review": "Write a sheet of records for a person to mark and correct.",
        "resolve": "Store a person's records, from a sheet or one by one.",
    },
    ("Maintaining", "maintain"): {
        "revalidate": "Judge stored replies again, with no calls.",
        "settle": "Say whether an unknown side effect took place.",
        "forget": "Remove documents with their texts, replies and records.",
        "drop": "Remove a job with its views, or only its waiting work.",
        "prune": "Drop old raw replies, and keep the lineage.",
        "migrate": "Create the tables, or bring them up to date.",
    },
}


class _Commands(UserDict[str, Any]):
    """Holds the name of each command's module, and builds the command when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        return _command(name, self.data[name])


@cache
def _command(name: str, module: str) -> Any:
    function = getattr(import_module(f"pipeline.cli.commands.{module}"), name)
    return import_module("pipeline.cli.command").build(name, function)


class _Group(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _Commands(
            {name: module for (_, module), names in _COMMANDS.items() for name in names}
        )

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for (heading, _), lines in _COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(10), line) for name, line in lines.items()])


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They would print local variables, and so keys.
    epilog="\b\nExamples:\n  pipeline run feedback reviews.csv --model openai:gpt-6-luna"
    "\n  pipeline run --help",
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print("pipeline", import_module("importlib.metadata").version("extraction-pipeline"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Extract records from documents with language models.

    Every document ends as a valid record or an explained failure.
    """


def _load_dotenv() -> None:
    from dotenv.main import DotEnv

    from pipeline.encoding import decode
    from pipeline.options.variables import add_dotenv

    inherited = dict(os.environ)
    try:
        add_dotenv(
            DotEnv(None, StringIO(decode(Path(".env").read_bytes()), None), override=False).dict()
        )
    except UnicodeEncodeError:
        # The locale cannot hold one of the values, and Python takes up UTF-8 only at its start.
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], inherited)


def main() -> None:
    gc.set_threshold(1_000_000)  # Imports make many objects and little garbage.
    if Path(".env").is_file():
        _load_dotenv()
    app(prog_name="pipeline")
