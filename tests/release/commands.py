"""The only two ways in which these tests reach the command line."""

import io
import json
import sys
from contextlib import redirect_stdout
from unittest.mock import patch

import typer.main

import pipeline.cli


def command_group():
    return typer.main.get_command(pipeline.cli.app)


def printed(*arguments, status=0):
    """Runs a command in this process, since a new one spends a second on imports."""
    out, ended = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), 0
    with patch.object(sys, "argv", ["pipeline", *map(str, arguments)]), redirect_stdout(out):
        try:
            pipeline.cli.main()
        except SystemExit as stop:
            ended = stop.code or 0
    text = out.buffer.getvalue().decode()
    assert ended == status, (arguments, ended, text)
    return text


def answer(*arguments, status=0):
    return json.loads(printed(*arguments, "--json", status=status))
