"""Each text beside its record, in a file for people to read."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pipeline.contract.schema.walk import Json
from pipeline.exports.cells import Column
from pipeline.exports.writers import format_of, open_table
from pipeline.measure.series import Series
from pipeline.measure.trial import Trial
from pipeline.sources.rows import Row

_COLUMNS = [
    Column("id", "text"),
    Column("variant", "text"),
    Column("text", "text"),
    Column("record", "json"),
    Column("error", "text"),
    Column("first_reply", "text"),
    Column("first_error", "text"),
]


def write_readout(
    path: Path, measured: Sequence[Series], expected_of: Callable[[Row], Json] | None
) -> None:
    """The variants' rows for one text stand together."""
    columns = [*_COLUMNS, Column("expected", "json")] if expected_of else _COLUMNS
    rows = [(trial, series.label) for series in measured for trial in series.trials]
    rows.sort(key=lambda row: (row[0].row.origin.name, row[0].row.number))
    with open_table(path, format_of(path, None), columns) as write:
        for trial, label in rows:
            row, error = trial.row, trial.error and f"{trial.error.code}: {trial.error}"
            expected = [expected_of(row)] if expected_of else []
            write([row.id, label, row.text, trial.record, error, *_first_miss(trial), *expected])


def _first_miss(trial: Trial) -> tuple[str | None, str | None]:
    for first in trial.first_replies:
        if first.reply and first.verdict.error:
            return first.reply.written or first.reply.text, str(first.verdict.error)
    return None, None
