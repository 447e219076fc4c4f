"""Where the environment's variables were set, and which model those of `PIPELINE_` are for."""

import os
from collections.abc import Mapping

from pipeline.extraction.model import Model

_in_dotenv: set[str] = set()
_only_in_dotenv: set[str] = set()


def add_dotenv(values: Mapping[str, str | None]) -> None:
    """Take up the variables of a `.env` file. Those that are set already stay as they are."""
    for name, value in values.items():
        if value is not None and name not in os.environ:
            os.environ[name] = value
            _only_in_dotenv.add(name)
        if os.environ.get(name) == value:
            _in_dotenv.add(name)


def are_set_together(*names: str) -> bool:
    """Whether these variables all come from the shell, or all from the `.env` file."""
    return _only_in_dotenv.isdisjoint(names) or _in_dotenv.issuperset(names)


def variables_provider() -> str | None:
    """The provider of `PIPELINE_MODEL`, to which `PIPELINE_BASE_URL` and its key belong."""
    return next((Model(name).provider for name in os.getenv("PIPELINE_MODEL", "").split()), None)
