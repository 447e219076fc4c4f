"""Every exception that the pipeline raises on purpose."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

_PASSWORD = re.compile(r"(\w://?[^\s:/@]*:)(?!PASSWORD@)\S+(?=@)|(\bpassword=)\S+")


class PipelineError(Exception):
    """The root of this package's exceptions."""


class UsageError(PipelineError):
    """A wrong option, job or input. The message names the cause and the remedy."""

    def __init__(self, *args: object) -> None:
        # Messages quote what was given, and that may be a database's address in the wrong place.
        super().__init__(*(_PASSWORD.sub(r"\1\2***", str(each)) for each in args))


class NoDatabase(UsageError):
    """The pipeline's tables are not there, and this command would not create them."""


class Stopped(PipelineError):
    """No document is at fault, yet work cannot go on: a rejected key, a spent budget."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def log_level(self) -> int:
        """Reaching one's own limit or deadline is no error."""
        return logging.INFO if self.code in ("limit", "deadline") else logging.ERROR


class Issue(NamedTuple):
    """One thing wrong with a record."""

    path: str
    """A JSON Pointer such as `/entities/0/name`; empty for the record as a whole."""
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class ExtractionError(PipelineError):
    """A document has no record. `code` is stable; the message is for people."""

    def __init__(self, code: str, message: str, issues: Sequence[Issue] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.issues = tuple(issues)
        self.mends: tuple[str, ...] = ()


class ParseError(ExtractionError, ValueError):
    """The first gate: the reply holds no whole JSON value."""


class ContractError(ExtractionError):
    """The second gate: there is a value, but it breaks the schema, a check or the grounding."""

    def __init__(self, issues: Sequence[Issue], code: str = "schema_violation") -> None:
        super().__init__(code, "\n".join(map(str, issues)), issues)


class MultipleOutputsError(ExtractionError):
    """The reply gives several different answers where one was asked for."""

    def __init__(self, count: int) -> None:
        super().__init__(
            "multiple_outputs", f"The reply gives {count} different answers; give exactly one."
        )


def missing_extra(purpose: str, extra: str) -> UsageError:
    return UsageError(
        f"{purpose} needs the '{extra}' extra: "
        f'run pip install ".[{extra}]" in a clone of extraction-pipeline.'
    )
