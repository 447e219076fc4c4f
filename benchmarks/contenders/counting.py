"""Runs the command line, and prints its Python calls by file of pipeline/ and its SQLite steps."""

import atexit
import json
import sqlite3
import sys
import threading
from collections import Counter
from pathlib import Path

import pipeline.cli

ROOT = str(Path(pipeline.__file__).parent)
STEPS_A_TICK = 10
calls, steps, connect = Counter(), [], sqlite3.connect


def count_call(frame, event, _):
    if event == "call" and frame.f_code.co_filename.startswith(ROOT):
        calls[frame.f_code.co_filename] += 1


def counting_connect(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_progress_handler(lambda: steps.append(STEPS_A_TICK), STEPS_A_TICK)
    return connection


if __name__ == "__main__":
    sqlite3.connect = counting_connect
    atexit.register(lambda: print(json.dumps({"calls": calls, "steps": sum(steps)})))
    threading.setprofile(count_call)
    sys.setprofile(count_call)
    pipeline.cli.main()
