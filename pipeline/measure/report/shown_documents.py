"""One document's lineage, cut to a size that a page can hold two hundred of."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Self

from pipeline.contract.schema.walk import Json
from pipeline.display import clipped
from pipeline.measure.describing import Piece, attempt_facts, highlighted
from pipeline.store.masked import MaskedDocuments
from pipeline.store.reads import Lineage, TaskLineage

_LONGEST_OPENING = 160
_LONGEST_TEXT = 2000
_LONGEST_REPLY = 500
_LONGEST_MESSAGE = 300
_MOST_ATTEMPTS = 12
_MOST_WARNINGS = 5
_MOST_MENTIONS = 100


@dataclass(frozen=True)
class ShownDocument:
    id: str
    state: str
    """The document's state, or `repaired` or `resolved` for those kinds of success."""
    opening: list[Piece]
    pieces: list[Piece]
    record: str | None
    failure: str | None
    warnings: list[str]
    attempts: list[dict[str, Json]]
    attempts_left_out: int

    @classmethod
    def of(cls, lineage: Lineage, label: str, masked: MaskedDocuments) -> Self:
        hide, of_record = partial(masked.hide, lineage.id), partial(masked.of_record, lineage.id)
        [current] = [task for task in lineage.tasks if task.is_current]
        attempts = [
            attempt | {"job_version": task.job_version}
            for task in sorted(lineage.tasks, key=lambda task: task.is_current)
            if not (task.is_earlier_text and masked.mask.fields)  # Its row's names are gone.
            for attempt in task.attempts
        ]
        record = of_record(_laid_out(lineage.record))
        warnings = [of_record(warning["message"]) for warning in lineage.warnings[:_MOST_WARNINGS]]
        text = masked.passage(lineage.id, 0, len(lineage.text))
        spans = sorted(lineage.spans, key=itemgetter("start"))[:_MOST_MENTIONS]
        spans = spans if text == lineage.text else []
        return cls(
            id=label,
            state=_state(lineage, current),
            opening=highlighted(clipped(text, _LONGEST_OPENING), spans),
            pieces=highlighted(clipped(text, _LONGEST_TEXT), spans),
            record=None if lineage.record is None else clipped(record, _LONGEST_TEXT),
            failure=_failure(current, hide),
            warnings=[clipped(warning, _LONGEST_MESSAGE) for warning in warnings],
            attempts=[_shortened(each, hide) for each in attempts[-_MOST_ATTEMPTS:]],
            attempts_left_out=max(0, len(attempts) - _MOST_ATTEMPTS),
        )


def _laid_out(value: Json, indent: str = "") -> str:
    """Format a value as JSON, with a line for each field and for each item of a list field."""
    inner = indent + "  "
    if value and isinstance(value, dict) and not indent:
        lines = [
            f"{inner}{_laid_out(key)}: {_laid_out(item, inner)}" for key, item in value.items()
        ]
        return "{\n" + ",\n".join(lines) + "\n}"
    if value and isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def _state(lineage: Lineage, task: TaskLineage) -> str:
    if lineage.resolved:
        return "resolved"
    if lineage.state == "succeeded" and task.results:
        last_round = (a for a in task.attempts if a["round"] == task.results[-1]["round"])
        if any(attempt["reason"] == "repair" for attempt in last_round):
            return "repaired"
    return lineage.state


def _failure(task: TaskLineage, hide: Callable[[str], str]) -> str | None:
    if task.state != "failed" or not task.failures:
        return None
    failure = task.failures[-1]
    return clipped(f"{failure['code']}: {hide(failure['message'])}", _LONGEST_MESSAGE)


def _shortened(attempt: dict[str, Json], hide: Callable[[str], str]) -> dict[str, Json]:
    return attempt | {
        "facts": attempt_facts(attempt),
        "reply": clipped(hide(attempt["reply"] or ""), _LONGEST_REPLY),
        "message": clipped(hide(attempt["message"] or ""), _LONGEST_MESSAGE),
    }
