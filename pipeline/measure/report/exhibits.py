"""One document's lineage, cut to a size that a page can hold two hundred of."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Self

from pipeline.contract.schema.walk import Json
from pipeline.display import clipped
from pipeline.extraction.grounding.spans import Span
from pipeline.store.masked import MaskedDocuments
from pipeline.store.reads import Lineage, TaskLineage

_LONGEST_OPENING = 160
_LONGEST_TEXT = 2000
_LONGEST_REPLY = 500
_LONGEST_MESSAGE = 300
_MOST_ATTEMPTS = 12
_MOST_WARNINGS = 5
_MOST_MENTIONS = 100


class Piece(NamedTuple):
    """A stretch of text, and the path of the field that it mentions, if any."""

    text: str
    path: str | None = None


@dataclass
class Node:
    attempt: dict[str, Json]
    children: list["Node"] = field(default_factory=list)


@dataclass(frozen=True)
class Exhibit:
    id: str
    state: str
    """The document's state, or `repaired` or `resolved` for those kinds of success."""
    opening: list[Piece]
    pieces: list[Piece]
    record: str | None
    failure: str | None
    warnings: list[str]
    lineage: list[Node]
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
        spans = lineage.spans if text == lineage.text else []
        return cls(
            id=label,
            state=_state(lineage, current),
            opening=highlighted(clipped(text, _LONGEST_OPENING), spans),
            pieces=highlighted(clipped(text, _LONGEST_TEXT), spans),
            record=None if lineage.record is None else clipped(record, _LONGEST_TEXT),
            failure=_failure(current, hide),
            warnings=[clipped(warning, _LONGEST_MESSAGE) for warning in warnings],
            lineage=_trees([_shortened(each, hide) for each in attempts[-_MOST_ATTEMPTS:]]),
            attempts_left_out=max(0, len(attempts) - _MOST_ATTEMPTS),
        )


def highlighted(text: str, spans: Sequence[Span]) -> list[Piece]:
    """Cut a text into pieces at its mentions.

    Of mentions that overlap, the first and longest is marked.
    """
    pieces, done = [], 0
    for span in sorted(spans, key=lambda span: (span["start"], -span["end"]))[:_MOST_MENTIONS]:
        start, end = span["start"], span["end"]
        if done <= start and end <= len(text):
            pieces += [Piece(text[done:start]), Piece(text[start:end], span["path"])]
            done = end
    return [piece for piece in (*pieces, Piece(text[done:])) if piece.text]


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
        "reply": clipped(hide(attempt["reply"] or ""), _LONGEST_REPLY),
        "message": clipped(hide(attempt["message"] or ""), _LONGEST_MESSAGE),
    }


def _trees(attempts: list[dict[str, Json]]) -> list[Node]:
    nodes = {attempt["id"]: Node(attempt) for attempt in attempts}
    roots: list[Node] = []
    for node in nodes.values():
        parent = nodes.get(node.attempt["parent_id"])
        (parent.children if parent else roots).append(node)
    return roots
