"""The `pipeline` command. Its modules import the heavy layers only when a command runs."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from io import StringIO
from pathlib import Path

import typer

from pipeline.cli import measuring, reading, tending, working
from pipeline.cli.command import Command, as_command

app = typer.Typer(
    help="Extract records from documents with language models. "
    "Every document ends as a valid record or an explained failure.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They would print local variables, and so keys.
)

_COMMANDS: dict[str, Command] = {
    "run": working.run,
    "enqueue": working.enqueue,
    "work": working.work,
    "backfill": working.backfill,
    "status": reading.status,
    "export": reading.export,
    "show": reading.show,
    "failures": reading.failures,
    "replay": working.replay,
    "resolve": tending.resolve,
    "revalidate": tending.revalidate,
    "settle": tending.settle,
    "probe": measuring.probe,
    "eval": measuring.evaluate,
    "report": measuring.report,
    "forget": tending.forget,
    "prune": tending.prune,
    "migrate": tending.migrate,
}
for _name, _function in _COMMANDS.items():
    app.command(_name)(as_command(_function))


def main() -> None:
    if Path(".env").is_file():
        from dotenv import load_dotenv

        data = Path(".env").read_bytes()
        is_utf16 = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))  # As PowerShell writes it.
        load_dotenv(
            stream=StringIO(data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace"), None)
        )
    app(prog_name="pipeline")
